"""What a job has reported so far: as lists, or as a stream."""

import asyncio
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Depends, Header, Query
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import PlainTextResponse
from fastapi.sse import EventSourceResponse, ServerSentEvent

from spdnas_backend.response_bodies import Alphas, Job, Metrics
from spdnas_backend.routes.jobs import get_job
from spdnas_backend.routes.parameters import LARGEST_INTEGER, Id, TheStore
from spdnas_backend.store import DATABASE_OUTAGES, EventKind, NotFoundError

_POLL_SECONDS = 0.25
_OUTAGE_SECONDS = 1.0

router = APIRouter(prefix="/jobs/{job_id}", tags=["progress"])


@router.get("/metrics")
def get_metrics(store: TheStore, job_id: Id) -> Metrics:
    """Loss and accuracy by epoch, the race's trials, and what the run did on its own."""
    history = store.jobs.records(job_id, EventKind.EPOCH)
    notices = [notice["message"] for notice in store.jobs.records(job_id, EventKind.NOTICE)]
    trials = store.jobs.records(job_id, EventKind.TRIAL)
    return Metrics.model_validate({"history": history, "notices": notices, "trials": trials})


@router.get("/alphas")
def get_alphas(
    store: TheStore,
    job_id: Id,
    last: Annotated[
        int | None, Query(ge=1, le=LARGEST_INTEGER, description="Only the newest epochs.")
    ] = None,
    after: Annotated[
        int | None, Query(ge=0, le=LARGEST_INTEGER, description="Only the epochs after this one.")
    ] = None,
) -> Alphas:
    """The mixture on each edge by epoch, and the cells that it would give; the views' by step.

    `last` and `after` concern the epochs. The views' steps are few, and all are sent.
    """
    records = store.jobs.records(job_id, EventKind.ALPHAS, last, after)
    views = store.jobs.records(job_id, EventKind.VIEW_ALPHAS)
    return Alphas.model_validate({"alphas": records, "view_alphas": views})


@router.get("/log", response_class=PlainTextResponse)
def get_log(store: TheStore, job_id: Id) -> PlainTextResponse:
    """How each attempt began and ended, with the run's warnings and any traceback."""
    text = store.job_files.log(job_id).decode(errors="replace")
    return PlainTextResponse(text, headers={"X-Content-Type-Options": "nosniff"})


# The dependency answers 404 while a status can still be sent.
@router.get("/events", response_class=EventSourceResponse, dependencies=[Depends(get_job)])
async def stream_events(
    store: TheStore,
    job_id: Id,
    last_event_id: Annotated[int, Header(ge=0, le=LARGEST_INTEGER)] = 0,
) -> AsyncIterator[ServerSentEvent]:
    """Events `view_alphas`, `epoch`, `alphas`, `trial` and `notice` from the start.

    A `job` event comes at each change of the job. The stream ends after the one that has a final
    state.
    """
    sent: Job | None = None
    while True:
        try:
            # The job before its events: one that has ended has no events still to come.
            job = await run_in_threadpool(get_job, store, job_id)
            rows = await run_in_threadpool(store.jobs.events_after, job_id, last_event_id)
        except NotFoundError:
            return
        except DATABASE_OUTAGES:
            await asyncio.sleep(_OUTAGE_SECONDS)
            continue
        for row in rows:
            last_event_id = row.sequence
            yield ServerSentEvent(event=row.kind, id=str(row.sequence), data=row.body)
        if job != sent:
            sent = job
            yield ServerSentEvent(event="job", data=job)
        if job.finished_at is not None:
            return
        await asyncio.sleep(_POLL_SECONDS)
