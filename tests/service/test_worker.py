"""The worker's own duties."""

import threading

import pytest

from service.harness import ENDLESS, SHORT, SPDNAS, api_alone, running, wait_until
from spdnas_backend.store import JobKind
from spdnas_worker.cores import share_of, threads_per_job
from spdnas_worker.supervisor import Supervisor


@pytest.mark.parametrize(
    ("cores", "slots", "threads"), [(1, 1, 1), (2, 1, 1), (8, 1, 7), (8, 2, 3), (4, 8, 1)]
)
def test_jobs_share_the_cores(cores, slots, threads):
    assert share_of(cores, slots) == threads


def test_omp_num_threads_only_lowers_the_share(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    share = threads_per_job(1)
    monkeypatch.setenv("OMP_NUM_THREADS", "10000")
    assert threads_per_job(1) == share
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert threads_per_job(1) == 1


def test_a_silent_trainer_counts_as_lost(store, dataset):
    job_id = store.jobs.add(JobKind.SEARCH, dataset, ENDLESS).id
    supervisor = Supervisor(store, threads=1, stopping=threading.Event(), most_silent_seconds=0)
    supervisor.run(store.attempts.claim("impatient"))
    job = store.jobs.get(job_id)
    assert (job.state, job.losses) == ("queued", 1)


def test_a_worker_started_later_runs_waiting_jobs_side_by_side(tmp_path):
    with api_alone(tmp_path) as api:
        dataset_id = api.add_dataset()
        endless, short = api.submit(dataset_id, ENDLESS), api.submit(dataset_id, SHORT)
        with running(SPDNAS, "worker", "--home", tmp_path, "--workers", 2, "--threads", 2):
            assert api.succeeded(short)["runtime"]["threads"] == 2
            assert api.job(endless)["state"] == "running"
            wait_until(lambda: api.read("/health")["status"] == "ok")
        assert api.job(endless)["state"] == "queued"
        assert api.read("/health")["workers"] == 0
