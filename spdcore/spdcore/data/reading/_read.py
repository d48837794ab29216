"""One way in for the command line, uploads, the estimator and prediction."""

import itertools
from dataclasses import replace
from pathlib import Path
from typing import Any

from spdcore.data.reading._collection import read_collection
from spdcore.data.reading._fif import read_epochs
from spdcore.data.reading._files import File, Reading, blamed_on, folder_files, gunzipped, zip_files
from spdcore.data.reading._formats import read_whole
from spdcore.data.reading._packing import matrices_or_signals
from spdcore.data.reading._paths import refuse_folders
from spdcore.data.reading._roles import Role
from spdcore.data.reading._table import read_frame
from spdcore.data.samples import Dataset, Limits, as_epochs_say, enforce, is_epochs, joined_epochs
from spdcore.errors import DataError
from spdcore.spec import DataSettings, TaskName

_DEFAULTS = DataSettings()


def read_dataset(
    path: str | Path,
    settings: DataSettings = _DEFAULTS,
    limits: Limits | None = None,
    task: TaskName = "auto",
) -> Dataset:
    """Read the file or folder at `path`, by the suffix of its name. Labels are optional.

    `settings` say how to read and cut it. `limits` default to those of the environment. Raises
    `LimitError` past them, and `DataError` for any other fault of the data. With the `task`
    of a regression, a recording's label column is a target even if it has few whole numbers.
    """
    return read_path(Path(path), Reading(settings, limits, task=task))


def read_path(path: Path, reading: Reading) -> Dataset:
    with blamed_on(path.name or path.absolute().name):
        description, dataset = _read(path, reading)
        events = reading.settings.epochs.events or {}
        origin = replace(dataset.origin, path=path, events=events, limits=reading.given_limits)
        dataset = as_epochs_say(replace(dataset, origin=origin), reading.settings)
    return _finished(dataset, f"{description} ({dataset.origin.description})", reading)


def read_samples(
    X: Any, y: Any, groups: Any, settings: DataSettings, sessions: Any = None
) -> Dataset:
    """An array, a data frame or MNE's Epochs, understood as a file with that content would be."""
    reading = Reading(settings)
    given: dict[Role, Any] = {"labels": y, "groups": groups, "sessions": sessions}
    if is_epochs(X := joined_epochs(X)):
        dataset = read_epochs(X, given, reading)
    elif hasattr(X, "columns") and hasattr(X, "iloc"):
        dataset = read_frame(X, given, reading)
    else:
        dataset = Dataset.from_arrays(X, y, groups=groups, sessions=sessions)
        dataset = replace(dataset, X=matrices_or_signals(dataset.X, reading))
    return _finished(dataset, dataset.origin.description, reading)


def _finished(dataset: Dataset, description: str, reading: Reading) -> Dataset:
    origin = replace(
        dataset.origin,
        description=description,
        notes=tuple(dict.fromkeys([*reading.notes, *dataset.origin.notes])),
        limits=reading.given_limits,
        packing=reading.packing,
    )
    return replace(dataset, origin=origin)


def _read(path: Path, reading: Reading) -> tuple[str, Dataset]:
    reading.above = lambda _: _bids_folders_above(path.absolute())
    if path.is_dir():
        return "folder", read_collection(folder_files(path, reading.limits), reading)
    if not path.is_file():
        raise DataError("there is no such file or folder")
    size = path.stat().st_size
    if not size:
        raise DataError("the file is empty")
    enforce(reading.limits, "max_bytes", size, "the file has {} bytes")
    file = gunzipped(_on_disk(path), reading)
    if file.suffix != ".zip":
        reading.beside = lambda _: _files_in(path.parent)
        refuse_folders(0, reading)
        return f"{file.suffix} file", read_whole(file, reading)
    with file.open() as stream:
        return "zip archive", read_collection(zip_files(stream, reading.limits), reading)


def _bids_folders_above(path: Path) -> list[list[File]]:
    """The tables up to the root of the BIDS data set of which `path` is a part, if it is."""
    folders = [folder for folder in [path, *path.parents][:5] if folder.is_dir()]
    for depth, (inner, root) in enumerate(itertools.pairwise(folders), start=1):
        if inner.name.startswith("sub-") and (root / "dataset_description.json").is_file():
            return [_files_in(folder) for folder in folders[depth:0:-1]]
    return []


def _files_in(folder: Path) -> list[File]:
    return [_on_disk(path) for path in folder.iterdir() if path.is_file()]


def _on_disk(path: Path) -> File:
    return File(path.name, path.stat().st_size, lambda: path.open("rb"))
