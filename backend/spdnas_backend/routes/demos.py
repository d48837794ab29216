"""/demos: data sets that come with the package."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import fastapi

from spdcore.data import DEMOS
from spdnas_backend import reading
from spdnas_backend.response_bodies import Dataset, Demo
from spdnas_backend.routes.datasets import HowToRead, add_dataset, receipt_for
from spdnas_backend.routes.parameters import IdempotencyKey, TheStore, UploadReader
from spdnas_backend.store import NotFoundError

router = fastapi.APIRouter(prefix="/demos", tags=["data sets"])


@router.get("")
def list_demos() -> list[Demo]:
    return [Demo(name=name, description=make.__doc__ or "") for name, make in DEMOS.items()]


@router.post("/{name}", status_code=201)
def add_demo(
    store: TheStore,
    reader: UploadReader,
    name: Annotated[str, fastapi.Path(examples=list(DEMOS))],
    key: IdempotencyKey = None,
) -> Dataset:
    """Store a demo as if it had been uploaded."""
    if name not in DEMOS:
        raise NotFoundError("demo", name)
    receipt = receipt_for(key, "demo", name) if key else None
    if earlier := store.datasets.with_receipt(receipt):
        return Dataset.model_validate(earlier)
    with TemporaryDirectory(prefix="spdnas-demo-") as folder:
        path = Path(folder, f"{name}-demo.npz")
        reader.run(reading.write_demo, name, path)
        return add_dataset(store, reader, path, HowToRead({}, "auto"), path.name, receipt)
