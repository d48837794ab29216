"""What a job that succeeded offers: its three files, or a study's table."""

from typing import Any, Literal

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse

from spdcore.spec import (
    ARCHITECTURE_FILE,
    MODEL_FILE,
    RESULT_FILE,
    STUDY_FILE,
    TABLES,
    Architecture,
    Result,
    StudyResult,
)
from spdnas_backend.routes.parameters import Id, TheStore
from spdnas_backend.store import ConflictError, JobKind, Store

_JSON = "application/json"
_BINARY = "application/octet-stream"
BINARY_REPLY: dict[str, Any] = {
    "response_class": Response,
    "responses": {200: {"content": {_BINARY: {}}}},
}

router = APIRouter(prefix="/jobs/{job_id}", tags=["results"])


@router.get("/architecture", response_model=Architecture)
def download_architecture(store: TheStore, job_id: Id) -> Response:
    return _download(store, job_id, ARCHITECTURE_FILE, _JSON)


@router.get("/model", **BINARY_REPLY)
def download_model(store: TheStore, job_id: Id) -> Response:
    return _download(store, job_id, MODEL_FILE, _BINARY)


@router.get("/result", response_model=Result | StudyResult)
def download_result(store: TheStore, job_id: Id) -> Response:
    """A study has its result at any time, as far as its runs have come."""
    if (row := store.jobs.get(job_id)).kind is JobKind.STUDY:
        return attachment(store.studies.result(row).model_dump_json(indent=2), STUDY_FILE, _JSON)
    return _download(store, job_id, RESULT_FILE, _JSON)


@router.get("/table", response_class=PlainTextResponse)
def download_table(
    store: TheStore, job_id: Id, format: Literal["csv", "md", "tex"] = "csv"
) -> Response:
    """A study's table, as far as its runs have come."""
    if (row := store.jobs.get(job_id)).kind is not JobKind.STUDY:
        raise ConflictError("only a study has a table")
    return attachment(TABLES[format](store.studies.result(row)), f"study.{format}", "text/plain")


def _download(store: Store, job_id: str, name: str, media_type: str) -> Response:
    return attachment(store.files.read(store.job_files.output_key(job_id, name)), name, media_type)


def attachment(content: bytes | str, name: str, media_type: str = _BINARY) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(content, media_type=media_type, headers=headers)
