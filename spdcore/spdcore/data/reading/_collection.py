"""Archives and folders: a file for each sample, for each subject or part, or for each variable."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from spdcore.data.reading._assemble import assemble
from spdcore.data.reading._files import File, Reading, blamed_on, gunzipped
from spdcore.data.reading._formats import (
    DATASET_READERS,
    SUFFIXES,
    TABLES,
    VARIABLE_READERS,
    read_whole,
)
from spdcore.data.reading._join import join
from spdcore.data.reading._names import key_of, take_part, usual
from spdcore.data.reading._numpy import read_array
from spdcore.data.reading._paths import data_files, find_places
from spdcore.data.reading._sample_files import read_sample_files
from spdcore.data.reading._variables import Variables
from spdcore.data.samples import AmbiguousDataError, Dataset, counted
from spdcore.errors import DataError, LimitError

_MOST_VARIABLE_FILES = 20
_PROBED_FILES = 3


def read_collection(files: Sequence[File], reading: Reading) -> Dataset:
    files = data_files([_opened(file, reading) for file in files], reading)
    if len(files) == 1:
        with blamed_on(files[0].name):
            return read_whole(files[0], reading)
    if _are_variables(files):
        return assemble(_as_variables(files, reading), reading)
    if any(_holds_dataset(file, reading) for file in files[:_PROBED_FILES]):
        return _read_datasets(files, reading)
    return read_sample_files(files, reading)


def _opened(file: File, reading: Reading) -> File:
    with blamed_on(file.name):
        return gunzipped(file, reading) if file.stem.lower().endswith(SUFFIXES) else file


def _variable_name(file: File) -> str:
    return ".".join([*file.folders, file.stem])


def _are_variables(files: Sequence[File]) -> bool:
    """Whether these are X.npy and y.npy, or the like."""
    if len(files) > _MOST_VARIABLE_FILES or any(file.suffix != ".npy" for file in files):
        return False
    keys = {key_of(take_part(file.stem)[1]) for file in files}
    return bool(usual("labels", keys)) or "groups" in keys


def _as_variables(files: Sequence[File], reading: Reading) -> Variables:
    variables = Variables()
    for file in files:
        with blamed_on(file.name):
            variables.add(_variable_name(file), read_array(file, reading))
    return variables


def _holds_dataset(file: File, reading: Reading) -> bool:
    """Whether a file has several samples with their own labels, or its format always has."""
    trial = replace(reading, notes=[])
    if file.suffix in DATASET_READERS and file.suffix not in TABLES:
        return True
    try:
        with blamed_on(file.name):
            if file.suffix in TABLES:
                labels = read_whole(file, trial).y
                return labels is not None and len(set(labels)) < len(labels)
            variables = VARIABLE_READERS[file.suffix](file, trial)
            names = [variables.named("labels", reading.settings.read), *variables.known("labels")]
            names += [name for name in variables.arrays if key_of(name) == "trialinfo"]
            names = [name for name in names if name not in variables.lists_of_names()]
    except LimitError:
        raise
    except DataError as error:  # reading the file in earnest reports it
        return file.suffix in TABLES and isinstance(error, AmbiguousDataError)
    return any(name and np.squeeze(variables.arrays[name]).ndim == 1 for name in names)


def _read_datasets(files: Sequence[File], reading: Reading) -> Dataset:
    datasets = []
    for file in files:
        with blamed_on(file.name):
            datasets.append(read_whole(file, reading))
    labelled = any(dataset.y is not None for dataset in datasets)
    places = find_places(files, labelled, reading)
    mentioned, names = zip(*(take_part(file.stem) for file in files), strict=True)
    parts = places.parts or (list(mentioned) if all(mentioned) else [])
    groups = places.groups or (places.classes if labelled else [])
    if not groups and len(set(names)) > 1 and all(one.groups is None for one in datasets):
        groups = list(names) if any(mentioned) else [file.stem for file in files]
        reading.notes.append("Each file was taken as one group, such as a subject.")
    by_file = {"y": [] if labelled else places.classes, "groups": groups, "split": parts}
    for place, dataset in enumerate(datasets):
        absent = {
            column: np.full(len(dataset), values[place])
            for column, values in by_file.items()
            if values and getattr(dataset, column) is None
        }
        datasets[place] = replace(dataset, **absent)  # type: ignore[arg-type]
    description = f"{counted(len(files), 'file')} with {datasets[0]._origin.description}"
    return join(datasets, [file.name for file in files], description, reading)
