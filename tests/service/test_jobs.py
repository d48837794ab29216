"""Jobs from submission to prediction, on `spdnas serve`."""

import json
from pathlib import Path

import numpy as np
import pytest

import spdcore
from service.harness import (
    ENDLESS,
    PLAIN,
    alive,
    assert_refused,
    covariances,
    npz,
    serving,
    wait_until,
)
from spdcore.spec import Architecture, Result
from synthetic import QUICK_AUTO, rhythms


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    """Its folder's name has characters that matter in a URL or a pattern."""
    with serving(tmp_path_factory.mktemp("service") / "my #1 [home]?; 100%") as service:
        yield service


@pytest.fixture(scope="module")
def api(service):
    return service.api


@pytest.fixture(scope="module")
def dataset_id(api):
    return api.add_dataset()


@pytest.fixture(scope="module")
def search(api, dataset_id):
    """A finished search, and the events that were streamed while it ran."""
    settings = PLAIN | {"network": {"nodes": 1}, "search": {"epochs": 2}, "train": {"epochs": 15}}
    job_id = api.submit(dataset_id, settings, seed=3)
    return job_id, list(api.events(job_id))


def job_folder(service, job_id):
    return Path(service.printed["Home"], "files", "jobs", job_id)


def test_a_search_leaves_its_three_files(api, search):
    job_id, _ = search
    result = Result.model_validate(api.succeeded(job_id))
    download = api.get(f"/jobs/{job_id}/architecture")
    assert Architecture.model_validate_json(download.content) == result.architecture
    assert download.headers["content-disposition"] == 'attachment; filename="architecture.json"'
    assert (result.settings.seed, result.settings.search.epochs) == (3, 2)
    summary = {"test_accuracy": result.test.accuracy, "parameters": result.parameters}
    summary |= {
        "test_r2": None,
        "total_seconds": result.timing.total_seconds,
        "returned": result.returned,
        "complete": True,
    }
    assert api.job(job_id)["summary"] == summary


def test_the_stream_and_the_live_routes_agree_with_the_result(api, search):
    job_id, events = search
    result = api.succeeded(job_id)
    assert len(result["history"]) == 17
    assert [data for name, _, data in events if name == "epoch"] == result["history"]
    assert [data for name, _, data in events if name == "alphas"] == result["alphas"]
    assert api.read(f"/jobs/{job_id}/metrics") == {
        k: result[k] for k in ("history", "notices", "trials")
    }
    assert api.read(f"/jobs/{job_id}/alphas")["alphas"] == result["alphas"]
    assert api.read(f"/jobs/{job_id}/alphas", last=1)["alphas"] == result["alphas"][-1:]
    assert api.read(f"/jobs/{job_id}/alphas", after=0)["alphas"] == result["alphas"][1:]
    assert "running" in [data["state"] for name, _, data in events if name == "job"]
    assert events[-1] == ("job", None, api.job(job_id))


def test_a_stream_goes_on_after_the_last_event_seen(api, search):
    job_id, events = search
    records = [event for event in events if event[0] != "job"]
    resumed = list(api.events(job_id, **{"Last-Event-ID": records[2][1]}))
    assert resumed == [*records[3:], events[-1]]


def test_predictions_are_those_of_the_downloaded_model(api, search, tmp_path):
    job_id, _ = search
    new = covariances(samples=10, seed=1)
    new["X"][4] = np.nan
    reply = api.post(f"/jobs/{job_id}/predict", files={"file": ("new.npz", npz(X=new["X"]))}).json()
    assert reply["classes"] == ["left", "right"]
    assert reply["labels"] == [None if i == 4 else label for i, label in enumerate(new["y"])]
    assert reply["probabilities"].pop(4) is None
    assert reply["notices"]

    path = tmp_path / "model.safetensors"
    path.write_bytes(api.get(f"/jobs/{job_id}/model").content)
    expected = spdcore.load(path).predict_proba(np.delete(new["X"], 4, axis=0))
    np.testing.assert_allclose(reply["probabilities"], expected, atol=1e-5)


def test_predicting_on_matrices_of_another_size_is_refused(api, search):
    files = {"file": ("new.npz", npz(X=covariances(size=9)["X"]))}
    response = api.post(f"/jobs/{search[0]}/predict", files=files)
    assert response.status_code == 422
    assert "9" in response.json()["detail"]


def test_a_file_with_two_arrays_is_predicted_once_a_setting_picks_one(api, search):
    def predict(**settings):
        form = {"files": {"file": ("two.npz", content)}, "data": {"settings": json.dumps(settings)}}
        return api.post(f"/jobs/{search[0]}/predict", **form)

    X = covariances()["X"]
    content = npz(before=X[:2], after=X[:4])
    assert predict().json()["setting"] == "data.read.samples"
    assert predict(read={"samples": "after"}).json()["labels"] == ["left", "right"] * 2
    assert_refused(predict(shrinkage=0.5), 422, "data.shrinkage is the model's own")


def test_a_found_architecture_trains_on_other_data_and_is_deleted_whole(service, api, search):
    other = api.add_dataset(npz(**covariances(classes=("a", "b", "c"), size=8)))
    settings = PLAIN | {"train": {"epochs": 1}, "network": {"karcher_steps": 2}}
    job_id = api.submit(other, settings, kind="train", from_job=search[0])
    result, found = api.succeeded(job_id), api.read(f"/jobs/{search[0]}/architecture")
    assert (result["kind"], result["classes"]) == ("train", ["a", "b", "c"])
    assert result["architecture"]["cells"] == found["cells"]
    network = result["architecture"]["network"]
    assert (network["nodes"], network["karcher_steps"]) == (1, 2)

    assert api.delete(f"/datasets/{other}").status_code == 204
    assert api.get(f"/jobs/{job_id}/model").is_success
    assert job_folder(service, job_id).is_dir()
    assert api.delete(f"/jobs/{job_id}").status_code == 204
    assert not job_folder(service, job_id).exists()


def test_views_are_streamed_and_then_trained_on_other_signals(api):
    job_id = api.submit(api.add_dataset(npz(**rhythms())), QUICK_AUTO)
    streamed = [data for name, _, data in api.events(job_id) if name == "view_alphas"]
    assert len(streamed) == 25
    assert streamed == api.succeeded(job_id)["view_alphas"]
    assert streamed == api.read(f"/jobs/{job_id}/alphas")["view_alphas"]

    design = api.read(f"/jobs/{job_id}/architecture")
    other = api.add_dataset(npz(**rhythms(channels=5, frequencies=(8, 15, 27))))
    result = api.succeeded(api.submit(other, QUICK_AUTO, kind="train", architecture=design))
    assert result["returned"] == "trained views"
    assert [own["kind"] for own in result["views"]] == [own["kind"] for own in design["views"]]
    assert result["test"]["accuracy"] > 0.9


def test_a_search_with_nothing_but_the_data_is_complete_and_one_that_is_finished_is_not(api):
    dataset_id = api.add_dataset(npz(**rhythms()))
    whole = api.post("/jobs/search", json={"dataset_id": dataset_id}).json()["id"]
    cut = api.submit(dataset_id, {"race": {"networks": ["plain"]}, "train": {"epochs": 10_000}})
    assert api.post(f"/jobs/{cut}/finish").json()["is_finishing"]

    result = api.succeeded(whole)
    assert result["complete"] is api.job(whole)["summary"]["complete"] is True
    assert result["settings"]["budget_seconds"] is result["architecture"]["network"] is None
    assert result["architecture"]["views"]
    result = api.succeeded(cut)
    assert result["complete"] is api.job(cut)["summary"]["complete"] is False
    assert result["verdict"].startswith("The run is incomplete: a request to finish")


def test_a_failed_job_says_why_and_keeps_its_log(service, api, dataset_id):
    job = api.ended(api.submit(dataset_id, {"device": "cuda:99"}))
    assert (job["state"], job["attempt"]) == ("failed", 1)
    assert "cuda" in job["error"]
    assert "unexpected" not in job["error"]
    assert job["error"] in api.get(f"/jobs/{job['id']}/log").text


def test_a_cancelled_job_stops_and_keeps_its_records(service, api, dataset_id):
    job_id = api.submit(dataset_id, ENDLESS)
    api.searching(job_id)
    (trainer,) = service.trainers()
    assert api.post(f"/jobs/{job_id}/cancel").json()["state"] == "cancelled"
    wait_until(lambda: not alive([trainer]))
    assert api.job(job_id)["state"] == "cancelled"
    assert api.read(f"/jobs/{job_id}/alphas")["alphas"]
    assert api.get(f"/jobs/{job_id}/result").status_code == 409
