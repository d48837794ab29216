"""The service under load, on SQLite and on Postgres with Redis: `make bench-service`."""

import argparse
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from subprocess import DEVNULL
from tempfile import TemporaryDirectory, mkdtemp

import numpy as np
import psutil
from sqlalchemy import insert, select

from measuring import heading, median_seconds, report
from service.deployments import KINDS, Deployment
from service.harness import ENDLESS, MISHAPS, PLAIN, Client, covariances, npz, wait_until
from service.servers import Postgres
from spdnas_backend.store import JobRow

CLIENTS, JOBS, STORED_JOBS = 20, 200, 10_000
PREDICTED, CLASSES = 100_000, 200
POLL_SECONDS = 0.5
SHORT = PLAIN | {
    "network": {"nodes": 1},
    "search": {"epochs": 1, "order": 1},
    "train": {"epochs": 1},
}


def timed_get(api: Client, path: str, milliseconds: list[float]) -> dict:
    began = time.perf_counter()
    reply = api.get(path).raise_for_status()
    milliseconds.append(1000 * (time.perf_counter() - began))
    return reply.json()


def report_latency(label: str, milliseconds: list[float]) -> None:
    median, p95, worst = np.percentile(milliseconds, [50, 95, 100])
    detail = f"median {median:.1f}, worst {worst:.0f}, {len(milliseconds)} requests"
    report(f"p95 of GET /jobs/id, {label}", p95, "ms", at_most=100, detail=detail)


def many_short_jobs(site: Deployment, dataset_id: str) -> None:
    milliseconds: list[float] = []

    def client(number: int) -> list[str]:
        with Client(site.api.url) as api:
            ids = [api.submit(dataset_id, SHORT, seed=number) for _ in range(JOBS // CLIENTS)]
            for job_id in ids:
                while not timed_get(api, f"/jobs/{job_id}", milliseconds)["finished_at"]:
                    time.sleep(POLL_SECONDS)
        return ids

    began = time.perf_counter()
    with ThreadPoolExecutor(CLIENTS) as pool:
        ids = [job_id for batch in pool.map(client, range(CLIENTS)) for job_id in batch]
    seconds = time.perf_counter() - began
    rows = [site.store.jobs.get(job_id) for job_id in ids]
    once = [row for row in rows if (row.state, row.attempt) == ("succeeded", 1)]
    once = [row for row in once if site.api.log(row.id).count(" started") == 1]
    detail = f"in {seconds:.0f} s, on {len({row.worker for row in rows})} workers"
    report("short jobs that ran exactly once", len(once), "", at_least=JOBS, detail=detail)
    report_latency("during those jobs", milliseconds)


def search_and_upload(site: Deployment, upload: Path) -> None:
    milliseconds: list[float] = []
    uploaded = threading.Event()
    job_id = site.api.submit(site.api.post("/demos/radar").json()["id"], {"budget_seconds": 600})
    site.api.searching(job_id)

    def poll(number: int) -> None:
        with Client(site.api.url) as api:
            time.sleep(POLL_SECONDS * number / CLIENTS)
            while not uploaded.wait(POLL_SECONDS):
                assert timed_get(api, f"/jobs/{job_id}", milliseconds)["state"] == "running"

    began = time.perf_counter()
    with ThreadPoolExecutor(CLIENTS) as pool, upload.open("rb") as file:
        polls = pool.map(poll, range(CLIENTS))
        try:
            site.api.add_dataset(file)
        finally:
            uploaded.set()
        list(polls)
    detail = f"{upload.stat().st_size / 1e6:.0f} MB, sent, read and stored"
    report("upload", time.perf_counter() - began, "s", detail=detail)
    report_latency("during a search and that upload", milliseconds)
    site.api.post(f"/jobs/{job_id}/cancel")
    wait_until(lambda: not site.trainers())


def cancel(site: Deployment, label: str, job_id: str) -> None:
    wait_until(site.trainers)
    time.sleep(2)
    began = time.perf_counter()
    site.api.post(f"/jobs/{job_id}/cancel").raise_for_status()
    wait_until(lambda: not site.trainers())
    report(
        f"cancel until the process is gone, {label}", time.perf_counter() - began, "s", at_most=5
    )


def load(deploy: Callable[[], Deployment], folder: Path) -> None:
    site, upload = deploy(), folder / "large.npz"
    np.savez(upload, **covariances(samples=40_000, size=40))
    api = site.api
    for _ in range(2):
        site.start_worker(output=DEVNULL)
    wait_until(lambda: api.read("/health")["workers"] == 2)
    dataset_id = api.add_dataset()
    many_short_jobs(site, dataset_id)
    search_and_upload(site, upload)
    cancel(site, "searching", api.submit(dataset_id, ENDLESS))
    site.stop_workers()
    site.start_worker(output=DEVNULL, **MISHAPS)
    cancel(site, "hanging", api.submit(api.add_dataset(name="hangs.npz")))


def store_jobs(site: Deployment, count: int) -> None:
    """Copies of a job that has run."""
    site.start_worker(output=DEVNULL)
    site.api.succeeded(site.api.submit(site.api.add_dataset(), SHORT))
    site.stop_workers()
    with site.store.engine.begin() as connection:
        model = dict(connection.execute(select(JobRow.__table__)).mappings().one())
        del model["number"]
        copies = [model | {"id": f"copy{number}"} for number in range(1, count)]
        connection.execute(insert(JobRow.__table__), copies)
        if site.postgres:  # As it would by itself, within a minute.
            connection.exec_driver_sql("ANALYZE")


def listing(deploy: Callable[[], Deployment], _: Path) -> None:
    sites = {"few": deploy(), "many": deploy()}
    store_jobs(sites["few"], JOBS)
    store_jobs(sites["many"], STORED_JOBS)
    for path in ("/jobs", "/jobs?state=succeeded"):
        gets = {name: partial(site.api.get, path) for name, site in sites.items()}
        few, many = median_seconds(gets, 3).values()
        detail = f"{1000 * few:.1f} ms with {JOBS} jobs"
        report(f"GET {path} with {STORED_JOBS:,} jobs", 1000 * many, "ms", detail=detail)


def large_prediction(deploy: Callable[[], Deployment], _: Path) -> None:
    site = deploy()
    api, rng = site.api, np.random.default_rng(0)
    site.start_worker(output=DEVNULL)
    X = covariances(samples=PREDICTED, size=14)["X"]
    job_id = api.submit(api.add_dataset(npz(X=X[:1600], y=rng.permutation(1600) % CLASSES)), SHORT)
    api.succeeded(job_id)
    large, small, health, memory = npz(X=X), npz(X=X[:1]), [], []
    process = psutil.Process(site.api_process.pid)

    def predict(content: bytes) -> int:
        files = {"file": ("new.npz", content)}
        with (
            Client(api.url) as own,
            own.stream("POST", f"/jobs/{job_id}/predict", files=files) as reply,
        ):
            return sum(map(len, reply.raise_for_status().iter_raw()))

    def seconds_for_one() -> float:
        began = time.perf_counter()
        predict(small)
        return time.perf_counter() - began

    seconds_for_one()
    alone = seconds_for_one()
    with ThreadPoolExecutor() as pool:
        began, answer = time.perf_counter(), pool.submit(predict, large)
        while not answer.done():
            timed_get(api, "/health", health)
            memory.append(process.memory_info().rss / 1e6)
            time.sleep(0.02)
        detail = (
            f"{PREDICTED:,} samples of {CLASSES} classes, {answer.result() / 1e6:.0f} MB of JSON"
        )
        report("large prediction", time.perf_counter() - began, "s", detail=detail)
        report("worst /health meanwhile", max(health) / 1000, "s", at_most=0.5)
        report("the API's memory meanwhile", max(memory), "MB", at_most=500)
        uploads, waits = [pool.submit(api.add_dataset, large) for _ in range(2)], []
        while not all(upload.done() for upload in uploads):
            waits.append(seconds_for_one())
    detail = f"{alone:.3f} s alone; two uploads of {len(large) / 1e6:.0f} MB"
    report("worst prediction of one sample during uploads", max(waits), "s", detail=detail)


def measure(kind: str, part: Callable[[Callable[[], Deployment], Path], None]) -> None:
    def deploy() -> Deployment:
        site = stack.enter_context(closing(Deployment(Path(mkdtemp(dir=folder)), postgres)))
        site.start_api(stdout=DEVNULL, stderr=DEVNULL)
        return site

    heading(f"The service on {kind}: {part.__name__}")
    with ExitStack() as stack:
        folder = stack.enter_context(TemporaryDirectory(prefix="spdnas-load-"))
        postgres = stack.enter_context(closing(Postgres())) if kind == "postgres" else None
        part(deploy, Path(folder))


def main() -> None:
    parts = {"load": load, "listing": listing, "large_prediction": large_prediction}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--on", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    options = parser.parse_args()
    for kind in options.on:
        for name in options.parts:
            measure(kind, parts[name])


if __name__ == "__main__":
    main()
