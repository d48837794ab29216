"""Jobs while processes die, freeze and lose their servers."""

import os
import signal
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import psutil
import pytest
import safetensors.numpy

from service.deployments import Deployment, on_one_database
from service.harness import (
    ENDLESS,
    MISHAPS,
    PLAIN,
    alive,
    assert_refused,
    descendants,
    signal_all,
    wait_until,
)
from spdnas_backend.store import RUN_JOBS_TASK, Broker, celery_app

LEASE_SECONDS = 5
SMALL = {"network": {"nodes": 1}}
# Each phase lasts some seconds, so that a blow can land in it.
PAPER = PLAIN | SMALL | {"search": {"epochs": 90, "order": 1}, "train": {"epochs": 180}}
AUTO = {"baselines": "none", "race": {"trials": 6}, "search": {"epochs": 2}, "train": {"epochs": 4}}
OUTPUTS = ["architecture.json", "log.txt", "model.safetensors", "result.json"]


def outcome(api, job_id):
    """The architecture and the weights."""
    architecture = api.succeeded(job_id)["architecture"]
    return architecture, safetensors.numpy.load(api.get(f"/jobs/{job_id}/model").content)


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    with closing(Deployment(tmp_path_factory.mktemp("undisturbed"))) as site:
        api = site.start_api()
        site.start_worker()
        dataset_id = api.add_dataset()
        jobs = {"paper": api.submit(dataset_id, PAPER), "auto": api.submit(dataset_id, AUTO)}
        return {preset: outcome(api, job_id) for preset, job_id in jobs.items()}


@pytest.fixture(scope="module")
def deployment(postgres, tmp_path_factory):
    environment = {"SPDNAS_LEASE_SECONDS": str(LEASE_SECONDS), **MISHAPS}
    with closing(Deployment(tmp_path_factory.mktemp("faults"), postgres, **environment)) as site:
        site.start_api()
        yield site


@pytest.fixture(scope="module")
def dataset_id(deployment):
    return deployment.api.add_dataset()


@pytest.fixture
def site(deployment):
    """The deployment with one idle worker."""
    if [worker.poll() for worker in deployment.workers] != [None]:
        deployment.stop_workers()
        deployment.start_worker()
    yield deployment
    for job in deployment.api.read("/jobs")["items"]:
        deployment.api.post(f"/jobs/{job['id']}/cancel")
    wait_until(lambda: not deployment.trainers())


def checkpointed(site, job_id, attempt, phase="search"):
    """Wait until this attempt has stored a checkpoint in this phase.

    Meanwhile the trainer is held back most of the time, so that it cannot finish before the blow.
    """
    path = Path(site.config.files, site.store.job_files.checkpoint_key(job_id, attempt))
    versions = set()

    def is_there():
        job = site.store.jobs.get(job_id)
        assert job.finished_at is None, (job.state, job.error)
        if job.checkpoint_attempt == attempt and (job.progress or {}).get("phase") == phase:
            versions.add(path.stat().st_mtime_ns)
        trainers = site.trainers()
        signal_all(trainers, signal.SIGCONT)
        time.sleep(0.02)
        signal_all(trainers, signal.SIGSTOP)
        return len(versions) > 1

    try:
        wait_until(is_there, longest_pause=0.1)
    finally:
        signal_all(site.trainers(), signal.SIGCONT)


def test_after_kill_9_of_trainer_worker_and_everything_the_model_is_the_same(
    undisturbed, site, dataset_id
):
    api = site.api
    job_id = api.submit(dataset_id, PAPER)
    checkpointed(site, job_id, attempt=1)
    first_epoch = wait_until(lambda: api.history(job_id))[0]
    os.kill(*site.trainers(), signal.SIGKILL)

    checkpointed(site, job_id, attempt=2)
    orphan = site.trainers()
    site.workers[0].kill()
    wait_until(lambda: not alive(orphan))
    site.start_worker()

    checkpointed(site, job_id, attempt=3, phase="train")
    site.kill_everything_and_start_again()

    np.testing.assert_equal(outcome(api, job_id), undisturbed["paper"])
    history = api.succeeded(job_id)["history"]
    assert history[0] == first_epoch  # With its time, which no second run would repeat.
    assert (len(history), api.history(job_id)) == (270, history)
    for attempt in (2, 3, 4):
        words = f"attempt {attempt} goes on from the checkpoint of attempt {attempt - 1}"
        assert words in api.log(job_id)
    kept = [f"{attempt}/log.txt" for attempt in (1, 2, 3)] + [f"4/{name}" for name in OUTPUTS]
    wait_until(lambda: site.job_files(job_id) == kept)


@on_one_database
def test_a_race_that_is_killed_and_then_cancelled_resumes_to_the_same_model(
    undisturbed, site, dataset_id
):
    api = site.api
    job_id = api.submit(dataset_id, AUTO)
    checkpointed(site, job_id, attempt=1, phase="race")
    os.kill(*site.trainers(), signal.SIGKILL)
    checkpointed(site, job_id, attempt=2, phase="race")
    assert api.post(f"/jobs/{job_id}/cancel").json()["state"] == "cancelled"
    assert api.post(f"/jobs/{job_id}/resume").json()["state"] == "queued"

    np.testing.assert_equal(outcome(api, job_id), undisturbed["auto"])
    assert "attempt 3 goes on from the checkpoint of attempt 2" in api.log(job_id)
    trials = api.succeeded(job_id)["trials"]
    assert trials
    assert api.read(f"/jobs/{job_id}/metrics")["trials"] == trials
    assert [data for name, _, data in api.events(job_id) if name == "trial"] == trials


def test_a_frozen_worker_that_wakes_cannot_overwrite_its_successor(site, dataset_id):
    def standing():
        files = [api.get(f"/jobs/{job_id}/{name}").content for name in ("model", "result")]
        return api.job(job_id), api.history(job_id), files

    api, (sleeper,) = site.api, site.workers
    job_id = api.submit(dataset_id, PAPER | {"train": {"epochs": 1}})
    checkpointed(site, job_id, attempt=1)
    with site.frozen(sleeper):
        site.start_worker()
        api.succeeded(job_id)
        before = standing()
    wait_until(lambda: "attempt 1 stopped, as the job was" in api.log(job_id))
    assert standing() == before
    assert before[0]["attempt"] == 2
    wait_until(lambda: site.job_files(job_id) == ["1/log.txt", *(f"2/{name}" for name in OUTPUTS)])


def test_a_message_delivered_five_times_runs_once(site, dataset_id):
    site.stop_workers()
    job_id = site.api.submit(dataset_id)
    with (
        celery_app(site.config.broker_url) as app,
        closing(Broker(site.config.broker_url)) as broker,
    ):
        for _ in range(5):
            app.send_task(RUN_JOBS_TASK, task_id="the same message")
        assert broker.waiting() >= 5
        site.start_worker(slots=3)
        site.api.succeeded(job_id)
        wait_until(lambda: broker.waiting() == 0)
    assert site.stop_workers() == [0]
    assert site.api.job(job_id)["attempt"] == 1
    assert site.api.log(job_id).count("started") == 1


def test_wiping_the_broker_loses_no_job(site, dataset_id):
    site.stop_workers()
    waiting = [site.api.submit(dataset_id) for _ in range(2)]
    site.wipe_broker()
    site.start_worker()
    for job_id in waiting:
        site.api.succeeded(job_id)

    site.wipe_broker()  # Now under a worker that is connected.
    site.api.succeeded(site.api.submit(dataset_id))
    if site.redis:
        site.redis.kill()
        job_id = site.api.submit(dataset_id)
        assert site.api.read("/health")["status"] == "degraded"
        site.redis.start()
        site.api.succeeded(job_id)


def test_a_database_that_is_away_for_longer_than_a_lease_loses_no_job(site, dataset_id):
    api = site.api
    running, waiting = api.submit(dataset_id, ENDLESS), api.submit(dataset_id)
    checkpointed(site, running, attempt=1)
    stream = api.events(running)
    next(stream)
    with site.database_away():
        if site.postgres:
            assert api.get("/health").status_code == 503
            assert "spdnas_database_up 0.0" in api.get("/metrics").text
            refused = api.post("/jobs/search", json={"dataset_id": dataset_id})
            assert_refused(refused, 503, "database")
        time.sleep(LEASE_SECONDS + 1)

    reached = len(api.history(running))
    assert any(name == "epoch" and data["epoch"] > reached for name, _, data in stream)
    stream.close()
    epochs = [record["epoch"] for record in api.history(running)]
    assert epochs == list(range(1, len(epochs) + 1))
    api.post(f"/jobs/{running}/cancel").raise_for_status()
    api.succeeded(waiting)


@on_one_database
def test_a_job_that_always_crashes_fails_after_three_tries(site, dataset_id):
    api = site.api
    job_id = api.submit(api.add_dataset(name="crashes.npz"))
    job = api.ended(job_id)
    assert (job["state"], job["attempt"]) == ("failed", 3)
    assert "interrupted 3 times" in job["error"]
    assert api.log(job_id).count("Segmentation fault") == 3

    api.post(f"/jobs/{job_id}/resume").raise_for_status()
    assert api.ended(job_id)["attempt"] == 6
    api.succeeded(api.submit(dataset_id))


@on_one_database
def test_cancel_ends_a_run_that_hangs_and_frees_its_data_set(site, dataset_id):
    api = site.api
    hanging = api.add_dataset(name="hangs.npz")
    job_id = api.submit(hanging)
    trainer = wait_until(site.trainers)
    assert_refused(api.delete(f"/datasets/{hanging}"), 409, "running job")

    assert api.post(f"/jobs/{job_id}/cancel").json()["state"] == "cancelled"
    assert api.delete(f"/datasets/{hanging}").status_code == 204
    assert_refused(api.post(f"/jobs/{job_id}/resume"), 409, "data set was deleted")
    assert api.delete(f"/jobs/{job_id}").status_code == 204
    api.succeeded(api.submit(dataset_id))
    assert not alive(trainer)
    assert site.job_files(job_id) == []


def test_sigterm_hands_a_job_back_with_its_checkpoint(site, dataset_id):
    job_id = site.api.submit(dataset_id, ENDLESS)
    checkpointed(site, job_id, attempt=1)
    assert site.stop_workers() == [0]
    job = site.store.jobs.get(job_id)
    assert (job.state, job.losses, job.checkpoint_attempt) == ("queued", 0, 1)
    assert site.job_files(job_id) == ["1/checkpoint.safetensors", "1/log.txt"]
    assert "handed back" in site.api.log(job_id)


@on_one_database
def test_a_dead_template_process_is_replaced(site, dataset_id):
    site.api.succeeded(site.api.submit(dataset_id))
    template = wait_until(
        lambda: not site.trainers() and descendants(site.workers[0].pid, "forkserver")
    )
    os.kill(*template, signal.SIGKILL)
    dying = psutil.Process(*template)  # Its parent can tell only once every thread has ended.
    wait_until(lambda: (dying.status(), dying.num_threads()) == (psutil.STATUS_ZOMBIE, 1))
    job_id = site.api.submit(dataset_id)
    site.api.succeeded(job_id)
    assert site.api.job(job_id)["attempt"] == 1
