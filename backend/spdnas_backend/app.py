"""Puts the API together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from starlette.types import ASGIApp

from spdcore.data import Limits
from spdnas_backend.guard import MOST_JSON_BYTES, Guard
from spdnas_backend.problems import handle_problems
from spdnas_backend.routes import datasets, health, jobs, live, outputs
from spdnas_backend.schemas import Problem
from spdnas_backend.store import Broker, Locations, Store, repeating
from spdnas_backend.sweeper import SWEEP_SECONDS, sweep


def create_app(locations: Locations) -> ASGIApp:
    """The API on a database that is already migrated."""

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, Any]]:
        with (
            closing(Store(locations)) as store,
            closing(Broker(locations.broker_url)) as broker,
            repeating("the sweep", lambda: sweep(store, broker), every_seconds=SWEEP_SECONDS),
        ):
            yield {"store": store, "broker": broker}

    most_upload_bytes = Limits.from_environment().max_bytes
    app = FastAPI(
        title="spdnas",
        summary="Architecture search for neural networks on covariance matrices",
        version=version("spdnas"),
        lifespan=lifespan,
        redoc_url=None,
        responses={"4XX": {"model": Problem}},
        # With room for the form around the file.
        max_body_size=most_upload_bytes + MOST_JSON_BYTES,
    )
    handle_problems(app)
    for resource in (datasets, jobs, live, outputs, health):
        app.include_router(resource.router)
    return Guard(app, most_upload_bytes)
