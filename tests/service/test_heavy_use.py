"""No job, request or start keeps the others from going on."""

import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from service.deployments import Deployment, on_one_database
from service.harness import (
    ENDLESS,
    MISHAPS,
    PATIENCE_SECONDS,
    SHORT,
    SPDNAS,
    covariances,
    npz,
    wait_until,
)
from spdcore import load
from spdnas_backend.response_bodies import Predictions

AUTO = {"baselines": "none", "race": {"trials": 3}, "search": {"epochs": 1}, "train": {"epochs": 2}}


@pytest.fixture(scope="module")
def site(postgres, tmp_path_factory):
    home, temporary = tmp_path_factory.mktemp("heavy"), tmp_path_factory.mktemp("tmp")
    environment = {"MISHAP_FOLDER": str(home), "TMPDIR": str(temporary), **MISHAPS}
    with closing(Deployment(home, postgres, **environment)) as site:
        site.start_api()
        site.start_worker()
        yield site


@pytest.fixture(scope="module")
def trained(site):
    job_id = site.api.submit(site.api.add_dataset())
    site.api.succeeded(job_id)
    return job_id


def predict(site, job_id, X, name="new.npz"):
    return site.api.post(f"/jobs/{job_id}/predict", files={"file": (name, npz(X=X))})


@on_one_database
def test_a_job_that_always_crashes_late_fails_and_frees_its_worker(site):
    api = site.api
    doomed = api.submit(api.add_dataset(name="crashes-late.npz"), AUTO)
    following = api.submit(api.add_dataset())

    assert "interrupted 3 times" in api.ended(doomed)["error"]
    assert "goes on from the checkpoint" in api.log(doomed)
    api.succeeded(following)


@on_one_database
def test_an_answer_in_many_pieces_is_the_models_own_and_leaves_nothing(site, trained, tmp_path):
    X = np.tile(covariances(samples=100)["X"], (700, 1, 1))
    X[65_536] = np.nan
    X[7, 1] = X[7, :, 1] = 0
    reply = Predictions.model_validate_json(predict(site, trained, X).content)

    (tmp_path / "model").write_bytes(site.api.get(f"/jobs/{trained}/model").content)
    np.save(tmp_path / "few.npy", X[-100:])
    expected = load(tmp_path / "model").predict_file(tmp_path / "few.npy")
    np.testing.assert_allclose(reply.probabilities[-100:], expected.probabilities, atol=1e-12)
    assert [row for row, chances in enumerate(reply.probabilities) if chances is None] == [65_536]
    assert {row: warning for row, warning in enumerate(reply.warnings) if warning} == {
        7: "channel 1 (from 0) is flat"
    }
    wait_until(lambda: not list(Path(site.environment["TMPDIR"]).glob("spdnas-reply-*")))


@on_one_database
def test_a_small_request_passes_large_ones(site, trained):
    large = covariances(samples=5000)
    with ThreadPoolExecutor() as pool:
        try:
            held = [pool.submit(site.api.upload, npz(**large), f"{k}-waits.npz") for k in range(3)]
            held.append(pool.submit(predict, site, trained, large["X"], "3-waits.npz"))
            wait_until(lambda: len(list(site.home.glob("*-waits.npz"))) == 2)

            assert predict(site, trained, large["X"][:1]).json()["labels"] == ["left"]
            assert site.api.upload().status_code == 201
        finally:
            (site.home / "release").touch()
        assert all(upload.result().is_success for upload in held)


def test_submissions_take_turns_and_know_their_places(site):
    api = site.api
    site.stop_workers()
    dataset_id = api.add_dataset()
    first, second = (
        api.submit(dataset_id, SHORT, "study", methods=[{"name": "a"}], seeds=n) for n in (3, 2)
    )
    single = api.submit(dataset_id)
    queued = [job for job in api.read("/jobs", state="queued")["items"] if job["kind"] != "study"]
    queued.sort(key=lambda job: job["queue_place"])

    assert [job["study_id"] or job["id"] for job in queued] == [
        first,
        second,
        single,
        first,
        second,
        first,
    ]
    assert [api.job(job_id)["queue_place"] for job_id in (first, second, single)] == [1, 2, 3]
    site.start_worker()
    ended = [api.ended(job["id"]) for job in queued]
    assert sorted(ended, key=lambda job: job["started_at"]) == ended
    assert {job["queue_place"] for job in ended} == {None}


def test_many_first_starts_at_once(tmp_path):
    for number in range(2):
        command = [SPDNAS, "migrate", "--home", tmp_path / str(number)]
        starts = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(4)]
        assert [process.wait(PATIENCE_SECONDS) for process in starts] == [0] * 4


def test_the_api_and_a_worker_start_together_and_stop_in_order_on_a_hangup(tmp_path):
    previous = signal.signal(signal.SIGHUP, signal.SIG_DFL)  # Children inherit nohup's.
    with closing(Deployment(tmp_path / "new", TMPDIR=str(tmp_path))) as site:
        worker, api = site.start_worker(), site.start_api()
        signal.signal(signal.SIGHUP, previous)
        job_id = api.submit(api.add_dataset(), ENDLESS)
        api.searching(job_id)

        for process in (worker, site.api_process):
            process.send_signal(signal.SIGHUP)
            assert process.wait(PATIENCE_SECONDS) != -signal.SIGHUP
        assert site.store.jobs.get(job_id).state == "queued"
    assert not list(tmp_path.glob("spdnas-*"))
