"""/jobs: submit, list, look up, cancel and delete."""

from fastapi import APIRouter

from spdnas_backend.guard import MOST_JSON_BYTES
from spdnas_backend.routes.parameters import Id, Limit, Offset, TheBroker, TheStore
from spdnas_backend.schemas import Job, Page, SearchRequest, TrainRequest
from spdnas_backend.store import JobKind, JobState
from spdnas_backend.submission import architecture_of, check_fit, overrides_of

router = APIRouter(prefix="/jobs", tags=["jobs"], max_body_size=MOST_JSON_BYTES)


@router.post("/search", status_code=202)
def submit_search(store: TheStore, broker: TheBroker, request: SearchRequest) -> Job:
    """Queue a search for an architecture, which is then trained and scored."""
    dataset = store.datasets.get(request.dataset_id)
    row = store.jobs.add(JobKind.SEARCH, dataset, overrides_of(request, dataset))
    broker.nudge()
    return Job.model_validate(row)


@router.post("/train", status_code=202)
def submit_training(store: TheStore, broker: TheBroker, request: TrainRequest) -> Job:
    """Queue the training of an architecture given inline, by name, or by the job that found it."""
    dataset = store.datasets.get(request.dataset_id)
    architecture, overrides = architecture_of(request, store), overrides_of(request, dataset)
    check_fit(architecture, overrides)
    row = store.jobs.add(JobKind.TRAIN, dataset, overrides, architecture.model_dump(mode="json"))
    broker.nudge()
    return Job.model_validate(row)


@router.get("")
def list_jobs(
    store: TheStore, limit: Limit = 50, offset: Offset = 0, state: JobState | None = None
) -> Page[Job]:
    rows, total = store.jobs.page(limit=limit, offset=offset, state=state)
    return Page(items=[Job.model_validate(row) for row in rows], total=total)


@router.get("/{job_id}")
def get_job(store: TheStore, job_id: Id) -> Job:
    return Job.model_validate(store.jobs.get(job_id))


@router.post("/{job_id}/cancel")
def cancel_job(store: TheStore, job_id: Id) -> Job:
    """Stop a queued or running job. Cancelling twice does no harm."""
    return Job.model_validate(store.jobs.cancel(job_id))


@router.delete("/{job_id}", status_code=204)
def delete_job(store: TheStore, job_id: Id) -> None:
    """Remove an ended job with its files."""
    store.jobs.delete(job_id)
