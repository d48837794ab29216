"""An upload as a file on disk, which is what spdcore's readers take."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory
from typing import Annotated, Any

from fastapi import Depends, Form, Request, UploadFile

from spdcore.errors import DataError, SettingsError
from spdcore.spec import resolve_settings
from spdnas_backend.model_work import Sent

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


async def _json_body(request: Request) -> bytes | None:
    is_json = request.headers.get("content-type", "").partition(";")[0] == "application/json"
    return await request.body() if is_json else None


async def _data_settings(
    settings: Annotated[
        str, Form(description="The `data` part of the settings as JSON, if the file needs any.")
    ] = "{}",
) -> dict[str, Any]:
    try:
        overrides: dict[str, Any] = json.loads(settings)
    except (ValueError, RecursionError) as error:
        raise SettingsError(f"settings: not valid JSON: {error}") from None
    resolve_settings({"data": overrides})
    return overrides


FileSettings = Annotated[dict[str, Any], Depends(_data_settings)]


def _maybe_sent(
    body: Annotated[bytes | None, Depends(_json_body)],
    settings: FileSettings,
    file: UploadFile | None = None,
) -> Iterator[Sent | None]:
    """A reader's process parses the JSON, since that would hold up every other request here."""
    if file is not None:
        with staged(file) as path:
            yield Sent(path, settings=settings)
    elif body:
        with TemporaryDirectory(prefix="spdnas-upload-") as folder:
            (path := Path(folder, "samples.json")).write_bytes(body)
            yield Sent(path, is_json=True)
    else:
        yield None


MaybeSent = Annotated[Sent | None, Depends(_maybe_sent)]


async def _sent(sent: MaybeSent) -> Sent:
    if sent is None:
        raise DataError(
            'send the samples as the form\'s `file`, or as {"X": [...]} with '
            "Content-Type: application/json"
        )
    return sent


SentSamples = Annotated[Sent, Depends(_sent)]


def _file_name(given: str) -> str:
    name = PureWindowsPath(given).name  # Windows' rules split at both kinds of slash.
    if name in ("", "..") or "\0" in name:
        raise DataError("file: the upload needs a file name, whose suffix tells the format")
    if len(name.encode()) > _MOST_NAME_BYTES:
        raise DataError(f"file: the name is longer than {_MOST_NAME_BYTES} bytes; shorten it")
    return name
