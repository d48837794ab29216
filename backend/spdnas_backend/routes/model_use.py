"""Putting a model to work, under /jobs/{id} and under /models/{id}."""

import secrets
import tempfile
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response, UploadFile
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse

from spdcore.spec import MODEL_FILE
from spdnas_backend import model_work, replaying
from spdnas_backend.request_bodies import ReplayOptions, Seconds
from spdnas_backend.response_bodies import AdaptedModel, Predictions, Replay
from spdnas_backend.routes.parameters import ReplyFolder, TheModel, TheStore, UploadReader
from spdnas_backend.routes.uploads import OR_JSON, FileSettings, SentSamples, staged
from spdnas_backend.warm_models import run_on

_JSON = "application/json"

router = APIRouter(tags=["models"])


async def _reply_file() -> AsyncIterator[Path]:
    """A place for a reply that is too long for the memory. Most requests leave it unused."""
    path = Path(tempfile.gettempdir(), f"spdnas-reply-{secrets.token_hex(16)}.json")
    try:
        yield path
    finally:
        if path.exists():
            await run_in_threadpool(path.unlink)


@router.post("/predict", response_model=Predictions, openapi_extra=OR_JSON)
def predict(
    store: TheStore,
    model: TheModel,
    sent: SentSamples,
    reader: UploadReader,
    out: Annotated[Path, Depends(_reply_file)],
    per_person: Annotated[
        bool, Query(description="One row for each group, from all its samples.")
    ] = False,
    steady: Annotated[
        Seconds | None, Query(description="Smooth a recording's answers over about that long.")
    ] = None,
) -> Response:
    """Predict the samples of a file, a recording or JSON. Labels are ignored, and none is kept."""
    reply = run_on(store, reader, model, model_work.predictions, sent, per_person, steady, out)
    return Response(reply, media_type=_JSON) if reply else FileResponse(out, media_type=_JSON)


@router.post("/replay", response_model=Replay)
def replay(
    store: TheStore,
    model: TheModel,
    reader: UploadReader,
    file: UploadFile,
    settings: FileSettings,
    options: Annotated[ReplayOptions, Query()],
) -> Response:
    """A stretch of a recording, thinned for drawing, with the answers for sliding windows."""
    with staged(file) as path:
        reply = run_on(store, reader, model, replaying.replay, path, settings, options)
    return Response(reply, media_type=_JSON)


@router.post("/adapt", status_code=201, openapi_extra=OR_JSON)
def adapt(
    store: TheStore,
    model: TheModel,
    sent: SentSamples,
    reader: UploadReader,
    folder: ReplyFolder,
    labels: Annotated[bool, Query(description="Use the labels that the samples have.")] = True,
) -> AdaptedModel:
    """Fit the model to one person's samples. The new model is kept, and they are not."""
    out = Path(folder, MODEL_FILE)
    facts = run_on(store, reader, model, model_work.write_adapted, sent, labels, out)
    return AdaptedModel.model_validate(store.models.add(out, sent.name, facts, model))


@router.get("/models")
def list_adapted_models(store: TheStore, model: TheModel) -> list[AdaptedModel]:
    """The newest first."""
    return list(map(AdaptedModel.model_validate, store.models.adapted_from(model)))
