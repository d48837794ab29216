"""/datasets: upload, list, look up and delete."""

import json
from typing import Annotated

from fastapi import APIRouter, Form, UploadFile

from spdcore.data import inspect_dataset, read_dataset
from spdcore.errors import SettingsError
from spdcore.spec import resolve_settings
from spdnas_backend.routes.parameters import Id, Limit, Offset, TheStore
from spdnas_backend.routes.uploads import staged
from spdnas_backend.schemas import Dataset, Page

router = APIRouter(prefix="/datasets", tags=["data sets"])


@router.post("", status_code=201)
def upload_dataset(
    store: TheStore,
    file: UploadFile,
    settings: Annotated[
        str, Form(description="The `data` part of the settings as JSON, if the file needs any.")
    ] = "{}",
) -> Dataset:
    """Read a file, report what it holds, and keep it as it came."""
    try:
        overrides = json.loads(settings)
    except json.JSONDecodeError as error:
        raise SettingsError(f"settings: not valid JSON: {error}") from None
    data_settings = resolve_settings({"data": overrides}).data
    with staged(file) as path:
        report = inspect_dataset(read_dataset(path, data_settings), data_settings)
        row = store.datasets.add(path, settings=overrides, report=report.model_dump(mode="json"))
    return Dataset.model_validate(row)


@router.get("")
def list_datasets(store: TheStore, limit: Limit = 50, offset: Offset = 0) -> Page[Dataset]:
    rows, total = store.datasets.page(limit=limit, offset=offset)
    return Page(items=[Dataset.model_validate(row) for row in rows], total=total)


@router.get("/{dataset_id}")
def get_dataset(store: TheStore, dataset_id: Id) -> Dataset:
    return Dataset.model_validate(store.datasets.get(dataset_id))


@router.delete("/{dataset_id}", status_code=204)
def delete_dataset(store: TheStore, dataset_id: Id) -> None:
    """Refused while a queued or running job uses it. Ended jobs keep their results."""
    store.datasets.delete(dataset_id)
