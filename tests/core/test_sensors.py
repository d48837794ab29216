"""`max_channels`: what it chooses, that the choice flatters nothing, and what the model takes."""

from dataclasses import replace

import numpy as np
import pytest

from spdcore import load
from spdcore.data import Dataset, on_channels, read_dataset
from spdcore.errors import DataError, SettingsError
from spdcore.estimator import SPDNetNASRegressor
from spdcore.evidence._methods import methods_of_run
from spdcore.experiments import fit_model, prepare_problem, run_search, run_train
from spdcore.learners import _channel_choice, fit_baseline
from spdcore.running import Monitor, _journal
from spdcore.spec import resolve_settings
from synthetic import QUICK, recording, same_tensors

NAMES = tuple("abcdefgh")


def planted(effect, samples=160, channels=8):
    """Noise at 32 Hz, in which channels 2 and 5 alone tell the classes apart."""
    rng, times = np.random.default_rng(0), np.arange(64) / 32
    y, X = np.arange(samples) % 2, rng.normal(size=(samples, channels, 64))
    signs = 2 * y[:, None] - 1
    if effect == "mean":
        X[:, [2, 5]] += 0.12 * signs[..., None]
    elif effect == "rhythm":
        phases = rng.uniform(0, 7, (samples, 2, 1))
        X[:, [2, 5]] += 0.8 * np.sin(2 * np.pi * (9 + signs[..., None]) * times + phases)
    elif effect == "evoked":
        X[:, [2, 5]] += 0.2 * signs[..., None] * np.sin(2 * np.pi * times)
    elif effect == "lag":
        leading, trailing = (np.roll(X[:, 2], steps, -1) for steps in (-1, 1))
        X[:, 5] = 0.8 * X[:, 5] + 0.6 * np.where(signs > 0, leading, trailing)
    else:
        X[:, 5] = 0.95 * X[:, 5] + 0.3 * signs * X[:, 2]
    split = np.where(np.arange(samples) < 0.75 * samples, "train", "test")
    return {"X": X, "y": y, "split": split, "sampling_rate": 32}


def problem_of(arrays, **settings):
    dataset, settings = Dataset.from_arrays(**arrays), resolve_settings(settings)
    return prepare_problem(dataset, None, settings, Monitor(), with_test=True)


def search(arrays, folder, checkpoint=None, **changes):
    settings = resolve_settings({"max_channels": 2, "rounds": 1} | changes)
    return run_search(Dataset.from_arrays(**arrays), settings, folder, checkpoint=checkpoint)


@pytest.mark.parametrize("effect", ["mean", "rhythm", "evoked", "lag", "correlation"])
def test_it_finds_the_channels_whatever_tells_the_classes_apart(effect):
    assert problem_of(planted(effect), max_channels=2).data.chosen_channels == ("2", "5")


def test_on_noise_the_validation_stays_at_chance():
    honest, flattered = [], []
    for seed in range(3):
        X = np.random.default_rng(seed).normal(size=(80, 24, 60))
        arrays = {"X": X @ X.mT, "y": np.arange(80) % 2}
        problem = problem_of(arrays, max_channels=6, race={"folds": 3})
        for scores, each in ((honest, problem), (flattered, replace(problem, data_by_fold=()))):
            scores.append(fit_baseline("tangent_space", each, lambda: None).validated.accuracy)
    # Over 180 held-out samples, chance has a standard deviation of 0.037.
    assert np.mean(honest) < 0.59 < np.mean(flattered)


@pytest.mark.parametrize("network", ["plain", "filters", "views"])
def test_every_model_is_validated_on_its_folds_channels(network):
    arrays, race = planted("mean", 80), {"trials": 1, "folds": 2, "networks": [network]}
    arrays["X"][:, 2] *= 1 + 3 * arrays["y"][:, None]
    views = {"kinds": ["covariance"]}
    whole = problem_of(arrays, race=race, views=views, baselines="classical", train={"epochs": 3})
    telling, noise = on_channels(whole.data, [(2, 5), (0, 1)])
    problem = replace(
        whole, data=telling, samples=whole.samples.as_in(telling), data_by_fold=(noise, noise)
    )
    rows = fit_model(problem, None, Monitor()).leaderboard
    assert {row.role for row in rows} >= {"baseline", "network"}
    assert max(row.validated.accuracy for row in rows) < 0.75


def test_a_choice_reads_neither_the_test_part_nor_its_folds_held_out_samples():
    X, y = np.random.default_rng(1).normal(size=(60, 6, 32)), np.arange(60) % 2

    def problem_and_choices():
        problem = problem_of({"X": X, "y": y}, max_channels=2, race={"folds": 2})
        return problem, [problem.of_part(part).data.chosen_channels for part in (0, 1, -1)]

    problem, before = problem_and_choices()
    unchosen = min({*"012345"} - {*before[0], *before[1]})
    held, tested = problem.samples.indices[problem.validation.folds[0].val], problem.data.test
    X[tested.indices, int(unchosen)] += 9 * y[tested.indices, None]
    assert problem_and_choices()[1] == before
    X[held, int(unchosen)] += 9 * y[held, None]
    after = problem_and_choices()[1]
    assert after[0] == before[0]
    assert unchosen in after[1]


@pytest.mark.parametrize("names", [(), NAMES], ids=["unnamed", "named"])
@pytest.mark.parametrize("picked", [(), (5, 0, 1, 2)], ids=["all", "picked"])
def test_the_model_takes_its_channels_or_all(names, picked, tmp_path):
    arrays, titles = planted("correlation", 80), names or tuple(map(str, range(8)))
    epochs = {"channels": [titles[place] for place in picked]}
    result = search(arrays | {"channel_names": names}, tmp_path, data={"epochs": epochs})
    places, model = [5, 2] if picked else [2, 5], load(tmp_path / "model.safetensors")
    assert result.chosen_channels == tuple(titles[place] for place in places)
    assert ", ".join(result.chosen_channels) in methods_of_run(result)
    X = arrays["X"][60:]
    expected = model.predict_proba(X[:, places])
    np.testing.assert_allclose(expected.max(1), result.predictions.confidence)
    X[:, 0] = np.nan
    wider = X[:, list(picked)] if picked and names else X
    # As many samples as the model has channels are not taken for those channels.
    np.testing.assert_allclose(model.predict_proba(wider[:2]), expected[:2])
    flat = X[:1, places] * (np.array(places) != 5)[:, None]
    with pytest.warns(UserWarning, match="flat|ridge") as caught:
        assert model.is_unknown(flat).all()
    assert any(f"channel '{titles[5]}' is flat" in str(note.message) for note in caught)
    if names:
        stream = model.stream(2, channel_names=[names[5], names[2]])
        np.testing.assert_allclose(stream.push(X[0, [5, 2]])[0].probabilities, expected[0])
    explanation = model.explain(X[:, places], arrays["y"][60:])
    assert {channel.name for channel in explanation.channels} == {*result.chosen_channels}
    assert model.explain(wider, arrays["y"][60:]) == explanation


def test_training_its_architecture_and_resuming_give_the_same_model(tmp_path, monkeypatch):
    arrays = planted("evoked", 60) | {"groups": np.arange(60) // 15}
    settings = {"data": {"recenter": True}, "baselines": "none", "max_channels": 3}
    monkeypatch.setattr(_journal.Journal, "checkpoint_is_due", True)
    found = search(arrays, tmp_path / "found", tmp_path / "state", **settings)
    plain = resolve_settings(settings | {"max_channels": None})
    trained = run_train(Dataset.from_arrays(**arrays), found.architecture, plain, tmp_path / "same")
    assert trained.chosen_channels == found.chosen_channels
    np.testing.assert_allclose(trained.predictions.confidence, found.predictions.confidence)
    monkeypatch.setattr(_channel_choice, "_survey", None)
    search(arrays, tmp_path / "resumed", tmp_path / "state", **settings)
    assert same_tensors(tmp_path / "found", tmp_path / "resumed")


def test_enough_channels_change_nothing(tmp_path):
    arrays = planted("mean", 40)
    assert search(arrays, tmp_path / "enough", max_channels=8).chosen_channels == ()
    search(arrays, tmp_path / "all", max_channels=None)
    assert same_tensors(tmp_path / "enough", tmp_path / "all")


@pytest.mark.parametrize("changes", [QUICK, {"rival": "tangent_space"}], ids=["paper", "rival"])
def test_rows_of_matrices_are_chosen_for_the_paper_preset_and_rivals(changes, tmp_path):
    arrays = planted("correlation", 80)
    arrays["X"] = arrays["X"] @ arrays["X"].mT
    assert search(arrays, tmp_path, **changes).chosen_channels == ("2", "5")
    with pytest.raises(SettingsError, match="2 rows or more"):
        search(arrays, tmp_path, **changes, max_channels=1)


def test_a_regressor_keeps_one_channel_and_no_dead_one():
    rng = np.random.default_rng(0)
    y, X = rng.normal(size=100), rng.normal(size=(100, 4, 40))
    X[:, 0], X[:, 2] = 3, X[:, 2] * np.exp(0.5 * y)[:, None]
    X[7, 2] = 0
    settings = {"max_channels": 1, "rounds": 1}
    with pytest.warns(match="incomplete"):
        fitted = SPDNetNASRegressor(random_state=0, settings=settings).fit(X[:70], y[:70])
    assert fitted.score(X[70:, [2]], y[70:]) == fitted.score(X[70:], y[70:]) > 0.7
    assert any("sample 7, which is all zero" in notice for notice in fitted.notices_)
    assert "0" not in problem_of({"X": X, "y": y}, max_channels=3).data.chosen_channels
    with pytest.raises(DataError, match="1 channel"):
        fitted.predict(X[70:, :3])


def test_a_recording_needs_only_the_chosen_channel(tmp_path):
    epochs = {"channels": ["Cz", "C3", "C4"], "window": 2}
    settings = resolve_settings({"max_channels": 1, "rounds": 1, "data": {"epochs": epochs}})
    whole, few = tmp_path / "whole_raw.fif", tmp_path / "few_raw.fif"
    recording(0).save(whole, verbose="error")
    recording(0).pick(["C3"]).save(few, verbose="error")
    assert run_search(read_dataset(whole, settings.data), settings, tmp_path).chosen_channels == (
        "C3",
    )
    model = load(tmp_path / "model.safetensors")
    np.testing.assert_array_equal(*(model.predict_file(x).probabilities for x in (whole, few)))
