"""/tasks: follow or cancel an explanation or an export."""

from fastapi import APIRouter

from spdnas_backend.response_bodies import Task
from spdnas_backend.routes.parameters import Id, TheStore

router = APIRouter(prefix="/tasks/{task_id}", tags=["models"])


@router.get("")
def get_task(store: TheStore, task_id: Id) -> Task:
    return Task.model_validate(store.tasks.get(task_id))


@router.post("/cancel")
def cancel_task(store: TheStore, task_id: Id) -> Task:
    """Its work stops within a second. Cancelling twice does no harm."""
    return Task.model_validate(store.tasks.cancel(task_id))
