"""What a job that succeeded offers: its three files, and predictions."""

from fastapi import APIRouter, Response, UploadFile

import spdcore
from spdcore.spec import ARCHITECTURE_FILE, MODEL_FILE, RESULT_FILE, Architecture, Result
from spdnas_backend.routes.parameters import Id, TheStore
from spdnas_backend.routes.uploads import staged
from spdnas_backend.schemas import Predictions
from spdnas_backend.store import Store

_JSON = "application/json"
_BINARY = "application/octet-stream"

router = APIRouter(prefix="/jobs/{job_id}", tags=["results"])


@router.get("/architecture", response_model=Architecture)
def download_architecture(store: TheStore, job_id: Id) -> Response:
    return _download(store, job_id, ARCHITECTURE_FILE, _JSON)


@router.get("/model", response_class=Response, responses={200: {"content": {_BINARY: {}}}})
def download_model(store: TheStore, job_id: Id) -> Response:
    return _download(store, job_id, MODEL_FILE, _BINARY)


@router.get("/result", response_model=Result)
def download_result(store: TheStore, job_id: Id) -> Response:
    return _download(store, job_id, RESULT_FILE, _JSON)


def _download(store: Store, job_id: str, name: str, media_type: str) -> Response:
    content = store.files.read(store.jobs.output_key(job_id, name))
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(content, media_type=media_type, headers=headers)


@router.post("/predict")
def predict(store: TheStore, job_id: Id, file: UploadFile) -> Predictions:
    """Classify the samples of a file, with or without labels. The file is not kept."""
    with store.files.on_disk(store.jobs.output_key(job_id, MODEL_FILE)) as model_path:
        model = spdcore.load(model_path)  # The API's first use of torch.
    with staged(file) as path:
        predictions = model.predict_file(path)
    rows = zip(predictions.labels, predictions.probabilities.tolist(), strict=True)
    return Predictions(
        classes=list(model.classes),
        labels=predictions.labels,
        probabilities=[None if label is None else row for label, row in rows],
        notices=list(predictions.notices),
    )
