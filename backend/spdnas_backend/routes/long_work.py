"""Explaining and exporting a model, under /jobs/{id} and under /models/{id}."""

import hashlib
import json
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse

from spdcore.spec import EXPLANATION_FILE, RESULT_FILE, Explanation, Result
from spdnas_backend import model_work
from spdnas_backend.model_work import Sent
from spdnas_backend.reading import Reader
from spdnas_backend.response_bodies import Task
from spdnas_backend.routes.outputs import BINARY_REPLY, attachment
from spdnas_backend.routes.parameters import LARGEST_INTEGER, Limit, TheModel, TheReaders, TheStore
from spdnas_backend.routes.uploads import OR_JSON, MaybeSent
from spdnas_backend.store import ConflictError, ModelAddress, Store, TaskKind, TaskRow
from spdnas_backend.tasks import Work, while_client_waits
from spdnas_backend.warm_models import run_on

_ONNX_FILE, _EXPORT_FILE = "model.onnx", "export.json"
_MOST_NOTICES, _MOST_NOTICE_LETTERS = 6, 400
_Steps = Annotated[
    int | None,
    Query(ge=1, le=LARGEST_INTEGER, description="A signal's length. By default as in training."),
]

router = APIRouter(tags=["models"])


@router.post(
    "/explain", response_model=Explanation, responses={202: {"model": Task}}, openapi_extra=OR_JSON
)
async def explain(
    request: Request,
    store: TheStore,
    readers: TheReaders,
    model: TheModel,
    sent: MaybeSent,
    wait: Annotated[bool, Query(description="False answers 202 at once, with a task.")] = True,
) -> Response:
    """What the model rests on, in labelled samples or by default in its job's test part.

    It can take a few minutes, and stops if the client leaves. The model keeps that of its test part
    for the report, and until it has one, the latest of other data.
    """
    with ExitStack() as files:
        if sent and isinstance(sent.content, Path) and not wait:  # It must outlast the request.
            folder = files.enter_context(TemporaryDirectory(prefix="spdnas-upload-"))
            sent = replace(sent, content=sent.content.rename(Path(folder, sent.name)))
        work = await run_in_threadpool(_explaining, store, model, sent)
        if wait:
            return JSONResponse(await while_client_waits(request, readers.explaining, work))
        start = request.state.runner.start
        return _accepted(await start(model, TaskKind.EXPLAIN, readers.explaining, work, files))


def _explaining(store: Store, model: ModelAddress, sent: Sent | None) -> Work:
    """It refuses at once what it can without reading the samples."""
    store.models.key(model)
    rows = None
    if model.kind == "job":
        stored = store.files.read(store.job_files.output_key(model.id, RESULT_FILE))
        result = Result.model_validate_json(stored)
        if result.predictions and (sent is None or _is_data_of(result, sent)):
            rows = result.predictions.indices
    if sent is not None:
        return partial(_explain, store, model, sent, rows, None if sent.is_json else sent.name)
    if model.kind == "model":
        raise ConflictError("only a job's own model has a test part; send labelled samples")
    if rows is None or (dataset_id := store.jobs.get(model.id).dataset_id) is None:
        cause = "its data has been deleted" if rows else "its result does not list it"
        raise ConflictError(f"the job's test part is unknown, as {cause}; send labelled samples")

    def explain_test_part(reader: Reader) -> dict[str, Any]:
        dataset = store.datasets.get(dataset_id)
        with store.files.on_disk(dataset.file_key) as path:
            return _explain(store, model, Sent(path), rows, dataset.name, reader)

    return explain_test_part


def _is_data_of(result: Result, sent: Sent) -> bool:
    if isinstance(sent.content, bytes) or result.provenance is None:
        return False
    with sent.content.open("rb") as file:
        return result.provenance.data_sha256 == hashlib.file_digest(file, "sha256").hexdigest()


def _explain(
    store: Store,
    model: ModelAddress,
    sent: Sent,
    rows: tuple[int, ...] | None,
    name: str | None,
    reader: Reader,
) -> dict[str, Any]:
    text = run_on(store, reader, model, model_work.explanation, sent, rows, name)
    with TemporaryDirectory(prefix="spdnas-reply-") as folder:
        (kept := Path(folder, EXPLANATION_FILE)).write_text(text, "utf-8")
        store.models.keep_explanation(model, kept, is_of_test_part=rows is not None)
    return dict(json.loads(text))


@router.get("/explanation", response_model=Explanation)
def download_explanation(store: TheStore, model: TheModel) -> Response:
    """That of the test part, or else the latest of other data."""
    if (stored := store.models.read_explanation(model)) is None:
        raise ConflictError(f"the {model.kind} has no explanation yet; POST to its /explain")
    # Through its type, which gives one of version 1 the newer keys.
    text = Explanation.model_validate_json(stored).model_dump_json(indent=2)
    return attachment(text.encode(), EXPLANATION_FILE, "application/json")


@router.get("/onnx", **BINARY_REPLY)
async def download_onnx(
    request: Request, store: TheStore, readers: TheReaders, model: TheModel, steps: _Steps = None
) -> Response:
    """The model as one ONNX file, with any notices as JSON in the header `Export-Notices`.

    The first request makes it, which can take a minute, and stops if the client leaves.
    """
    if (export := await run_in_threadpool(_earlier_export, store, model, steps)) is None:
        work = partial(_export, store, model, steps)
        export = await while_client_waits(request, readers.exporting, work)
    name = _kept_name(_ONNX_FILE, steps)
    if (content := await run_in_threadpool(store.models.read_kept, model, name)) is None:
        raise FileNotFoundError(name)
    response = attachment(content, _ONNX_FILE)
    notices = [notice[:_MOST_NOTICE_LETTERS] for notice in export["notices"][:_MOST_NOTICES]]
    response.headers["Export-Notices"] = json.dumps(notices)  # In ASCII, and on one line.
    return response


@router.post("/export", status_code=202, response_model=Task)
async def export(
    request: Request, store: TheStore, readers: TheReaders, model: TheModel, steps: _Steps = None
) -> Response:
    """Make the ONNX file without waiting for it."""
    await run_in_threadpool(store.models.key, model)
    start, work = request.state.runner.start, partial(_export, store, model, steps)
    return _accepted(await start(model, TaskKind.EXPORT, readers.exporting, work, ExitStack()))


def _kept_name(name: str, steps: int | None) -> str:
    return name if steps is None else f"{steps}-steps.{name}"


def _earlier_export(store: Store, model: ModelAddress, steps: int | None) -> dict[str, Any] | None:
    store.models.key(model)
    stored = store.models.read_kept(model, _kept_name(_EXPORT_FILE, steps))
    return None if stored is None else dict(json.loads(stored))


def _export(store: Store, model: ModelAddress, steps: int | None, reader: Reader) -> dict[str, Any]:
    if (export := _earlier_export(store, model, steps)) is not None:
        return export
    with TemporaryDirectory(prefix="spdnas-reply-") as folder:
        onnx, record = Path(folder, _ONNX_FILE), Path(folder, _EXPORT_FILE)
        notices = run_on(store, reader, model, model_work.write_onnx, steps, onnx)
        export = {"steps": steps, "notices": notices}
        record.write_text(json.dumps(export))
        for file in (onnx, record):  # The record comes last, so it never lacks its file.
            store.models.keep(model, _kept_name(file.name, steps), file)
    return export


@router.get("/tasks")
def list_tasks(
    store: TheStore, model: TheModel, kind: TaskKind | None = None, limit: Limit = 10
) -> list[Task]:
    """The newest first."""
    store.models.key(model)
    return list(map(Task.model_validate, store.tasks.of_model(model, kind, limit)))


def _accepted(row: TaskRow) -> Response:
    task = Task.model_validate(row).model_dump(mode="json")
    return JSONResponse(task, 202, {"Location": f"/tasks/{row.id}"})
