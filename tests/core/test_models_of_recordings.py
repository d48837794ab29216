"""A model reads new recordings, arrays and streams as its training data was read."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from spdcore import load
from spdcore.cli import app
from spdcore.data import Dataset, read_dataset
from spdcore.errors import DataError, SettingsError
from spdcore.experiments import run_study, run_train
from spdcore.spec import Architecture, ChosenLearner, Study, resolve_settings

NAMES, RATE, STEPS = ["ax", "ay", "az"], 100, np.arange(6000)
# The stretches begin off the grid on which windows slide in a prediction.
LABELS = np.where(STEPS < 30, "", np.where((STEPS - 30) // 300 % 2, "run", "walk"))
SIGNALS = np.random.default_rng(0).normal(size=(3, len(STEPS))).round(4)
SIGNALS[0, LABELS == "run"] *= 2
LINEAR = Architecture(learners=[ChosenLearner(name="tangent_space", shrinkage=0.01)])


def log(path, **columns):
    frame = pd.DataFrame(SIGNALS.T, columns=NAMES)
    frame.insert(0, "time", STEPS / RATE)
    frame.assign(**columns).to_csv(path, index=False)
    return path


def trained(data, out, **epochs):
    settings = resolve_settings({"baselines": "none", "data": {"epochs": epochs}})
    dataset = data if isinstance(data, Dataset) else read_dataset(data, settings.data)
    run_train(dataset, LINEAR, settings, out)
    return load(out / "model.safetensors")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("logs")
    trained(log(folder / "log.csv", label=LABELS), folder, window=1)
    return folder


@pytest.fixture(scope="module")
def model(folder):
    return load(folder / "model.safetensors")


def spdnas(*arguments, lines=None):
    return CliRunner().invoke(app, list(map(str, arguments)), input=lines)


def test_adapting_cuts_as_training_did_unless_the_labels_are_changed(model, folder):
    dataset = model.read(folder / "log.csv")
    assert list(dataset.y[:7]) == ["", "walk", "walk", "", "run", "run", ""]
    assert model.adapt(dataset).adaptation.labelled == 59
    assert model.adapt(replace(dataset, y=None)).adaptation.labelled == 0
    mine = np.array(["walk", "run"] * 5 + [""] * 50)
    assert model.adapt(replace(dataset, y=mine)).adaptation.labelled == 10


def test_a_run_is_explained_on_its_test_part(folder):
    tested = json.loads((folder / "result.json").read_text())["test"]["samples"]
    assert spdnas("explain", folder, folder / "log.csv").exit_code == 0
    assert json.loads((folder / "explanation.json").read_text())["samples"] == tested


@pytest.mark.parametrize("resample", [None, 23, 64, 250])
@pytest.mark.parametrize("steps", [100, 75])
def test_a_file_its_windows_and_a_stream_agree(steps, resample, folder, tmp_path):
    model = trained(folder / "log.csv", tmp_path, window=steps / RATE, resample=resample)
    arrays = model.predict_proba(SIGNALS.reshape(3, -1, steps).swapaxes(0, 1))
    answers = model.stream(steps / RATE).push(SIGNALS)
    assert answers[-1].time == 60
    np.testing.assert_allclose([answer.probabilities for answer in answers], arrays, atol=1e-9)
    found = model.predict_file(folder / "log.csv").probabilities
    np.testing.assert_allclose(found, arrays, atol=1e-9)


@pytest.mark.parametrize("resample", [None, 23, 64, 250])
def test_a_file_its_epochs_and_a_stream_agree(resample, tmp_path):
    onsets = np.arange(30, 5800, 150)
    marker = np.where(np.isin(STEPS, onsets), 1 + (LABELS == "run"), 0)
    path, events = log(tmp_path / "log.csv", marker=marker), {"1": "walk", "2": "run"}
    model = trained(path, tmp_path, events=events, start=0.13, stop=1, resample=resample)
    arrays = model.predict_proba(np.array([SIGNALS[:, k + 13 : k + 101] for k in onsets]))
    np.testing.assert_allclose(model.predict_file(path).probabilities, arrays, atol=1e-9)
    answers = model.stream(1.5).push(SIGNALS[:, 43 : onsets[-1] + 101])
    np.testing.assert_allclose([answer.probabilities for answer in answers], arrays, atol=1e-9)


def test_a_file_its_windows_and_a_stream_bridge_drop_outs_alike(model, tmp_path):
    signals = SIGNALS.copy()
    signals[0, 25::50] = signals[1, 130:140] = signals[2, -1] = np.nan
    path = log(tmp_path / "log.csv", **dict(zip(NAMES, signals, strict=True)))
    expected = model.predict_file(path).probabilities
    assert np.isfinite(expected).all()
    with pytest.warns(UserWarning, match="drop-outs"):
        arrays = model.predict_proba(signals.reshape(3, -1, RATE).swapaxes(0, 1))
    with pytest.warns(UserWarning, match="drop-outs"):
        streamed = [answer.probabilities for answer in model.stream(1).push(signals)]
    np.testing.assert_allclose([arrays, streamed], [expected, expected], atol=1e-9)


def test_class_folders_label_recordings_for_adapting_and_explaining(tmp_path):
    for name in ("ill/a", "ill/b", "ill/c", "ill/d", "well/e", "well/f", "well/g", "well/h"):
        (tmp_path / "data" / name).parent.mkdir(parents=True, exist_ok=True)
        log(tmp_path / f"data/{name}.csv", ay=np.roll(SIGNALS[1], ord(name[-1])))
    model = trained(tmp_path / "data", tmp_path / "run", window=5)
    assert model.adapt(model.read(tmp_path / "data")).adaptation.labelled == 96
    told = spdnas("explain", tmp_path / "run", tmp_path / "data").output
    assert "of the run's test part" in told
    assert "2 people are too few to tell" in told


@pytest.mark.parametrize("gain", [1e6, 1e-3])
def test_a_stream_warns_of_other_units(model, gain):
    assert model.stream(1).push(SIGNALS[:, :RATE])[0].warning is None
    assert "units" in model.stream(1).push(gain * SIGNALS[:, :RATE])[0].warning


@pytest.mark.parametrize("form", [{}, {"sep": ";", "decimal": ","}], ids=str)
def test_the_stream_command_takes_a_log(model, folder, form):
    frame = pd.read_csv(folder / "log.csv")[["az", "label", "ax", "time", "ay"]][:300]
    done = spdnas("stream", folder, "--hop", 1, "--rate", 100, lines=frame.to_csv(**form))
    found = [float(line.split(",")[2]) for line in done.stdout.splitlines()[1:]]
    np.testing.assert_allclose(found, model.predict_file(folder / "log.csv").probabilities[:3, 0])


def test_a_model_of_cut_epochs_takes_a_recording_with_named_markers(tmp_path):
    onsets = np.arange(30, 5800, 150)
    X = np.array([SIGNALS[:, onset + 20 : onset + 100] for onset in onsets])
    cut = Dataset.from_arrays(X, LABELS[onsets], sampling_rate=RATE, channel_names=NAMES)
    model = trained(cut, tmp_path)
    path = log(tmp_path / "log.csv", marker=np.isin(STEPS, onsets) * 7)

    found = model.predict_dataset(
        model.read(path, {"epochs": {"events": {"7": "go"}, "start": 0.2}})
    )
    np.testing.assert_allclose(found.probabilities, model.predict_proba(X))
    np.testing.assert_allclose(found.times, onsets / RATE)
    with pytest.raises(DataError, match="names '8', but the markers are '7'"):
        model.read(path, {"epochs": {"events": {"8": "go"}}})
    with pytest.raises(SettingsError, match=r"epochs\.resample is the model's own"):
        model.read(path, {"epochs": {"resample": 10}})


def test_a_studys_method_cuts_with_its_own_window(folder, tmp_path, monkeypatch):
    shared = {"preset": "auto", "baselines": "none", "data": {"epochs": {"window": 3}}}
    method = {
        "name": "short",
        "architecture": LINEAR,
        "settings": {"data": {"epochs": {"window": 0.5}}},
    }
    dataset = read_dataset(folder / "log.csv", resolve_settings(shared).data)
    study = Study(methods=[method], seeds=1, settings=shared)
    with monkeypatch.context() as earlier:  # as when every method got the study's windows
        earlier.setattr("spdcore.experiments._study._reads_otherwise", lambda *_: False)
        run_study(dataset, study, tmp_path)
    run_study(dataset, study, tmp_path)
    windows = [load(path).stream(1).window_seconds for path in tmp_path.rglob("model.safetensors")]
    assert sorted(windows) == [0.5, 3]
    (run,) = run_study(replace(dataset, y=np.roll(dataset.y, 1)), study, tmp_path / "new").runs
    assert "as the study's settings read it" in run.error
