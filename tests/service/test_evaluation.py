"""Evaluations, regressions, recordings and reports, through the API."""

import json
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pyriemann.classification import MDM
from pyriemann.estimation import Covariances
from sklearn.model_selection import LeaveOneGroupOut, cross_val_score
from sklearn.pipeline import make_pipeline

from service.deployments import Deployment
from service.harness import assert_refused, kill_outright, npz, wait_until
from spdcore.spec import Evaluation
from spdnas_backend.response_bodies import Predictions
from synthetic import powers, subjects

BRIEF = {
    "race": {"folds": 2},
    "views": {"kinds": ["covariance"]},
    "baselines": "classical",
}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with closing(
        Deployment(tmp_path_factory.mktemp("evaluation"), SPDNAS_LEASE_SECONDS="5")
    ) as site:
        site.start_api()
        site.start_worker()
        yield site


def as_format_2(result):
    """With only the keys that a result of that release has, at the top and in its answers."""
    released = json.loads((Path(__file__).parents[1] / "formats/v2/result.json").read_text())
    answers = {key: result["predictions"][key] for key in released["predictions"]}
    return {key: result[key] for key in released} | {"format_version": 2, "predictions": answers}


def test_an_evaluation_on_two_workers_survives_the_loss_of_one(site):
    api, data, doomed = site.api, subjects(), site.start_worker()
    wait_until(lambda: api.read("/health")["workers"] == 2)
    settings = BRIEF | {"train": {"epochs": 2}}
    study = api.submit(api.add_dataset(npz(**data)), settings, "study", protocol="cross-subject")

    def holds_a_run():
        running, _ = site.store.jobs.page(limit=9, offset=0, state="running", study_id=study)
        return any(row.worker.endswith(f":{doomed.pid}") for row in running)

    wait_until(holds_a_run)
    kill_outright(doomed.pid)
    assert api.ended(study)["protocol"] == "cross-subject"

    evaluation = Evaluation.model_validate(api.read(f"/jobs/{study}/evaluation"))
    assert all(fold.run.complete for fold in evaluation.folds)
    assert [method.subjects for method in evaluation.methods] == [4] * 8
    pipeline = make_pipeline(Covariances(), MDM())
    expected = cross_val_score(
        pipeline, data["X"], data["y"], groups=data["groups"], cv=LeaveOneGroupOut()
    )
    ours = [row.accuracy for row in evaluation.rows if row.method == "minimum distance to mean"]
    np.testing.assert_allclose(ours, expected, atol=0.025)
    assert len(api.get(f"/jobs/{study}/evaluation?format=csv").text.splitlines()) == 33
    assert evaluation.verdict in api.get(f"/jobs/{study}/report").text

    rival = next(
        job for job in api.read("/jobs", study_id=study)["items"] if "CSP" in job["method"]
    )
    assert_refused(api.get(f"/jobs/{rival['id']}/model"), 409, "rival")
    assert_refused(api.get(f"/jobs/{rival['id']}/evaluation"), 409, "protocol")

    for path in site.home.glob("files/jobs/*/*/result.json"):
        path.write_text(json.dumps(as_format_2(json.loads(path.read_text()))))
    older = Evaluation.model_validate(api.read(f"/jobs/{study}/evaluation"))
    assert [row.score for row in older.rows] == [row.score for row in evaluation.rows]
    assert older.verdict in api.get(f"/jobs/{study}/report").text


def test_a_protocol_that_the_data_cannot_serve_is_refused(site):
    body = {"dataset_id": site.api.add_dataset(), "protocol": "cross-subject"}
    assert_refused(site.api.post("/jobs/study", json=body), 422, "two subjects")


def test_the_worker_reads_few_whole_numbers_as_a_target_in_a_regression(site):
    steps = np.arange(6000)
    target = (steps + 25) // 250 % 4
    signals = np.random.default_rng(0).normal(size=(6000, 4)) * (1 + target[:, None])
    frame = pd.DataFrame(signals).add_prefix("ch").assign(time=steps / 50, target=target)
    content, api = frame.to_csv(index=False).encode(), site.api
    dataset_id = api.add_dataset(content, "a.csv", {"epochs": {"window": 1}})
    result = api.succeeded(api.submit(dataset_id, BRIEF | {"task": "regression"}))
    # As classes, each run would be cut alone, and give 119 windows.
    assert sum(result["samples"].values()) == 120


def test_a_model_of_cut_epochs_answers_at_the_markers_that_a_request_names(site):
    api, data = site.api, subjects()
    api.succeeded(job_id := api.submit(api.add_dataset(npz(**data)), BRIEF))
    X, steps, route = data["X"][:6], np.arange(600), f"/jobs/{job_id}/predict"
    frame = pd.DataFrame(np.hstack(X).T).add_prefix("ch")
    log = frame.assign(time=steps / 100, marker=7 * (steps % 100 == 0)).to_csv(index=False)

    def predicted_at(marker):
        form = {"settings": json.dumps({"epochs": {"events": {marker: "go"}}})}
        return api.post(route, files={"file": ("log.csv", log.encode())}, data=form)

    expected = api.post(route, json={"X": X.tolist()}).json()["probabilities"]
    found = predicted_at("7").json()
    np.testing.assert_allclose(found["probabilities"], expected, atol=1e-6)
    assert found["times"] == list(range(6))
    assert_refused(predicted_at("8"), 422, "'8'", "'7' (6)")


def test_a_recording_is_asked_about_regressed_on_and_predicted_with_times(site):
    api, data = site.api, powers(120, tested=0, channels=4, steps=50)
    frame = pd.DataFrame(np.concatenate(data["X"], axis=1).T).add_prefix("ch")
    frame["time"], frame["target"] = np.arange(6000) / 50, data["y"].repeat(50)
    content = frame.to_csv(index=False).encode()
    marked = frame.drop(columns="target").assign(marker=(np.arange(6000) % 100 == 0) * 7)

    question = api.upload(marked.to_csv().encode(), "a.csv")
    assert_refused(question, 422, "'7' (60)")
    assert (question.json()["setting"], question.json()["choices"]) == ("data.epochs.events", ["7"])

    job_id = api.submit(api.add_dataset(content, "a.csv", {"epochs": {"window": 1}}), BRIEF)
    assert api.succeeded(job_id)["test"]["r2"] == api.job(job_id)["summary"]["test_r2"] > 0.6
    reply = api.post(f"/jobs/{job_id}/predict", files={"file": ("new.csv", content)})
    predictions = Predictions.model_validate_json(reply.content)
    assert predictions.times == list(range(120))
    assert np.corrcoef(predictions.values, data["y"])[0, 1] > 0.85
    assert all(
        low < value < high
        for value, (low, high) in zip(predictions.values, predictions.intervals, strict=True)
    )
