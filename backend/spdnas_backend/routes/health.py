"""/health: whether a job submitted now would run."""

from fastapi import APIRouter, Request, Response

from spdnas_backend.response_bodies import Health
from spdnas_backend.routes.parameters import TheBroker, TheStore
from spdnas_backend.store import DATABASE_OUTAGES

router = APIRouter(tags=["operations"])


@router.get("/health", responses={503: {"model": Health}}, response_model_exclude_none=True)
def get_health(store: TheStore, broker: TheBroker, request: Request, response: Response) -> Health:
    try:
        workers = store.workers.count()
    except DATABASE_OUTAGES:
        workers, response.status_code = None, 503
    has_broker = broker.waiting() is not None
    problem = request.state.file_watch.problem()
    is_well = workers and has_broker and not problem
    return Health(
        status="down" if workers is None else "ok" if is_well else "degraded",
        version=request.app.version,
        database=workers is not None,
        broker=has_broker,
        workers=workers or 0,
        problem=problem,
    )
