import csv
import io
import json
import os
import subprocess
import sys

import numpy as np
import pytest
from typer.testing import CliRunner

from spdcore.cli import app
from spdcore.linalg import backend
from synthetic import covariances

SHORT = ["--preset=paper", "--set=baselines=none", "--set=train.epochs=10"]
SHORT += ["--set=search.epochs=1", "--set=search.order=1"]
NAMES = ("=1+1", "-2.5", '[red]ü,"')


def spdnas(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def result_in(folder):
    return json.loads((folder / "result.json").read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cli")
    np.savez(folder / "data.npz", **covariances(names=NAMES))
    outcome = spdnas("search", folder / "data.npz", "--out", folder, "--seed", 3, *SHORT)
    assert outcome.exit_code == 0
    assert "Test accuracy" in outcome.stdout
    return folder


def test_flags_reach_the_settings(folder):
    settings = result_in(folder)["settings"]
    assert (settings["seed"], settings["search"]["order"], settings["train"]["epochs"]) == (
        3,
        1,
        10,
    )


def test_predict_prints_csv_in_which_names_stay_text(folder, tmp_path):
    data = covariances(names=NAMES)
    data["X"][4] = np.nan
    np.savez(tmp_path / "new.npz", X=data["X"])
    outcome = spdnas("predict", folder / "model.safetensors", tmp_path / "new.npz")
    header, *rows = csv.reader(io.StringIO(outcome.stdout))
    assert header[0] == "label"
    assert set(header[1:]) == {"'=1+1", "-2.5", '[red]ü,"'}
    assert rows.pop(4) == [""] * 4
    assert "4" in outcome.stderr
    probabilities = np.array([row[1:] for row in rows], dtype=float)
    np.testing.assert_allclose(probabilities.sum(1), 1)
    assert [row[0] for row in rows] == [header[1 + k] for k in probabilities.argmax(1)]
    assert np.mean([row[0].lstrip("'") for row in rows] == np.delete(data["y"], 4)) > 0.9


def test_an_architecture_trains_on_data_of_another_size(folder, tmp_path):
    np.savez(tmp_path / "other.npz", **covariances(size=9))
    architecture = folder / "architecture.json"
    spdnas(
        "train", tmp_path / "other.npz", "--out", tmp_path, "--architecture", architecture, *SHORT
    )
    trained = result_in(tmp_path)["architecture"]
    assert trained["matrix_size"] == 9
    assert trained["cells"] == result_in(folder)["architecture"]["cells"]


@pytest.mark.parametrize(("demo", "name"), [("radar", "RADAR"), ("digits", "hdm05")])
def test_the_demos_train_with_the_published_cells(demo, name, tmp_path):
    spdnas("train", f"demo:{demo}", "--out", tmp_path, "--architecture", name, *SHORT)
    network, chance = result_in(tmp_path)["leaderboard"]
    assert network["accuracy_interval"][0] > chance["accuracy_interval"][1]


@pytest.mark.parametrize("name", ["ssvep_exo", "ssvep_exo_signals", "japanese_vowels", "hdm05_11"])
def test_every_benchmark_file_goes_through_a_search(name, benchmark_data, tmp_path):
    data = benchmark_data / f"{name}.npz"
    spdnas("search", data, "--out", tmp_path, *SHORT, "--set", "train.epochs=3")
    losses = [record["train_loss"] for record in result_in(tmp_path)["history"][1:]]
    assert losses[-1] < losses[0]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("search demo:radar --set search.epoch=3", "search.epoch: unknown key"),
        ("search demo:radar --set search.order=3", "search.order: Input should be 1 or 2"),
        ("search demo:radar --set train.learning_rate=NaN", "train.learning_rate"),
        ("search demo:radar --set epochs", "KEY=VALUE"),
        ("search demo:radar --set network.reduced_size=500", "cannot be reduced to 500"),
        ("search demo:sonar", "the demos are radar, digits"),
        ("search missing.npz", "missing.npz"),
        ("train demo:radar --architecture resnet", "radar, hdm05"),
    ],
)
def test_mistakes_get_one_line_that_names_the_cause(command, message, tmp_path):
    outcome = spdnas(*command.split(), "--out", tmp_path)
    assert outcome.exit_code == 1
    assert message in outcome.stderr.splitlines()[-1]


def test_version_names_the_kernels():
    assert spdnas("--version").stdout.strip().endswith(f"kernels: {backend()}")
    forced = subprocess.run(
        [sys.executable, "-c", "from spdcore.cli import app; app()", "--version"],
        env=os.environ | {"SPDNAS_KERNELS": "torch"},
        capture_output=True,
        text=True,
        check=True,
    )
    assert forced.stdout.strip().endswith("kernels: torch")


def test_earlier_results_are_kept_and_named(folder, tmp_path):
    outcomes = [
        spdnas("search", folder / "data.npz", "--out", tmp_path, "--seed", seed, *SHORT)
        for seed in range(3)
    ]
    places = tmp_path / "earlier-1", tmp_path / "earlier-2", tmp_path

    assert [result_in(place)["settings"]["seed"] for place in places] == [0, 1, 2]
    assert "earlier" not in outcomes[0].stderr.replace(str(tmp_path), "")
    assert str(places[1]) in outcomes[2].stderr
    assert spdnas("predict", places[0], folder / "data.npz").exit_code == 0


def test_predict_marks_the_samples_with_a_failed_channel(folder, tmp_path):
    X = covariances(names=NAMES)["X"][:3]
    X[1, 2] = X[1, :, 2] = 0
    np.save(tmp_path / "new.npy", X)
    assert "--warnings" in spdnas("predict", folder, tmp_path / "new.npy").stderr

    rows = csv.reader(
        io.StringIO(spdnas("predict", folder, tmp_path / "new.npy", "--warnings").stdout)
    )
    assert [row[-1] for row in rows] == ["warning", "", "channel 2 (from 0) is flat", ""]


@pytest.mark.parametrize(
    ("methods", "message"),
    [
        ([{"name": "a", "setings": {}}], "Error: methods.0.setings: unknown key"),
        ([{"name": "a", "architecture": {"cels": {}}}], "methods.0.architecture.cels: unknown key"),
        ("metods", "methods: Input should be 'methods', "),
    ],
)
def test_a_typo_in_a_study_is_named_in_plain_words(methods, message, tmp_path):
    (tmp_path / "s.json").write_text(json.dumps({"methods": methods}))
    said = spdnas("study", "demo:radar", "--out", tmp_path, "--study", tmp_path / "s.json").stderr
    assert message in said
    assert not any(word in said for word in ("[", "tuple", "Architecture", ".str"))
