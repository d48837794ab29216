"""An upload as a file on disk, which is what spdcore's readers take."""

import io
import json
import shutil
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory
from typing import Annotated, Any
from zipfile import ZipFile, ZipInfo

from fastapi import Depends, Form, Request, UploadFile
from fastapi.concurrency import contextmanager_in_threadpool

from spdcore.data import natural_key, quoted
from spdcore.errors import DataError, SettingsError
from spdcore.spec import resolve_settings
from spdnas_backend.model_work import Sent
from spdnas_backend.reading import MOST_SMALL_BYTES
from spdnas_backend.request_bodies import Samples

OR_JSON: dict[str, Any] = {
    "requestBody": {"content": {"application/json": {"schema": Samples.model_json_schema()}}}
}
"""Tells OpenAPI that the samples may come as JSON."""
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


@contextmanager
def staged_together(uploads: Sequence[UploadFile]) -> Iterator[tuple[Path, str]]:
    """One file, and what to call it. Several become an archive, which is read as a folder is."""
    if len(uploads) == 1:
        with staged(uploads[0]) as path:
            yield path, path.name
        return
    by_name: dict[str, UploadFile] = {}
    for upload in uploads:
        if (name := _file_name(upload.filename or "")) in by_name:
            raise DataError(f"file: two are named {quoted(name)}; send their folders as one .zip")
        if name.lower().endswith(".zip"):
            raise DataError(f"file: {quoted(name)} is an archive, so it must come alone")
        by_name[name] = upload
    names = sorted(by_name, key=natural_key)
    with TemporaryDirectory(prefix="spdnas-upload-") as folder:
        with ZipFile(path := Path(folder, f"{len(names)} files.zip"), "w") as archive:
            for name in names:
                with archive.open(ZipInfo(name), "w", force_zip64=True) as member:
                    shutil.copyfileobj(by_name[name].file, member)
        yield path, f"{names[0]} and {len(names) - 1} more"


async def _data_settings(
    settings: Annotated[
        str, Form(description="The `data` part of the settings as JSON, if the file needs any.")
    ] = "{}",
) -> dict[str, Any]:
    try:
        overrides: dict[str, Any] = json.loads(settings)
    except (ValueError, RecursionError) as error:
        raise SettingsError(f"settings: not valid JSON: {error}") from None
    if overrides != {}:
        resolve_settings({"data": overrides})
    return overrides


FileSettings = Annotated[dict[str, Any], Depends(_data_settings)]


async def _maybe_sent(
    request: Request, settings: FileSettings, file: UploadFile | None = None
) -> AsyncIterator[Sent | None]:
    """A reader's process parses the JSON, since that would hold up every other request here."""
    media_type = request.headers.get("content-type", "").partition(";")[0]
    body = await request.body() if media_type == "application/json" else b""
    if len(body) > MOST_SMALL_BYTES:
        file = UploadFile(io.BytesIO(body), filename=Sent.JSON_NAME)
    if file is None:  # A live client's single window, which takes no thread and no disk here.
        yield Sent(body, is_json=True) if body else None
    else:
        async with contextmanager_in_threadpool(staged(file)) as path:
            yield Sent(path, is_json=bool(body), settings=settings)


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
