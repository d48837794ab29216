"""/models: upload, list, look up, download and delete."""

from fastapi import APIRouter, Response, UploadFile

from spdcore.spec import MODEL_FILE
from spdnas_backend import model_work
from spdnas_backend.response_bodies import Page, StoredModel
from spdnas_backend.routes.outputs import BINARY_REPLY, attachment
from spdnas_backend.routes.parameters import Id, Limit, Offset, TheStore, UploadReader
from spdnas_backend.routes.uploads import staged
from spdnas_backend.store import ModelAddress

router = APIRouter(prefix="/models", tags=["models"])


@router.post("", status_code=201)
def upload_model(store: TheStore, reader: UploadReader, file: UploadFile) -> StoredModel:
    """Keep a model.safetensors of this or an earlier release."""
    with staged(file) as path:
        facts = reader.run(model_work.facts_of_file, path)
        return StoredModel.model_validate(store.models.add(path, path.name, facts))


@router.get("")
def list_models(store: TheStore, limit: Limit = 50, offset: Offset = 0) -> Page[StoredModel]:
    """Those that were uploaded or adapted."""
    rows, total = store.models.page(limit=limit, offset=offset)
    return Page(items=[StoredModel.model_validate(row) for row in rows], total=total)


@router.get("/{model_id}")
def get_model(store: TheStore, model_id: Id) -> StoredModel:
    return StoredModel.model_validate(store.models.get(model_id))


@router.get("/{model_id}/model", **BINARY_REPLY)
def download_stored_model(store: TheStore, model_id: Id) -> Response:
    key = store.models.key(ModelAddress("model", model_id))
    return attachment(store.files.read(key), MODEL_FILE)


@router.delete("/{model_id}", status_code=204)
def delete_model(store: TheStore, model_id: Id) -> None:
    """Its tasks and streams stop. Models that were adapted from it stay."""
    store.models.delete(model_id)
