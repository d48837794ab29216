"""What is made of finished runs: an evaluation's statistics, graphs and reports."""

from typing import Literal

from fastapi import APIRouter, Response
from fastapi.responses import HTMLResponse

from spdcore.evidence import (
    EVALUATION_FILES,
    REPORT_FILE,
    architecture_svg,
    evaluation_of,
    html_report,
)
from spdcore.spec import (
    EVALUATION_FILE,
    RESULT_FILE,
    Evaluation,
    Explanation,
    Result,
)
from spdnas_backend.routes.outputs import attachment
from spdnas_backend.routes.parameters import Id, TheStore
from spdnas_backend.store import ConflictError, JobKind, JobRow, JobState, ModelAddress, Store

_FILES = {"json": EVALUATION_FILE, "csv": "evaluation.csv", "predictions": "predictions.csv"}
_SVG = "image/svg+xml"

router = APIRouter(prefix="/jobs/{job_id}", tags=["results"])


@router.get(
    "/evaluation", response_model=Evaluation, responses={200: {"content": {"text/csv": {}}}}
)
def download_evaluation(
    store: TheStore, job_id: Id, format: Literal["json", "csv", "predictions"] = "json"
) -> Response:
    """Of a study with a protocol, as far as its runs have come."""
    if (row := store.jobs.get(job_id)).protocol is None:
        raise ConflictError("only a study with a protocol has an evaluation")
    name, media_type = _FILES[format], "application/json" if format == "json" else "text/csv"
    return attachment(EVALUATION_FILES[name](_evaluation(store, row)), name, media_type)


@router.get("/report", response_class=HTMLResponse)
def download_report(store: TheStore, job_id: Id) -> Response:
    """One self-contained HTML file."""
    row = store.jobs.get(job_id)
    if row.kind is not JobKind.STUDY:
        result = _result(store, job_id)
        stored = store.models.read_explanation(ModelAddress("job", job_id))
        page = html_report(
            result, None, Explanation.model_validate_json(stored) if stored else None
        )
    elif row.protocol is not None:
        page = html_report(_evaluation(store, row))
    else:
        table, runs = store.studies.with_runs(row)
        first = next((run for run in runs if run.state is JobState.SUCCEEDED), None)
        page = html_report(table, _result(store, first.id).provenance if first else None)
    return HTMLResponse(page, headers={"Content-Disposition": f'inline; filename="{REPORT_FILE}"'})


@router.get("/graph", response_class=Response, responses={200: {"content": {_SVG: {}}}})
def download_graph(
    store: TheStore, job_id: Id, step: int | None = None, narrow: bool = False
) -> Response:
    """The returned architecture as SVG, or the branches after a `step` of the result's `growth`.

    Steps count from 0. The `narrow` layout fits a phone.
    """
    if store.jobs.get(job_id).kind is JobKind.STUDY:
        raise ConflictError("a study has no graph; each of its runs has one")
    if not (svg := architecture_svg(_result(store, job_id), step, narrow)):
        missing = "architecture of its model" if step is None else f"step {step} of growth"
        raise ConflictError(f"this run has no {missing}")
    return attachment(svg, "model.svg", _SVG)


def _result(store: Store, job_id: str) -> Result:
    return Result.model_validate_json(
        store.files.read(store.job_files.output_key(job_id, RESULT_FILE))
    )


def _evaluation(store: Store, row: JobRow) -> Evaluation:
    table, runs = store.studies.with_runs(row)
    results = (_result(store, run.id) if run.state is JobState.SUCCEEDED else None for run in runs)
    return evaluation_of(table, results)
