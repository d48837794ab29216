"""The worker's own duties."""

from contextlib import closing

import pytest

from service.deployments import Deployment
from service.harness import ENDLESS, MISHAPS, covariances, npz, wait_until
from spdnas_worker.cores import share_of, threads_per_job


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


def test_a_worker_started_later_runs_jobs_side_by_side_and_logs_their_ids(tmp_path):
    log = tmp_path / "worker.log"
    with closing(Deployment(tmp_path)) as site, log.open("w") as output:
        api = site.start_api()
        dataset_id = api.add_dataset()
        endless, short = api.submit(dataset_id, ENDLESS), api.submit(dataset_id)
        site.start_worker(slots=2, threads=2, output=output)
        assert api.succeeded(short)["runtime"]["threads"] == 2
        assert api.job(endless)["state"] == "running"
        wait_until(lambda: api.read("/health")["status"] == "ok")
        site.stop_workers()
        assert api.job(endless)["state"] == "queued"
        assert api.read("/health")["workers"] == 0
    assert f"job {short}: attempt 1 succeeded" in log.read_text()
    assert f"job {endless}: attempt 1 was handed back" in log.read_text()


def test_a_job_that_is_too_big_or_hangs_fails_cleanly(tmp_path):
    with closing(Deployment(tmp_path, **MISHAPS)) as site:
        api = site.start_api()
        site.start_worker(SPDNAS_MAX_JOB_MEMORY_BYTES="600000000")
        wide = ENDLESS | {"network": {"channels": [64, 64], "nodes": 4}}
        big = api.ended(api.submit(api.add_dataset(npz(**covariances(size=40))), wide))
        assert (big["state"], big["attempt"]) == ("failed", 1)
        assert "more than the 600 MB of memory" in big["error"]
        api.succeeded(api.submit(api.add_dataset()))

        site.stop_workers()
        site.start_worker(SPDNAS_STALL_SECONDS="0.5")
        hung = api.ended(api.submit(api.add_dataset(name="hangs.npz")))
        assert (hung["state"], hung["attempt"]) == ("failed", 3)
        assert "no progress for 0.5 seconds" in hung["error"]
        wait_until(lambda: not site.trainers())
