"""An upload as a file on disk, which is what spdcore's readers take."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory

from fastapi import UploadFile

from spdcore.errors import DataError

_MOST_NAME_BYTES = 200


@contextmanager
def staged(upload: UploadFile) -> Iterator[Path]:
    """The file under its own name, which tells its format, in a folder that lasts for the block."""
    name = _file_name(upload.filename or "")
    with TemporaryDirectory(prefix="spdnas-upload-") as folder:
        path = Path(folder, name)
        with path.open("wb") as file:
            shutil.copyfileobj(upload.file, file)
        yield path


def _file_name(given: str) -> str:
    name = PureWindowsPath(given).name  # Windows' rules split at both kinds of slash.
    if name in ("", "..") or "\0" in name:
        raise DataError("file: the upload needs a file name, whose suffix tells the format")
    if len(name.encode()) > _MOST_NAME_BYTES:
        raise DataError(f"file: the name is longer than {_MOST_NAME_BYTES} bytes; shorten it")
    return name
