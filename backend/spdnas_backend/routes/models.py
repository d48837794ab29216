"""Putting a model to work: that of a job, or one that was adapted from it."""

from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from fastapi.responses import FileResponse

from spdcore.spec import EXPLANATION_FILE, MODEL_FILE, RESULT_FILE, Explanation, Result
from spdnas_backend import model_work
from spdnas_backend.reading import Reader
from spdnas_backend.routes.outputs import attachment
from spdnas_backend.routes.parameters import Id, LongReader, ReplyFolder, TheStore, UploadReader
from spdnas_backend.routes.uploads import MaybeSent, SentSamples
from spdnas_backend.schemas import AdaptedModel, Predictions, Samples
from spdnas_backend.store import ConflictError, Store

_JSON, _BINARY = "application/json", "application/octet-stream"
_OR_JSON: dict[str, Any] = {
    "requestBody": {"content": {_JSON: {"schema": Samples.model_json_schema()}}}
}

router = APIRouter(tags=["models"])


@router.post("/jobs/{job_id}/predict", response_model=Predictions, openapi_extra=_OR_JSON)
def predict(
    store: TheStore, sent: SentSamples, reader: UploadReader, folder: ReplyFolder, job_id: Id
) -> Response:
    """Predict the samples of a file, a recording or JSON. Labels are ignored, and none is kept."""
    return _predictions(store, reader, store.job_files.output_key(job_id, MODEL_FILE), sent, folder)


@router.post("/models/{model_id}/predict", response_model=Predictions, openapi_extra=_OR_JSON)
def predict_adapted(
    store: TheStore, sent: SentSamples, reader: UploadReader, folder: ReplyFolder, model_id: Id
) -> Response:
    return _predictions(store, reader, store.models.key(store.models.get(model_id)), sent, folder)


def _predictions(
    store: Store, reader: Reader, key: str, sent: model_work.Sent, folder: str
) -> Response:
    with store.files.on_disk(key) as model_path:
        reader.run(
            model_work.write_predictions, model_path, sent, reply := Path(folder, "reply.json")
        )
    return FileResponse(reply, media_type=_JSON)


@router.post("/jobs/{job_id}/adapt", status_code=201, openapi_extra=_OR_JSON)
def adapt(
    store: TheStore,
    sent: SentSamples,
    reader: UploadReader,
    folder: ReplyFolder,
    job_id: Id,
    labels: Annotated[bool, Query(description="Use the labels that the samples have.")] = True,
) -> AdaptedModel:
    """Fit the job's model to one person's samples. The new model is kept, and they are not."""
    out = Path(folder, MODEL_FILE)
    with store.files.on_disk(store.job_files.output_key(job_id, MODEL_FILE)) as model_path:
        done = reader.run(model_work.write_adapted, model_path, sent, labels, out)
    return AdaptedModel.model_validate(
        store.models.add(job_id, out, name=sent.path.name, adaptation=done)
    )


@router.get("/jobs/{job_id}/models")
def list_adapted_models(store: TheStore, job_id: Id) -> list[AdaptedModel]:
    """The newest first."""
    return list(map(AdaptedModel.model_validate, store.models.of_job(store.jobs.get(job_id).id)))


@router.get("/models/{model_id}")
def get_adapted_model(store: TheStore, model_id: Id) -> AdaptedModel:
    return AdaptedModel.model_validate(store.models.get(model_id))


@router.get(
    "/models/{model_id}/model", response_class=Response, responses={200: {"content": {_BINARY: {}}}}
)
def download_adapted_model(store: TheStore, model_id: Id) -> Response:
    return attachment(
        store.files.read(store.models.key(store.models.get(model_id))), MODEL_FILE, _BINARY
    )


@router.delete("/models/{model_id}", status_code=204)
def delete_adapted_model(store: TheStore, model_id: Id) -> None:
    store.models.delete(model_id)


@router.post("/jobs/{job_id}/explain", response_model=Explanation, openapi_extra=_OR_JSON)
def explain(
    store: TheStore, sent: MaybeSent, reader: LongReader, folder: ReplyFolder, job_id: Id
) -> Response:
    """What the model rests on, in labelled samples or by default in the job's test part.

    It can take a few minutes. The latest explanation is kept, and joins the report.
    """
    with store.files.on_disk(store.job_files.output_key(job_id, MODEL_FILE)) as model_path:
        if sent is not None:
            text = reader.run(model_work.explanation, model_path, sent)
        else:
            key, rows = _test_part(store, job_id)
            with store.files.on_disk(key) as path:
                text = reader.run(model_work.explanation, model_path, model_work.Sent(path), rows)
    (kept := Path(folder, EXPLANATION_FILE)).write_text(text, "utf-8")
    store.job_files.put_later(job_id, kept)
    return Response(text, media_type=_JSON)


def _test_part(store: Store, job_id: str) -> tuple[str, tuple[int, ...]]:
    stored = store.files.read(store.job_files.output_key(job_id, RESULT_FILE))
    dataset_id, tested = (
        store.jobs.get(job_id).dataset_id,
        Result.model_validate_json(stored).predictions,
    )
    if dataset_id is None or tested is None:
        cause = "its data has been deleted" if tested else "its result does not list it"
        raise ConflictError(f"the job's test part is unknown, as {cause}; send labelled samples")
    return store.datasets.get(dataset_id).file_key, tested.indices


@router.get("/jobs/{job_id}/explanation", response_model=Explanation)
def download_explanation(store: TheStore, job_id: Id) -> Response:
    """The latest."""
    if (stored := store.job_files.read_later(job_id, EXPLANATION_FILE)) is None:
        raise ConflictError("the job has no explanation yet; POST to its /explain")
    return attachment(stored, EXPLANATION_FILE, _JSON)
