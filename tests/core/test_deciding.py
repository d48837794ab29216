"""Unknown input, steady answers, and classes that adapting adds."""

import csv
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from typer.testing import CliRunner

from spdcore import SPDNetNASClassifier, SPDNetNASRegressor, load
from spdcore.cli import app
from spdcore.data import Dataset, read_dataset
from spdcore.errors import DataError, LimitError, SettingsError
from spdcore.evidence import html_report
from spdcore.experiments import label_changes, run_train
from spdcore.models import Steadier
from spdcore.spec import Architecture, ChosenLearner, Result, resolve_settings
from synthetic import covariances

BRIEF = {
    "race": {"folds": 3, "networks": []},
    "views": {"kinds": ["covariance", "delays"]},
    "baselines": "none",
    "data": {"signal": {"sampling_rate": 100}},
}
NAMES = np.array(["a", "b", "c", "d"])
LINEAR = Architecture(learners=[ChosenLearner(name="tangent_space")])
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def wearers(numbers, each, classes=3):
    """Coloured signals with one loud channel for each class, and their classes and wearers."""
    rng, y = np.random.default_rng(list(numbers)), np.arange(each * len(numbers)) % classes
    X = lfilter([1], [1, -0.5], rng.normal(size=(len(y), 4, 50)))
    X[np.arange(len(y)), y] *= 3
    X *= np.exp(rng.normal(0, 0.1, (len(numbers), 4, 1))).repeat(each, 0)
    return X, y, np.repeat(numbers, each)


NEW, TRUTH, _ = wearers(range(20, 40), 12)
WITH_D, TRUTH_WITH_D, _ = wearers([50], 120, classes=4)


@pytest.fixture(scope="module")
def model():
    X, y, groups = wearers(range(9), 45)
    return SPDNetNASClassifier(random_state=0, settings=BRIEF).fit(X, NAMES[y], groups).model_


def test_faults_are_unknown_and_new_wearers_mostly_are_not(model, tmp_path):
    model.save(tmp_path / "model")
    loaded, noise = load(tmp_path / "model"), np.random.default_rng(0).normal(size=NEW.shape)
    np.testing.assert_array_equal(loaded.is_unknown(NEW), model.is_unknown(NEW))
    assert 0.005 < loaded.is_unknown(NEW).mean() < 0.12
    faults = {
        "matched noise": noise * NEW.std(-1, keepdims=True),
        "noise of any loudness": noise * np.geomspace(1e-3, 1e3, len(NEW))[:, None, None],
        "a dead sensor": NEW * np.array([1, 1, 1, 0])[:, None],
        "other units": NEW * 1000,
        "a new class": WITH_D[TRUTH_WITH_D == 3],
    }
    assert [name for name, X in faults.items() if loaded.is_unknown(X).mean() < 0.9] == []


def test_the_mark_changes_no_answer_and_is_the_same_everywhere(model):
    X = np.concatenate([NEW[:20], 100 * NEW[:4]])
    expected, unmarked = model.is_unknown(X).tolist(), model.amended(mark=None)
    found = model.predict_dataset(Dataset.from_arrays(X))
    np.testing.assert_array_equal(found.probabilities, unmarked.predict_proba(X))
    streamed = [answer.unknown for answer in model.stream(0.5).push(np.hstack(X))]
    assert found.unknown == streamed == expected
    people = Dataset.from_arrays(X, groups=np.arange(24) // 20)
    assert model.predict_dataset(people, per_person=True).unknown == [False, True]


def test_a_regression_tells_noise():
    X, y, groups = wearers(range(6), 30)
    model = SPDNetNASRegressor(random_state=0, settings=BRIEF).fit(X, y + 0.1, groups).model_
    assert model.is_unknown(NEW).mean() < 0.15
    assert model.is_unknown(np.random.default_rng(0).permuted(NEW, axis=-1)).mean() > 0.9


def test_the_papers_network_tells_other_matrices_and_learns_them(tmp_path):
    data, settings = covariances(300), {"search": {"epochs": 1}, "train": {"epochs": 1}}
    X, y = data["X"], data["y"]
    estimator = SPDNetNASClassifier("paper", random_state=0, settings=settings)
    estimator.fit(X[:200], y[:200]).save(tmp_path / "model")
    model, other = load(tmp_path / "model"), covariances(seed=1)
    assert model.is_unknown(X[200:]).mean() < 0.15
    assert model.is_unknown(other["X"]).all()
    assert model.is_unknown(X[200:] / 1000).all()
    assert model.adapt(other["X"][:40]).is_unknown(other["X"][40:]).mean() < 0.3


def test_a_model_of_an_earlier_release_cannot_tell():
    old, X = (
        load(min(Path(__file__).parents[1].glob("formats/v2/*.safetensors"))),
        np.random.default_rng(0).normal(size=(2, 4, 80)),
    )
    with pytest.raises(SettingsError, match="no mark for unknown input"):
        old.is_unknown(X)
    assert old.predict_dataset(Dataset.from_arrays(X)).unknown is None
    assert old.stream(0.8, sampling_rate=100).push(X[0])[0].unknown is None


def test_adapting_to_a_faint_sensor_makes_that_known_until_it_adapts_again(model, tmp_path):
    X = NEW * np.array([1, 1, 1, 0.01])[:, None]
    model.adapt(X[:30]).save(tmp_path / "model")
    adapted = load(tmp_path / "model")
    assert adapted.is_unknown(X[30:]).mean() < 0.25
    assert adapted.is_unknown(np.random.default_rng(0).normal(size=X.shape)).mean() > 0.9
    restored = adapted.mark.scorer.as_before().state_dict()
    np.testing.assert_equal(
        {name: x.numpy() for name, x in restored.items()},
        {name: x.numpy() for name, x in model.mark.scorer.state_dict().items()},
    )
    assert adapted.adapt(NEW[:30]).is_unknown(X[30:]).mean() > 0.9


@pytest.mark.parametrize("fault", ["noise", "faint", "units"])
def test_a_few_faulty_samples_do_not_loosen_the_mark(fault, model):
    faulty = {
        "noise": np.random.default_rng(0).permuted(NEW, axis=-1),
        "faint": NEW * np.array([1, 1, 1, 0.01])[:, None],
        "units": 30 * NEW,
    }[fault]
    adapted = model.adapt(np.r_[faulty[:3], NEW[3:35]])
    assert adapted.is_unknown(faulty[35:]).mean() > 0.9
    assert adapted.is_unknown(NEW[35:]).mean() < 0.12


def test_an_added_class_is_saved_streamed_explained_and_outlives_adapting(model, tmp_path):
    X, names = WITH_D, NAMES[TRUTH_WITH_D]
    adapted = model.adapt(X[:20], names[:20])
    assert "Added the class 'd', from 5 samples." in adapted.adaptation.notices
    again = adapted.adapt(X[20:32], names[20:32]).adapt(X[20:23], names[20:23])
    for mine in (adapted, adapted.adapt(X[20:40]), again):
        mine.save(tmp_path / "mine")
        loaded = load(tmp_path / "mine")
        np.testing.assert_allclose(loaded.predict_proba(X), mine.predict_proba(X), atol=1e-9)
        assert loaded.classes == tuple(NAMES)
        assert np.mean(loaded.predict(X[40:]) == names[40:]) > 0.95
        assert loaded.is_unknown(X[43::4]).mean() < 0.3
    assert [answer.label for answer in loaded.stream(0.5).push(np.hstack(X[40:44]))] == [*NAMES]
    assert loaded.explain(X[60:], names[60:]).above_chance
    assert model.classes == ("a", "b", "c")


def test_a_class_that_is_added_from_a_recording_brings_its_marker(tmp_path):
    X, y, _ = wearers([0], 80, classes=4)
    markers = np.where(np.arange(50) == 0, y[:, None] + 1, 0).ravel()
    frame = pd.DataFrame(np.hstack(X).T, columns=["ax", "ay", "az", "mic"]).assign(marker=markers)
    frame.assign(time=frame.index / 100).to_csv(log := tmp_path / "log.csv", index=False)
    known = {"events": {"1": "a", "2": "b"}, "stop": 0.49}
    settings = resolve_settings({"baselines": "none", "data": {"epochs": known}})
    run_train(read_dataset(log, settings.data), LINEAR, settings, tmp_path)
    events = '--set=data.epochs.events={"1":"a","2":"b","4":"d"}'
    command = ["adapt", str(tmp_path), str(log), "--out", str(tmp_path / "mine"), events]
    assert CliRunner().invoke(app, command).exit_code == 0
    assert load(tmp_path / "mine").predict_file(log).labels == list(NAMES[y[y != 2]])


def test_a_stream_refuses_what_it_would_misread_and_goes_on(model):
    stream, window = model.stream(0.5), NEW[0]
    with pytest.raises(DataError, match="has 50 channels, but the model takes 4"):
        stream.push(window.T)
    assert stream.push(window[:, :10]) == []
    for chunk, cause in ((1j * window[:, :5], "complex"), ([[1, 2], [1], [1], [1]], "in length")):
        with pytest.raises(DataError, match=cause):
            stream.push(chunk)
    (answer,) = stream.push(window[:, 10:])
    np.testing.assert_allclose(answer.probabilities, model.predict_proba(NEW[:2])[0], atol=1e-12)
    with pytest.raises(DataError, match="has 4 channels, but the names are for 5"):
        model.stream(channel_names=["time", *NAMES]).push(window)
    with pytest.raises(SettingsError, match=r"is 0\.01, but the model needs 0\.02"):
        model.stream(window_seconds=0.01)
    with pytest.raises(LimitError, match="a window would have"):
        model.stream(window_seconds=1e9).push(window)


def test_a_slip_in_a_label_does_not_become_a_class(model):
    def adapted(*names, rows=slice(12)):
        return model.adapt(NEW[rows], np.array(names)[TRUTH[rows]])

    with pytest.raises(DataError, match="'C' looks like another spelling of 'c'"):
        adapted("a", "b", "C")
    with pytest.raises(DataError, match="no class 'cc', and takes those samples for 'c'"):
        adapted("a", "b", "cc")
    few = adapted("a", "b", "cc", rows=slice(6))
    assert few.classes == model.classes
    assert "It takes 3 samples to add a class." in few.adaptation.notices


def test_a_steady_label_ignores_a_blip_and_a_tie_and_follows_a_change():
    first = np.array([0.9] * 5 + [0.05] + [0.9] * 5 + [0.45, 0.55] * 5 + [0.05] * 5 + [0.9])
    answers, elapsed = np.c_[first, 1 - first], np.r_[np.nan, np.full(25, 0.1), np.nan]
    means, labels = Steadier(0.5).through(answers, answers.argmax(1), elapsed)
    assert labels.tolist() == [0] * 23 + [1] * 3 + [0]
    expected = pd.Series(first[:-1]).ewm(alpha=1 - np.exp(-0.4), adjust=False).mean()
    np.testing.assert_allclose(means[:, 0], [*expected, 0.9])


def test_changes_are_counted_within_stretches():
    truth, labels = np.array([[0, 0, 1, 1, 1, 1, 2, 2, 0], [0, 1, 0, 0, 1, 0, 0, 0, 1]])
    found = label_changes(truth, labels, np.r_[np.nan, np.full(7, 0.5), np.nan], window=1)
    assert (found.changes, found.false_changes, found.missed, found.median_delay) == (4, 3, 1, 2)


def write_log(path, steps=6000, seed=0):
    labels = np.where(np.arange(steps) // 300 % 2, "run", "walk")
    signal = np.random.default_rng(seed).normal(size=(3, steps)).round(4)
    signal[0, labels == "run"] *= 1.4
    frame = pd.DataFrame(signal.T, columns=["ax", "ay", "az"])
    frame.assign(time=np.arange(steps) / 100, label=labels).to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder, epochs = tmp_path_factory.mktemp("run"), {"window": 0.25}
    data = {"epochs": epochs, "split": {"method": "chronological"}}
    settings = resolve_settings({"baselines": "none", "data": data})
    dataset = read_dataset(write_log(folder / "log.csv", 12_000), settings.data)
    run_train(dataset, LINEAR, settings, folder)
    return folder


def test_a_result_on_continuous_data_counts_changes_of_label(run):
    result = Result.model_validate_json((run / "result.json").read_bytes())
    found = result.continuity
    assert found.plain.accuracy == pytest.approx(result.test.accuracy)
    assert found.plain.changes > found.steady.changes > 0 < found.true_changes
    assert "Changes of label" in html_report(result)


def test_the_changes_of_label_follow_a_threshold(run, tmp_path):
    data = {"epochs": {"window": 0.25}, "split": {"method": "chronological"}}
    strict = {"specificity": 0.99, "positive_class": "run"}
    settings = resolve_settings({"baselines": "none", "data": data, **strict})
    dataset = read_dataset(run / "log.csv", settings.data)
    result = run_train(dataset, LINEAR, settings, tmp_path)
    rows = list(result.predictions.indices)
    labels = load(tmp_path / "model.safetensors").predict(dataset.X[rows])
    assert result.continuity.plain.accuracy == pytest.approx(np.mean(labels == dataset.y[rows]))


def test_a_recording_is_steadied_as_a_stream_is_and_starts_afresh_after_a_gap(run, tmp_path):
    model, frame = (
        load(run / "model.safetensors"),
        pd.read_csv(write_log(tmp_path / "log.csv", 1500, 1)),
    )
    frame.loc[510:540, "ax"] = np.nan
    frame.loc[1000:, "time"] += 60
    frame.to_csv(path := tmp_path / "log.csv", index=False)
    found, signal = (
        model.predict_file(path, steady_seconds=1),
        frame[["ax", "ay", "az"]].to_numpy().T,
    )
    parts = np.split(signal, [1000], axis=1)
    answers = [one for part in parts for one in model.stream(0.25, steady_seconds=1).push(part)]
    assert found.labels == [answer.label for answer in answers] != model.predict_file(path).labels
    np.testing.assert_allclose(
        found.probabilities, [one.probabilities for one in answers], atol=1e-6
    )
    assert found.unknown == [answer.unknown for answer in answers]


def test_a_recording_without_names_gives_its_channels_by_position(run, tmp_path):
    model, log = load(run / "model.safetensors"), write_log(tmp_path / "log.csv", 500, 1)
    np.savez(tmp_path / "log.npz", X=pd.read_csv(log)[["ax", "ay", "az"]].T, sampling_rate=100)
    found = [model.predict_file(path).probabilities for path in (log, tmp_path / "log.npz")]
    np.testing.assert_allclose(*found, atol=1e-6)


def test_a_model_of_cut_samples_slides_over_a_log_and_adapts_to_it(model, tmp_path):
    rows = np.argsort(TRUTH[:36], stable=True)
    signal, log = np.hstack(NEW[rows]), tmp_path / "log.csv"
    frame = pd.DataFrame(signal.T, columns=[*"wxyz"]).assign(label=NAMES[TRUTH[rows]].repeat(50))
    frame.assign(time=frame.index / 100).to_csv(log, index=False)
    dataset = model.read(log, {"epochs": {"window": 0.5, "hop": 0.2}})
    found = model.predict_dataset(dataset, steady_seconds=1)
    answers = model.stream(0.2, steady_seconds=1).push(signal)
    assert found.labels == [answer.label for answer in answers]
    np.testing.assert_allclose(found.probabilities, [a.probabilities for a in answers], atol=1e-5)
    assert model.adapt(dataset).adaptation.classes == model.classes


def test_what_cannot_be_steadied_says_why(model, run):
    with pytest.raises(DataError, match="have no times"):
        model.predict_dataset(Dataset.from_arrays(NEW), steady_seconds=1)
    with pytest.raises(SettingsError, match="a person has one answer"):
        load(run / "model.safetensors").predict_file(
            run / "log.csv", per_person=True, steady_seconds=1
        )
    for seconds in (0, -1, np.nan, np.inf):
        with pytest.raises(SettingsError, match="above 0 seconds"):
            model.stream(1, steady_seconds=seconds)


def test_the_command_adds_its_column_only_when_asked(run, tmp_path):
    path = write_log(tmp_path / "log.csv", 1000, 1)

    def table(*flags):
        printed = CliRunner().invoke(app, ["predict", str(run), str(path), *flags]).stdout
        return list(csv.reader(printed.splitlines()))

    header, *rows = table("--steady=1", "--unknown", "--warnings")
    assert header == [*table()[0], "unknown", "warning"]
    expected = load(run / "model.safetensors").predict_file(path, steady_seconds=1)
    assert [(row[0], row[-2] == "1") for row in rows] == [
        *zip(expected.labels, expected.unknown, strict=True)
    ]
