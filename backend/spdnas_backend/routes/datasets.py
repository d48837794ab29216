"""/datasets: preview, upload, cut again, name, list, look up and delete."""

import hashlib
import json
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, NamedTuple, cast

from fastapi import APIRouter, File, Form, Query, UploadFile

from spdcore.data import preview_dataset
from spdcore.spec import (
    DataOverview,
    DataPreview,
    DataSettings,
    SignalChoice,
    TaskName,
    resolve_settings,
)
from spdnas_backend import reading
from spdnas_backend.reading import Reader
from spdnas_backend.request_bodies import ID_PATTERN, CutRequest, DatasetNaming, Name, Rereading
from spdnas_backend.response_bodies import Dataset, Page
from spdnas_backend.routes.parameters import (
    DatasetReader,
    Id,
    IdempotencyKey,
    Limit,
    Offset,
    TheStore,
    UploadReader,
)
from spdnas_backend.routes.uploads import FileSettings, staged_together
from spdnas_backend.store import DatasetRow, Receipt, Store

router = APIRouter(prefix="/datasets", tags=["data sets"])

_Files = Annotated[list[UploadFile], File(description="One, or several that belong together.")]
_Task = Annotated[TaskName, Form(description="What the labels call for.")]
_Choice = Annotated[SignalChoice, Query()]
_AS_STORED = Rereading()


class HowToRead(NamedTuple):
    overrides: dict[str, Any]
    """Of the data settings."""
    task: TaskName

    @property
    def settings(self) -> DataSettings:
        return resolve_settings({"data": self.overrides}).data


@router.post("/preview")
def preview_upload(
    reader: UploadReader,
    file: _Files,
    overrides: FileSettings,
    choice: _Choice,
    task: _Task = "auto",
) -> DataPreview:
    """The signal of an upload, and the samples that it would give. Nothing is stored."""
    settings = HowToRead(overrides, task).settings
    with staged_together(file) as (path, _):
        return reader.run(preview_dataset, path, settings, task=task, choice=choice)


@router.post("", status_code=201)
def upload_dataset(
    store: TheStore,
    reader: UploadReader,
    file: _Files,
    overrides: FileSettings,
    task: _Task = "auto",
    name: Annotated[Name, Form()] = "",
    key: IdempotencyKey = None,
) -> Dataset:
    """Read the files, report what they hold, and keep them as they came."""
    how = HowToRead(overrides, task)
    receipt = (
        receipt_for(key, "upload", how, name, sorted(map(_fingerprint, file))) if key else None
    )
    if earlier := store.datasets.with_receipt(receipt):
        return Dataset.model_validate(earlier)
    with staged_together(file) as (path, usual_name):
        return add_dataset(store, reader, path, how, name or usual_name, receipt)


def _fingerprint(upload: UploadFile) -> tuple[str, str]:
    digest = hashlib.sha256()
    while piece := upload.file.read(2**20):
        digest.update(piece)
    upload.file.seek(0)
    return upload.filename or "", digest.hexdigest()


def receipt_for(key: str, *request: object) -> Receipt:
    return Receipt(key, hashlib.sha256(json.dumps(request, sort_keys=True).encode()).hexdigest())


def add_dataset(
    store: Store, reader: Reader, path: Path, how: HowToRead, name: str, receipt: Receipt | None
) -> Dataset:
    report = reader.run(reading.report_on, path, how.settings, how.task).model_dump(mode="json")
    row = store.datasets.add(
        path, settings=how.overrides, report=report, name=name, task=how.task, receipt=receipt
    )
    return Dataset.model_validate(row)


@router.get("")
def list_datasets(
    store: TheStore,
    limit: Limit = 50,
    offset: Offset = 0,
    id_start: Annotated[str | None, Query(pattern=ID_PATTERN)] = None,
) -> Page[Dataset]:
    rows, total = store.datasets.page(limit=limit, offset=offset, id_start=id_start or "")
    return Page(items=[Dataset.model_validate(row) for row in rows], total=total)


@router.get("/{dataset_id}")
def get_dataset(store: TheStore, dataset_id: Id) -> Dataset:
    return Dataset.model_validate(store.datasets.get(dataset_id))


@router.patch("/{dataset_id}")
def name_dataset(store: TheStore, dataset_id: Id, naming: DatasetNaming) -> Dataset:
    """Its jobs take the new name too."""
    return Dataset.model_validate(store.datasets.rename(dataset_id, naming.name))


@router.get("/{dataset_id}/overview")
def get_overview(store: TheStore, reader: DatasetReader, dataset_id: Id) -> DataOverview:
    """Eigenvalue spectra, class means, a 2-D view of the tangent space, and a target's histogram.

    The first three come from at most 1,000 samples, but each call reads the whole file.
    """
    how = _amended(row := store.datasets.get(dataset_id), _AS_STORED)
    with store.files.on_disk(row.file_key) as path:
        return reader.run(reading.overview, path, how.settings, how.task)


@router.post("/{dataset_id}/preview")
def preview_cut(
    store: TheStore,
    reader: DatasetReader,
    dataset_id: Id,
    choice: _Choice,
    request: Rereading = _AS_STORED,
) -> DataPreview:
    """The signal of a stored file, and the samples that other settings would give."""
    how = _amended(row := store.datasets.get(dataset_id), request)
    with store.files.on_disk(row.file_key) as path:
        return reader.run(preview_dataset, path, how.settings, task=how.task, choice=choice)


@router.post("/{dataset_id}/cut", status_code=201)
def cut_dataset(
    store: TheStore,
    reader: DatasetReader,
    dataset_id: Id,
    request: CutRequest,
    key: IdempotencyKey = None,
) -> Dataset:
    """A new data set with a copy of the file. The first and its jobs stay as they are."""
    receipt = receipt_for(key, "cut", dataset_id, request.model_dump()) if key else None
    if earlier := store.datasets.with_receipt(receipt):
        return Dataset.model_validate(earlier)
    how = _amended(row := store.datasets.get(dataset_id), request)
    with TemporaryDirectory(prefix="spdnas-upload-") as folder:
        with store.files.on_disk(row.file_key) as stored:
            path = shutil.copyfile(stored, Path(folder, stored.name))
        name = request.name or f"{row.name}, cut again"
        return add_dataset(store, reader, path, how, name, receipt)


def _amended(row: DatasetRow, request: Rereading) -> HowToRead:
    overrides = row.settings if request.settings is None else request.settings
    return HowToRead(overrides, request.task or cast(TaskName, row.task))


@router.delete("/{dataset_id}", status_code=204)
def delete_dataset(store: TheStore, dataset_id: Id) -> None:
    """Refused while a queued or running job uses it. Ended jobs keep their results."""
    store.datasets.delete(dataset_id)
