"""/jobs: submit, list, look up, name, cancel, resume, finish and delete."""

import logging
from typing import Annotated

from fastapi import APIRouter, Body, Query
from pydantic import AfterValidator
from starlette.concurrency import run_in_threadpool

from spdnas_backend.guard import MOST_JSON_BYTES
from spdnas_backend.request_bodies import (
    ID_PATTERN,
    Naming,
    SearchRequest,
    StudyRequest,
    TrainRequest,
    storable,
)
from spdnas_backend.response_bodies import Job, Page
from spdnas_backend.routes import examples
from spdnas_backend.routes.parameters import (
    Id,
    IdempotencyKey,
    Limit,
    Offset,
    TheBroker,
    TheReaders,
    TheStore,
)
from spdnas_backend.store import Broker, JobOrder, JobRow, JobState, Store
from spdnas_backend.submission import submit

router = APIRouter(prefix="/jobs", tags=["jobs"], max_body_size=MOST_JSON_BYTES)

_log = logging.getLogger(__name__)

_IdFilter = Annotated[str | None, Query(pattern=ID_PATTERN)]
_Words = Annotated[
    str,
    Query(
        max_length=200,
        description="Words in the name, note, data, method, kind or state; or an id's start.",
    ),
    AfterValidator(storable),
]


@router.post("/search", status_code=202)
async def submit_search(
    store: TheStore,
    broker: TheBroker,
    readers: TheReaders,
    request: Annotated[SearchRequest, Body(openapi_examples=examples.SEARCHES)],
    key: IdempotencyKey = None,
) -> Job:
    """Queue a search for an architecture, which is then trained and scored."""
    row = await submit(store, readers, request, key)
    return await run_in_threadpool(_announced, row, store, broker, "submitted")


@router.post("/train", status_code=202)
async def submit_training(
    store: TheStore,
    broker: TheBroker,
    readers: TheReaders,
    request: Annotated[TrainRequest, Body(openapi_examples=examples.TRAININGS)],
    key: IdempotencyKey = None,
) -> Job:
    """Queue the training of an architecture given inline, by name, or by the job that found it."""
    row = await submit(store, readers, request, key)
    return await run_in_threadpool(_announced, row, store, broker, "submitted")


@router.post("/study", status_code=202)
async def submit_study(
    store: TheStore,
    broker: TheBroker,
    readers: TheReaders,
    request: Annotated[StudyRequest, Body(openapi_examples=examples.STUDIES)],
    key: IdempotencyKey = None,
) -> Job:
    """Queue one job for each method, seed and fold, and one that stands for them all."""
    row = await submit(store, readers, request, key)
    return await run_in_threadpool(_announced, row, store, broker, "submitted")


def _announced(row: JobRow, store: Store, broker: Broker, event: str) -> Job:
    (job,) = _described([row], store)
    if row.state is JobState.QUEUED:
        _log.info("job %s: %s", row.id, event)
        broker.nudge()
    return job


def _described(rows: list[JobRow], store: Store) -> list[Job]:
    jobs = [Job.model_validate(row) for row in rows]
    if queued := [job for job in jobs if job.state is JobState.QUEUED]:
        places = store.jobs.queue_places([job.id for job in queued])
        for job in queued:
            job.queue_place = places.get(job.id)
    return jobs


@router.get("")
def list_jobs(
    store: TheStore,
    limit: Limit = 50,
    offset: Offset = 0,
    state: JobState | None = None,
    dataset_id: _IdFilter = None,
    study_id: _IdFilter = None,
    search: _Words = "",
    sort: JobOrder = "newest",
    study_runs: Annotated[bool, Query(description="False leaves the runs of studies out.")] = True,
) -> Page[Job]:
    rows, total = store.jobs.page(
        limit=limit,
        offset=offset,
        words=search,
        order=sort,
        study_runs=study_runs,
        state=state,
        dataset_id=dataset_id,
        study_id=study_id,
    )
    return Page(items=_described(rows, store), total=total)


@router.get("/{job_id}")
def get_job(store: TheStore, job_id: Id) -> Job:
    return _described([store.jobs.get(job_id)], store)[0]


@router.patch("/{job_id}")
def name_job(store: TheStore, job_id: Id, naming: Naming) -> Job:
    """Change a job's name or note."""
    row = store.jobs.change(job_id, **naming.model_dump(exclude_unset=True))
    return _described([row], store)[0]


@router.post("/{job_id}/cancel")
def cancel_job(store: TheStore, job_id: Id) -> Job:
    """Stop a queued or running job. Cancelling twice does no harm."""
    row = store.jobs.cancel(job_id)
    _log.info("job %s: cancelled", job_id)
    return Job.model_validate(row)


@router.post("/{job_id}/resume")
def resume_job(store: TheStore, broker: TheBroker, job_id: Id) -> Job:
    """Queue a failed or cancelled job again. It goes on from its last checkpoint."""
    return _announced(store.jobs.resume(job_id), store, broker, "resumed")


@router.post("/{job_id}/finish")
def finish_job(store: TheStore, broker: TheBroker, job_id: Id) -> Job:
    """Make an `auto` run try nothing more, and succeed with its best model so far.

    If that leaves a round undone, its result has `complete: false`.
    A failed or cancelled one is queued again, and does so from its last checkpoint.
    """
    return _announced(store.jobs.finish(job_id), store, broker, "asked to finish")


@router.delete("/{job_id}", status_code=204)
def delete_job(store: TheStore, job_id: Id) -> None:
    """Remove an ended job with its files."""
    store.jobs.delete(job_id)
    _log.info("job %s: deleted", job_id)
