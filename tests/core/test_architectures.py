"""architecture.json is the returned model: all of it, and nothing else."""

import json

import numpy as np
import pytest

from spdcore import load
from spdcore.data import Dataset
from spdcore.errors import NumericalError, SettingsError
from spdcore.evidence import html_report
from spdcore.experiments import run_search, run_train
from spdcore.learners.networks._training import Training
from spdcore.models import DerivedNetwork
from spdcore.spec import (
    Architecture,
    load_architecture,
    parts_of,
    published_architecture,
    resolve_settings,
)
from synthetic import covariances, crossed_classes, powers, rhythms, same_tensors, subjects

SHORT = {"search": {"epochs": 1}, "train": {"epochs": 6}}
FED = {"views": {"kinds": ["covariance"]}, "train": {"epochs": 12}, "baselines": "none"}


def crossed_rhythms(samples=240):
    """Four classes. A linear model sees only their rhythms, and a plain network only the rest."""
    arrays, rng = rhythms(samples, channels=4, steps=100), np.random.default_rng(1)
    crossed = np.arange(samples) // 2 % 2
    angles = np.pi / 4 * (crossed + 2 * rng.integers(2, size=samples))
    axes = np.stack([np.cos(angles), np.sin(angles)], 1)[..., None]
    arrays["X"][:, :2] = (np.eye(2) + 6 * axes @ axes.mT) @ rng.normal(size=(samples, 2, 100))
    return arrays | {"y": arrays["y"] + 2 * crossed}


def returned_networks(architecture):
    return [part for part, share in parts_of(architecture) if part.network and share]


# The data, the settings of the search, and what makes its architecture the case in question.
CASES = {
    "views": (
        subjects(each=30),
        {},
        lambda found: len(found.learners) > 1 and len(found.views) > 1,
    ),
    "first look": (
        rhythms(samples=1800, steps=64),
        {"rounds": 1},
        lambda found: found.samples == 1000,
    ),
    "regression": (powers(160, 40), {}, lambda found: found.views),
    "recentred": (
        subjects(),
        {"data": {"recenter": True}, "views": {"kinds": ["covariance", "prototypes", "bands"]}},
        lambda found: found.views,
    ),
    "baseline": (
        covariances(),
        {"race": {"networks": [], "tune_data": False, "ensemble_size": 1}},
        lambda found: not found.learner.reads_views,
    ),
    "network": (
        crossed_classes(),
        SHORT | {"race": {"trials": 2, "tune_data": False, "ensemble_size": 1}},
        lambda found: found.network_share == 1,
    ),
    "ensemble": (
        crossed_rhythms(),
        {
            "views": {"kinds": ["peaks"], "learners": ["linear_ridge"]},
            "race": {"trials": 2, "networks": ["plain"], "cells": "random"},
            "train": {"epochs": 12},
            "baselines": "none",
        },
        lambda found: found.learners and returned_networks(found),
    ),
    "filters": (
        rhythms(strength=0.8),
        FED | {"race": {"trials": 1, "networks": ["filters"]}},
        lambda found: found.filters and found.network_share,
    ),
    "stems": (
        crossed_classes(),
        FED
        | {
            "race": {"trials": 2, "networks": ["views"]},
            "views": {"kinds": ["matrices"], "learners": ["linear_ridge"]},
        },
        lambda found: found.stems and found.network_share,
    ),
}


def settings_of(overrides):
    common = {"baselines": "classical"}
    return resolve_settings(common | overrides | {"race": {"folds": 2} | overrides.get("race", {})})


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    """The folder and the result of a case's search, which runs once."""
    done = {}

    def search(case):
        if case not in done:
            (arrays, overrides, is_the_case), out = CASES[case], tmp_path_factory.mktemp("search")
            result = run_search(Dataset.from_arrays(**arrays), settings_of(overrides), out)
            assert is_the_case(result.architecture), result.architecture
            done[case] = out, result
        return done[case]

    return search


def train(case, architecture, out, **overrides):
    """Of the search's settings it has only those that say what the data and its folds are."""
    arrays, searched_with, _ = CASES[case]
    settings = settings_of({"data": searched_with.get("data", {})} | overrides)
    return run_train(Dataset.from_arrays(**arrays), architecture, settings, out)


@pytest.mark.filterwarnings("ignore:Recentred")
@pytest.mark.parametrize("case", CASES)
def test_training_the_file_on_the_same_data_gives_the_same_answers(case, searched, tmp_path):
    (out, result), arrays = searched(case), CASES[case][0]
    again = train(case, load_architecture(out / "architecture.json"), tmp_path)
    models = [load(folder / "model.safetensors") for folder in (out, tmp_path)]
    first, second = (
        (model.predict_proba if result.classes else model.predict)(
            arrays["X"], arrays.get("groups")
        )
        for model in models
    )
    np.testing.assert_allclose(second, first, atol=1e-4)
    assert (again.complete, again.parameters) == (True, result.parameters)
    assert again.architecture.samples == result.architecture.samples
    shares = [[share for _, share in parts_of(run.architecture)] for run in (result, again)]
    assert shares[1] == pytest.approx(shares[0])
    assert sum(shares[0]) == pytest.approx(1)


def test_a_network_that_never_ran_is_described_nowhere(searched):
    out, result = searched("views")
    stored = json.loads((out / "architecture.json").read_bytes())
    assert (stored["network"], stored["cells"], stored["recipe"]) == (None, {}, None)
    assert (result.best_network, result.trials, result.history) == (None, (), ())
    assert result.settings.network.fixed() == result.settings.train.fixed() == {}
    report = html_report(result).replace("SPD manifold networks", "")  # the paper's title
    assert not any(word in report for word in ("network", "supernet", "random cell", "SPDNetBN"))
    with pytest.raises(SettingsError, match=r"has no network.*race\.networks"):
        DerivedNetwork(load_architecture(out / "architecture.json"), 4, 2)


def test_nor_is_one_whose_race_was_abandoned(tmp_path):
    dataset = Dataset.from_arrays(**covariances())
    result = run_search(dataset, settings_of({}), tmp_path, should_finish=lambda: True)
    assert result.rounds[-1].name == "networks"
    assert (result.architecture.network, result.settings.network.fixed()) == (None, {})


def test_a_network_that_lost_stays_in_the_file_without_a_share(tmp_path):
    dataset, race = Dataset.from_arrays(**covariances()), {"trials": 1, "ensemble_size": 1}
    result = run_search(dataset, settings_of({"train": {"epochs": 1}, "race": race}), tmp_path)
    architecture = load_architecture(tmp_path / "architecture.json")
    assert result.returned != result.best_network == "searched network"
    assert architecture.network_share == 0
    assert DerivedNetwork(architecture, 6, 3).head.classes == 3

    again = run_train(dataset, architecture, settings_of({}), tmp_path / "again")
    assert again.returned != again.best_network == "trained network"
    without = run_train(dataset, architecture, settings_of({"race": {"networks": []}}), tmp_path)
    assert (without.best_network, without.history, without.architecture.network) == (None, (), None)
    assert same_tensors(tmp_path, tmp_path / "again")


def test_an_ensemble_is_listed_and_beats_its_parts(searched):
    result = searched("ensemble")[1]
    losses = {row.name: row.val_loss for row in result.leaderboard}
    assert result.returned == "ensemble"
    assert losses["ensemble"] < min(losses["searched views"], losses["searched network"])


def test_train_leaves_out_an_ensembles_networks_when_told_to(searched, tmp_path):
    result = train(
        "ensemble", searched("ensemble")[1].architecture, tmp_path, race={"networks": []}
    )
    assert (result.returned, result.history) == ("trained views", ())
    assert sum(learner.share for learner in result.architecture.learners) == pytest.approx(1)
    assert any("race.networks is empty" in notice for notice in result.notices)
    with pytest.raises(SettingsError, match=r"race\.networks"):
        train("ensemble", published_architecture("spdnet"), tmp_path, race={"networks": []})


def test_train_goes_on_without_a_network_that_diverges(searched, tmp_path, monkeypatch):
    def diverge(*arguments, **options):
        raise NumericalError("diverged")

    architecture = searched("ensemble")[1].architecture
    monkeypatch.setattr(Training, "run", diverge)
    result = train("ensemble", architecture, tmp_path, baselines="all")
    assert (result.returned, result.architecture.network) == ("trained views", None)
    assert any("diverged" in notice for notice in result.notices)
    with pytest.raises(NumericalError, match="Lower the learning rate"):
        train("ensemble", published_architecture("spdnet"), tmp_path, baselines="none")


def test_a_number_of_trials_takes_no_coefficient_from_train(tmp_path):
    dataset = Dataset.from_arrays(**covariances(samples=640, size=4))
    view = {"name": "the matrices", "kind": "matrices", "weight": 1}
    given = Architecture(views=[view], learner={"name": "rbf_ridge"})
    plain = run_train(dataset, given, settings_of({}), tmp_path / "plain")
    result = run_train(dataset, given, settings_of({"race": {"trials": 3}}), tmp_path)
    assert result.parameters == plain.parameters > 480 * (10 + 3)
    assert same_tensors(tmp_path, tmp_path / "plain")


def test_edited_weights_of_views_and_the_ensemble_size_are_obeyed(tmp_path):
    dataset = Dataset.from_arrays(**rhythms())
    views = [
        {"name": "", "kind": "covariance", "weight": 0.0},
        {"name": "", "kind": "delays", "weight": 0.4},
    ]
    learners = [{"name": "rbf_ridge", "share": 0.25}, {"name": "linear_ridge", "share": 0.75}]
    settings = resolve_settings({"race": {"ensemble_size": 1}, "baselines": "none"})
    result = run_train(dataset, Architecture(views=views, learners=learners), settings, tmp_path)
    assert [(view.kind, view.weight) for view in result.architecture.views] == [("delays", 1)]
    assert [learner.name for learner in result.architecture.learners] == ["linear_ridge"]
    assert "race.ensemble_size leaves out 1 part." in result.notices


def test_a_regression_trains_its_ridge_where_logistic_was_asked_for(tmp_path):
    dataset = Dataset.from_arrays(**powers(120, 40))
    wanted = {"learners": ["linear_logistic", "rbf_logistic"], "kinds": ["covariance"]}
    settings = resolve_settings({"views": wanted, "baselines": "none"})
    searched = run_search(dataset, settings, tmp_path)
    trained = run_train(dataset, searched.architecture, settings, tmp_path)
    assert trained.architecture.learners == searched.architecture.learners
    assert "rbf_ridge" in {candidate.learner for candidate in searched.candidates}


def test_views_that_do_not_suit_the_data_are_named_in_the_refusal(tmp_path):
    view = {"name": "some delays", "kind": "delays", "weight": 1}
    design = Architecture(views=[view], learners=[{"name": "rbf_ridge"}])
    with pytest.raises(SettingsError, match="do not suit this data or its settings: some delays"):
        run_train(Dataset.from_arrays(**covariances()), design, resolve_settings({}), tmp_path)
