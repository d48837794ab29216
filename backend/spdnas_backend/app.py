"""Puts the API together."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, closing
from importlib.metadata import version
from typing import Any

from fastapi import Depends, FastAPI
from fastapi.security import HTTPBearer
from starlette.types import ASGIApp

from spdcore.data import Limits
from spdnas_backend.guard import MOST_JSON_BYTES, Guard
from spdnas_backend.monitoring import RequestTimer, registry_of, request_histogram
from spdnas_backend.problems import handle_problems
from spdnas_backend.reading import Readers
from spdnas_backend.response_bodies import Problem
from spdnas_backend.routes import (
    datasets,
    demos,
    evidence,
    health,
    jobs,
    live,
    logins,
    long_work,
    metrics,
    model_use,
    models,
    outputs,
    streams,
    tasks,
)
from spdnas_backend.routes.parameters import MODEL_PREFIXES
from spdnas_backend.store import Broker, Config, FileWatch, Store, Sweeper
from spdnas_backend.tasks import TaskRunner


def create_app(config: Config) -> ASGIApp:
    """The API on a database that is already migrated."""
    requests = request_histogram()

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, Any]]:
        async with AsyncExitStack() as stack:
            store = stack.enter_context(closing(Store(config)))
            broker = stack.enter_context(closing(Broker(config.broker_url)))
            stack.enter_context(Sweeper(store, broker).running())
            readers = stack.enter_context(closing(Readers(config.stall_seconds)))
            runner = await stack.enter_async_context(aclosing(TaskRunner(store)))
            registry = registry_of(store, broker, requests)
            yield {
                "store": store,
                "broker": broker,
                "readers": readers,
                "runner": runner,
                "registry": registry,
                "file_watch": FileWatch(store.files),
            }

    most_upload_bytes = Limits.from_environment().max_bytes
    app = FastAPI(
        title="spdnas",
        summary="Architecture search for neural networks on covariance matrices",
        description="To try it, `POST /demos/radar`, and put the `id` that it returns "
        "in the place of `DATASET_ID` in an example of `POST /jobs/search`.",
        version=version("spdnas"),
        openapi_tags=[{"name": name} for name in ("data sets", "jobs", "progress", "results")],
        lifespan=lifespan,
        redoc_url=None,
        responses={status: {"model": Problem} for status in ("4XX", "5XX")},
        generate_unique_id_function=lambda route: route.name,
        # With room for the form around the file.
        max_body_size=most_upload_bytes + MOST_JSON_BYTES,
    )
    handle_problems(app)
    # This only tells OpenAPI of the token. The guard checks it.
    security = [Depends(HTTPBearer(auto_error=False))] if config.token else []
    # Routes are tried in turn, so predictions come first.
    for resource in (model_use, long_work, streams):
        for prefix, (check_id, operation_id) in MODEL_PREFIXES.items():
            app.include_router(
                resource.router,
                prefix=prefix,
                dependencies=[*security, Depends(check_id)],
                generate_unique_id_function=operation_id,
            )
    for resource in (datasets, demos, jobs, live, outputs, models, tasks, evidence, metrics):
        app.include_router(resource.router, dependencies=security)
    app.include_router(logins.router)
    app.include_router(health.router)
    return RequestTimer(Guard(app, config, most_upload_bytes), requests)
