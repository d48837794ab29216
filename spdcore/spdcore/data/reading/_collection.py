"""Archives and folders: a file for each sample, for each subject or part, or for each variable."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np

from spdcore.data.reading._assemble import assemble
from spdcore.data.reading._cutter import MarkersQuestion, NoSamplesError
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
from spdcore.data.reading._paths import (
    data_files,
    entities,
    find_places,
    refuse_folders,
    subjects_in,
)
from spdcore.data.reading._sample_files import read_sample_files
from spdcore.data.reading._variables import Variables
from spdcore.data.samples import AmbiguousDataError, Dataset, as_epochs_say, counted, subjects_of
from spdcore.errors import DataError, LimitError

_MOST_VARIABLE_FILES = 20
_PROBED_FILES = 3


def read_collection(files: Sequence[File], reading: Reading) -> Dataset:
    everything = [_opened(file, reading) for file in files]
    by_folder, outer = defaultdict(list), reading.above
    for file in everything:
        by_folder[tuple(file.folders)].append(file)
    reading.beside = lambda file: by_folder[tuple(file.folders)]
    reading.above = lambda file: [
        *outer(file),
        *(by_folder[tuple(file.folders[:depth])] for depth in range(len(file.folders))),
    ]
    files = data_files(everything, reading)
    if len(files) == 1 or _are_variables(files):
        refuse_folders(0, reading)
        if len(files) > 1:
            return assemble(_as_variables(files, reading), reading)
        with blamed_on(files[0].name):
            return read_whole(files[0], reading)
    if any(_holds_dataset(file, reading) for file in files[:_PROBED_FILES]):
        return _read_datasets(files, reading)
    return read_sample_files(files, reading)


def _opened(file: File, reading: Reading) -> File:
    with blamed_on(file.name):
        return gunzipped(file, reading) if file.stem.lower().endswith(SUFFIXES) else file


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
            variables.add(".".join([*file.folders, file.stem]), read_array(file, reading))
    return variables


def _holds_dataset(file: File, reading: Reading) -> bool:
    """Whether a file has several samples with their own labels, or its format always has."""
    trial = replace(reading, notes=[], watch=None)
    if file.suffix in DATASET_READERS and file.suffix not in TABLES:
        return True
    try:
        with blamed_on(file.name):
            if file.suffix in TABLES:
                dataset = read_whole(file, trial)
                labels = () if dataset.y is None else dataset.y
                return dataset.times is not None or len(set(labels)) < len(labels)
            variables = VARIABLE_READERS[file.suffix](file, trial)
            names = [variables.named("labels", reading.settings.read), *variables.known("labels")]
            names += [name for name in variables.arrays if key_of(name) == "trialinfo"]
            names = [name for name in names if name not in variables.lists_of_names()]
    except LimitError:
        raise
    except DataError as error:  # reading the file in earnest reports it
        if isinstance(error, MarkersQuestion):  # A sample's file may have a constant label.
            return sum(error.counts.values()) > 1
        return file.suffix in TABLES and isinstance(error, AmbiguousDataError | NoSamplesError)
    return any(name and np.squeeze(variables.arrays[name]).ndim == 1 for name in names)


def _read_datasets(files: Sequence[File], reading: Reading) -> Dataset:
    by_file = _read_each(files, reading)
    files, datasets = list(by_file), list(by_file.values())
    labelled = any(dataset.y is not None for dataset in datasets)
    told = _told_by_paths(files, datasets, labelled, reading)
    read = reading.settings.read
    # What a file says of itself comes first, unless a setting or BIDS's `sub-` says otherwise.
    overruling = {
        "y": "classes" in read.folders,
        "groups": "groups" in read.folders or (read.groups is None and bool(subjects_in(files))),
    }
    for place, dataset in enumerate(datasets):
        fields: dict[str, Any] = {name: getattr(dataset, name) for name in told}
        fields["groups"] = subjects_of(dataset)
        fields |= {
            name: np.full(len(dataset), values[place])
            for name, values in told.items()
            if values and (fields[name] is None or overruling.get(name))
        }
        levels = (fields.get(k, getattr(dataset, k)) for k in ("groups", "sessions", "runs"))
        fields["groups"] = next((level for level in levels if level is not None), None)
        datasets[place] = replace(dataset, **fields)
    description = f"{counted(len(files), 'file')} with {datasets[0].origin.description}"
    return join(datasets, [file.name for file in files], description, reading)


def _read_each(files: Sequence[File], reading: Reading) -> dict[File, Dataset]:
    datasets, markers, empty, faults = {}, Counter[str](), [], []
    for file in files:
        try:
            with blamed_on(file.name):
                datasets[file] = as_epochs_say(read_whole(file, reading), reading.settings)
        except MarkersQuestion as question:
            markers.update(question.counts)
        except NoSamplesError as error:
            empty.append(error)
        except DataError as error:
            if reading.watch is None or isinstance(error, LimitError):
                raise
            # The other recordings are still to be shown. A traceback would keep this one's signal.
            faults.append(copy(error))
    if faults:
        raise faults[0]
    if markers:
        raise MarkersQuestion.about(markers)
    if not datasets:
        raise empty[0]
    reading.notes += [f"Skipped {error}." for error in empty]
    return datasets


def _told_by_paths(
    files: Sequence[File], datasets: Sequence[Dataset], labelled: bool, reading: Reading
) -> dict[str, list[str]]:
    """For some of a data set's columns, each file's value."""
    are_cut = all(dataset.times is not None for dataset in datasets)
    by_setting = reading.settings.read.folders != "auto"
    needs_no_classes = labelled or not reading.wants_labels
    places = find_places(files, reading, parts_only=needs_no_classes and not by_setting)
    mentioned, names = zip(*(take_part(file.stem) for file in files), strict=True)
    told = {
        "y": places.classes,
        "split": places.parts or (list(mentioned) if all(mentioned) else []),
        "groups": places.groups,
    }
    found = entities(files, needs_no_classes, reading)
    told |= {name: values for name, values in found.items() if not (by_setting and told.get(name))}
    if are_cut and told["groups"]:
        # With the suffix, or the runs of sub-01.edf and sub-02.edf would pass for the groups.
        told["runs"] = [file.name for file in files]
    elif (
        not told["groups"]
        and not found
        and len(set(names)) > 1
        and all(one.groups is None for one in datasets)
    ):
        told["groups"] = list(names) if any(mentioned) else [file.stem for file in files]
        reading.notes.append("Each file was taken as one group, such as a subject.")
    return told
