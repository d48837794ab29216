"""A job that would stop at a question is refused with it. No worker runs, so jobs stay queued."""

import json
import sqlite3
from contextlib import closing

import numpy as np
import pytest

from service.harness import api_alone, assert_refused, covariances, diagnosis, npz
from synthetic import subjects


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("questions")


@pytest.fixture(scope="module")
def api(home):
    with api_alone(home) as api:
        yield api


def asked(api, dataset_id, settings, kind="search", **more):
    response = api.post(
        f"/jobs/{kind}", json={"dataset_id": dataset_id, "settings": settings, **more}
    )
    assert_refused(response, 422)
    return response.json()["setting"], response.json()["choices"]


def test_a_column_of_people_is_asked_about_and_its_answer_makes_the_folds(api):
    dataset_id, named = api.add_dataset(npz(**diagnosis())), {"data": {"read": {"groups": "who"}}}
    question = "data.read.groups", ["who"]
    assert asked(api, dataset_id, {}) == question
    assert asked(api, dataset_id, {}, "train", architecture="spdnet") == question
    assert asked(api, dataset_id, {}, "study", protocol="cross-subject") == question
    assert api.read("/jobs", dataset_id=dataset_id)["total"] == 0

    api.submit(dataset_id, {"data": {"split": {"method": "stratified"}}})
    api.submit(dataset_id, {}, "study", methods=[{"name": "a", "settings": named}], seeds=1)
    study = api.submit(dataset_id, named, "study", protocol="cross-subject", folds=3)
    runs = api.read(f"/jobs/{study}/result")["runs"]
    assert {(run["fold"], run["subject"]) for run in runs} == {(0, None), (1, None), (2, None)}


def test_doses_are_asked_about_and_the_answer_decides_what_can_be_detected(api):
    dataset_id = api.add_dataset(npz(X=covariances(90)["X"], y=np.arange(90) % 15 * 5 + 10))
    assert asked(api, dataset_id, {}) == ("task", ["classification", "regression"])
    classes = [str(dose) for dose in range(10, 85, 5)]
    for wrong in ({"positive_class": 11}, {"specificity": 0.9}):
        settings = {"task": "classification"} | wrong
        assert asked(api, dataset_id, settings) == ("positive_class", classes)
    api.submit(dataset_id, {"task": "classification", "positive_class": 10, "specificity": 0.9})
    api.submit(dataset_id, {"task": "regression"})
    body = {"dataset_id": dataset_id, "settings": {"task": "regression", "positive_class": 10}}
    assert_refused(api.post("/jobs/search", json=body), 422, "need classes")


def test_the_positive_class_is_one_of_the_labels_that_the_job_reads(api):
    dataset_id = api.add_dataset(npz(**covariances(), mood=np.repeat(["up", "down"], 40)))
    moods = {"data": {"read": {"labels": "mood"}}}
    assert asked(api, dataset_id, {"positive_class": "up"})[1] == ["left", "right"]
    assert asked(api, dataset_id, moods | {"positive_class": "left"})[1] == ["down", "up"]
    api.submit(dataset_id, moods | {"positive_class": "up"})


def test_an_older_report_that_took_ages_for_classes_does_not_plan_the_study(api, home):
    ages = np.random.default_rng(0).integers(18, 80, 90)
    dataset_id = api.add_dataset(npz(X=covariances(90)["X"], y=ages))
    report = api.read(f"/datasets/{dataset_id}")["report"]
    older = report | {"task": "classification", "classes": dict.fromkeys(map(str, ages), 1)}
    del older["questions"], older["labels_by_person"], older["target"]
    with closing(sqlite3.connect(home / "spdnas.sqlite")) as connection, connection:
        update = "UPDATE datasets SET report = ? WHERE id = ?"
        connection.execute(update, (json.dumps(older), dataset_id))
    assert api.read(f"/datasets/{dataset_id}")["report"]["task"] == "classification"

    study = api.submit(dataset_id, {}, "study", methods="rivals", seeds=1)
    methods = [row["method"] for row in api.read(f"/jobs/{study}/result")["rows"]]
    assert methods == ["spdnas", "tangent space + ridge", "SPDNet", "SPDNetBN"]
    assert api.read(f"/datasets/{dataset_id}")["report"] == report


ABOVE_NYQUIST = {"learners": [{"name": "tangent_space"}], "signal": {"bands": [[8, 60]]}}


@pytest.mark.parametrize(
    ("data", "kind", "more", "words"),
    [
        ({"signal": {"bands": [[8, 60]]}}, "search", {}, "half the sampling rate, 50 Hz"),
        ({"signal": {"bands": [[8, 60]]}}, "study", {"protocol": "cross-subject"}, "half the"),
        ({}, "train", {"architecture": ABOVE_NYQUIST}, "half the sampling rate, 50 Hz"),
        ({}, "study", {"folds": 5}, "is 5, but the data has only 4"),
        ({"split": {"test_groups": ["eve"]}}, "train", {"architecture": "spdnet"}, "'ann'"),
    ],
)
def test_what_would_fail_as_a_run_is_refused(api, data, kind, more, words):
    body = {"dataset_id": api.add_dataset(npz(**subjects())), "settings": {"data": data}, **more}
    assert_refused(api.post(f"/jobs/{kind}", json=body), 422, words)
    assert api.read("/jobs", dataset_id=body["dataset_id"])["total"] == 0


@pytest.mark.parametrize("data", [{}, {"split": {"method": "stratified"}}])
def test_a_model_that_does_not_suit_the_matrices_is_refused(api, data):
    dataset_id, stem = api.add_dataset(), {"network": {"stem_sizes": [50, 40]}}
    for settings, words in (
        ({"race": {"networks": ["filters"]}}, "filters need signals"),
        ({"max_channels": 1}, "matrices need 2 rows"),
        ({"network": {"family": "euclidean"}}, "needs the paper preset"),
        ({"rival": "xdawn"}, "xdawn needs signals"),
        (stem | {"preset": "paper"}, "size 6 cannot be reduced to 50"),
    ):
        body = {"dataset_id": dataset_id, "settings": settings | {"data": data}}
        assert_refused(api.post("/jobs/search", json=body), 422, words)
    methods = [{"name": rival, "rival": rival} for rival in ("xdawn", "tangent_space")]
    api.submit(dataset_id, {"data": data}, "study", methods=methods, seeds=1)


@pytest.mark.parametrize(("labels", "words"), [({}, "no labels"), ({"y": ["a"] * 80}, "class")])
def test_data_without_two_labels_is_refused(api, labels, words):
    body = {"dataset_id": api.add_dataset(npz(X=covariances()["X"], **labels))}
    for kind in ("search", "study"):
        assert_refused(api.post(f"/jobs/{kind}", json=body), 422, words)


def test_a_regression_on_words_is_refused(api):
    body = {"dataset_id": api.add_dataset(), "settings": {"task": "regression"}}
    assert_refused(api.post("/jobs/search", json=body), 422, "regression")
