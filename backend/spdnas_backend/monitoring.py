"""Prometheus metrics. Those of jobs and workers come from the database, so any API has them all."""

import time
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from spdnas_backend.store import DATABASE_OUTAGES, Broker, JobState, Store

_METHODS = ("GET", "POST", "DELETE")


def registry_of(store: Store, broker: Broker, requests: Histogram) -> CollectorRegistry:
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    registry.register(requests)
    registry.register(_StoreCollector(store, broker))
    return registry


def request_histogram() -> Histogram:
    return Histogram(
        "spdnas_http_request_duration_seconds",
        "Time until the response starts",
        ["method", "route", "status"],
        registry=None,
    )


class RequestTimer:
    def __init__(self, app: ASGIApp, histogram: Histogram) -> None:
        self._app = app
        self._histogram = histogram

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        began = time.perf_counter()

        async def timed_send(message: Message) -> None:
            if message["type"] == "http.response.start":
                # Labels take no text from the request, or clients could add series without end.
                method = scope["method"] if scope["method"] in _METHODS else "other"
                series = self._histogram.labels(method, _route_of(scope), message["status"])
                series.observe(time.perf_counter() - began)
            await send(message)

        await self._app(scope, receive, timed_send)


def _route_of(scope: Scope) -> str:
    """Its template. A model's routes stand under two prefixes, and their own paths have neither."""
    path: str = getattr(scope.get("route"), "path", "other")
    for prefix, name in (("jobs", "job_id"), ("models", "model_id")):
        if name in scope.get("path_params", ()) and f"{{{name}}}" not in path:
            return f"/{prefix}/{{{name}}}{path}"
    return path


class _StoreCollector(Collector):
    def __init__(self, store: Store, broker: Broker) -> None:
        self._store = store
        self._broker = broker

    def collect(self) -> Iterator[Metric]:
        has_broker = self._broker.waiting() is not None
        yield GaugeMetricFamily("spdnas_broker_up", "Whether the broker answers", has_broker)
        try:
            metrics = list(self._from_database())
        except DATABASE_OUTAGES:
            metrics = []
        yield GaugeMetricFamily("spdnas_database_up", "Whether the database answers", bool(metrics))
        yield from metrics

    def _from_database(self) -> Iterator[Metric]:
        census = self._store.jobs.census()
        jobs = GaugeMetricFamily("spdnas_jobs", "Stored jobs", labels=["state"])
        for state in JobState:
            jobs.add_metric([state], census.jobs.get(state, 0))
        yield jobs
        yield GaugeMetricFamily(
            "spdnas_job_restarts", "Attempts after the first, of stored jobs", census.restarts
        )
        yield GaugeMetricFamily(
            "spdnas_oldest_queued_job_age_seconds",
            "Time since the submission of the oldest queued job",
            census.oldest_queued_seconds,
        )
        workers = self._store.workers.count()
        yield GaugeMetricFamily("spdnas_workers", "Workers that have checked in lately", workers)
