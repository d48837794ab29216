"""Files to data sets: one way in for the command line, uploads and prediction."""

from dataclasses import replace
from pathlib import Path

from spdcore.data.reading._collection import read_collection
from spdcore.data.reading._files import File, Reading, blamed_on, folder_files, zip_files
from spdcore.data.reading._formats import read_whole
from spdcore.data.samples import Dataset, Limits, enforce
from spdcore.errors import DataError
from spdcore.spec import DataSettings

_DEFAULTS = DataSettings()


def read_dataset(
    path: str | Path, settings: DataSettings = _DEFAULTS, limits: Limits | None = None
) -> Dataset:
    """Read a file, by the suffix of its name, or a folder. Labels are optional.

    `limits` default to those of the environment. Raises `LimitError` past them, and `DataError`
    for any other fault of the data.
    """
    path = Path(path)
    reading = Reading(settings, limits or Limits.from_environment())
    with blamed_on(path.name or path.absolute().name):
        description, dataset = _read(path, reading)
    origin = replace(
        dataset._origin,
        description=f"{description} ({dataset._origin.description})",
        notes=tuple(dict.fromkeys(reading.notes)),
        limits=reading.limits,
    )
    return replace(dataset, _origin=origin)


def _read(path: Path, reading: Reading) -> tuple[str, Dataset]:
    if path.is_dir():
        return "folder", read_collection(folder_files(path, reading.limits), reading)
    if not path.is_file():
        raise DataError("there is no such file or folder")
    size = path.stat().st_size
    if not size:
        raise DataError("the file is empty")
    enforce(reading.limits, "max_bytes", size, "the file has {} bytes")
    file = File(path.name, size, lambda: path.open("rb"))
    if file.suffix != ".zip":
        return f"{file.suffix} file", read_whole(file, reading)
    with file.open() as stream:
        return "zip archive", read_collection(zip_files(stream, reading.limits), reading)
