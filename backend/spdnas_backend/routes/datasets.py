"""/datasets: upload, list, look up and delete."""

from pathlib import Path
from typing import Any

from fastapi import APIRouter, UploadFile

from spdcore.spec import DataOverview, DataSettings, resolve_settings
from spdnas_backend import reading
from spdnas_backend.reading import Reader
from spdnas_backend.routes.parameters import (
    DatasetReader,
    Id,
    Limit,
    Offset,
    TheStore,
    UploadReader,
)
from spdnas_backend.routes.uploads import FileSettings, staged
from spdnas_backend.schemas import Dataset, Page
from spdnas_backend.store import Store

router = APIRouter(prefix="/datasets", tags=["data sets"])


@router.post("", status_code=201)
def upload_dataset(
    store: TheStore, reader: UploadReader, file: UploadFile, overrides: FileSettings
) -> Dataset:
    """Read a file, report what it holds, and keep it as it came."""
    with staged(file) as path:
        return add_dataset(store, reader, path, overrides)


def add_dataset(store: Store, reader: Reader, path: Path, overrides: dict[str, Any]) -> Dataset:
    report = reader.run(reading.report_on, path, resolve_settings({"data": overrides}).data)
    row = store.datasets.add(path, settings=overrides, report=report.model_dump(mode="json"))
    return Dataset.model_validate(row)


@router.get("")
def list_datasets(store: TheStore, limit: Limit = 50, offset: Offset = 0) -> Page[Dataset]:
    rows, total = store.datasets.page(limit=limit, offset=offset)
    return Page(items=[Dataset.model_validate(row) for row in rows], total=total)


@router.get("/{dataset_id}")
def get_dataset(store: TheStore, dataset_id: Id) -> Dataset:
    return Dataset.model_validate(store.datasets.get(dataset_id))


@router.get("/{dataset_id}/overview")
def get_overview(store: TheStore, reader: DatasetReader, dataset_id: Id) -> DataOverview:
    """Eigenvalue spectra, class means and a 2-D view of the tangent space.

    They come from at most 1,000 samples, but each call reads the whole file.
    """
    row = store.datasets.get(dataset_id)
    with store.files.on_disk(row.file_key) as path:
        return reader.run(reading.overview, path, DataSettings.model_validate(row.settings))


@router.delete("/{dataset_id}", status_code=204)
def delete_dataset(store: TheStore, dataset_id: Id) -> None:
    """Refused while a queued or running job uses it. Ended jobs keep their results."""
    store.datasets.delete(dataset_id)
