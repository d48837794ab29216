"""Explanations, of effects that were planted."""

import json

import mne
import numpy as np
import pytest
from typer.testing import CliRunner

from spdcore import SPDNetNASClassifier, SPDNetNASRegressor, load
from spdcore.cli import app
from spdcore.data import Dataset, read_dataset
from spdcore.errors import DataError
from spdcore.experiments import run_search
from spdcore.explaining._electrodes import electrode_positions
from synthetic import planted, powers, quick_auto

BRIEF = {
    "race": {"trials": 1, "folds": 3, "networks": []},
    "views": {"kinds": ["covariance", "segments", "bands", "time_basis"]},
    "baselines": "none",
}


def trained(data, folder, /, **changes):
    run_search(Dataset.from_arrays(**data), quick_auto(**BRIEF | changes), folder)
    return load(folder / "model.safetensors")


def standing_out(found):
    return [own.name for items in found.rankings().values() for own in items if own.stands_out]


@pytest.fixture(scope="module")
def rhythm(tmp_path_factory):
    data = planted("rhythm")
    return data, trained(data, tmp_path_factory.mktemp("rhythm"))


def test_a_planted_channel_band_and_time_each_come_first(rhythm):
    data, model = rhythm
    found = model.explain(Dataset.from_arrays(**data))
    firsts = [own[0] for own in (found.channels, found.bands, found.times)]
    assert [(own.name, own.stands_out) for own in firsts] == [
        ("C3..", True),
        ("8 to 16 Hz", True),
        ("1 to 1.5 s", True),
    ]
    assert "C3.." in found.channel_groups[0].name
    assert found.views[0].stands_out
    assert (found.samples, found.warnings) == (120, ())
    (pattern,) = found.patterns
    assert (pattern.kind, pattern.values[5]) == ("power", 1)


def test_with_shuffled_labels_nothing_stands_out(rhythm, tmp_path):
    data, model = rhythm
    shuffled = data | {"y": np.random.default_rng(1).permutation(data["y"])}
    for own in (model, trained(shuffled, tmp_path)):
        found = own.explain(Dataset.from_arrays(**shuffled))
        assert (standing_out(found), found.patterns) == ([], ())
        assert "nothing stands out" in found.summary


def test_a_slow_frontal_effect_brings_a_warning_whose_advice_excludes_it(tmp_path):
    data = planted("eyes")
    found = trained(data, tmp_path).explain(Dataset.from_arrays(**data))
    (warning,) = found.warnings
    assert "data.signal.bands=[[8,30]]" in warning
    assert {own.name for own in found.channels[:2]} == {"F7..", "F8.."}
    values = found.patterns[0].values
    assert (found.patterns[0].kind, values[2] * values[3] < -0.7) == ("waveform", True)
    for limit in ({"signal": {"bands": [[8, 30]]}}, {"epochs": {"channels": ["C3", "Cz", "C4"]}}):
        limited = trained(data, tmp_path, data=limit).explain(Dataset.from_arrays(**data))
        assert (limited.warnings, standing_out(limited)) == ((), [])


def test_a_pattern_shows_the_source_where_a_filter_would_show_the_noise():
    """The second channel holds only the noise that the model must subtract from the first."""
    rng, y = np.random.default_rng(0), np.arange(400) % 2
    sources = rng.normal(size=(400, 3, 100))
    sources[:, 0] *= 1 + y[:, None]
    X = np.array([[1, 1.5, 0], [0, 1.5, 0], [0, 0, 1]]) @ sources
    X = X @ X.mT
    estimator = SPDNetNASClassifier(random_state=0, settings=BRIEF | {"views": {}})
    found = estimator.fit(X[:200], y[:200]).model_.explain(X[200:], y[200:])
    np.testing.assert_allclose(found.patterns[0].values, [1, 0, 0], atol=0.2)
    assert (found.channels[0].name, found.bands, found.times) == ("0", (), ())


def test_a_regression_on_signals_of_unequal_length():
    data = powers(200, 0, channels=4)
    X, y = [own[:, : 50 + place % 10] for place, own in enumerate(data["X"])], data["y"]
    model = SPDNetNASRegressor(random_state=0, settings=BRIEF).fit(X[:100], y[:100]).model_
    found = model.explain(X[100:], y[100:])
    assert (found.channels[0].name, found.channels[0].stands_out) == ("0", True)
    with pytest.raises(DataError, match="needs 8 usable samples with labels"):
        model.explain(X[100:])


def test_electrodes_lie_where_mne_has_them():
    montage = mne.channels.make_standard_montage("biosemi64").get_positions()["ch_pos"]
    found = electrode_positions([f"{name.upper()}." for name in montage])
    assert len(found) == 64
    for (x, y, z), ours in zip(montage.values(), found.values(), strict=True):
        polar = np.arctan2(np.hypot(x, y), z) / np.radians(115)
        assert np.linalg.norm(polar * np.array([x, y]) / max(1e-9, np.hypot(x, y)) - ours) < 0.08
    assert electrode_positions(["C3", "left arm", "right arm", "A1", "gyro"]) == {}


def test_the_command_takes_the_runs_test_part_and_the_report_includes_it(tmp_path):
    data, run = planted("eyes", samples=160), tmp_path / "run"
    del data["split"]
    np.savez(path := tmp_path / "data.npz", **data)
    result = run_search(read_dataset(path), quick_auto(**BRIEF), run)
    found = json.loads(CliRunner().invoke(app, ["explain", str(run), str(path), "--json"]).stdout)
    assert found["samples"] == result.test.samples
    assert found["loss"] == pytest.approx(result.test.log_loss, rel=1e-3)
    for key in ("channels", "bands", "times"):
        importances = [own["importance"] for own in found[key]]
        assert importances == sorted(importances, reverse=True) != []
    assert "Rise of the loss" in CliRunner().invoke(app, ["explain", str(run), str(path)]).stdout
    CliRunner().invoke(app, ["report", str(run)])
    assert "What the model rests on" in (run / "report.html").read_text("utf-8")
    run_search(read_dataset(path), quick_auto(**BRIEF), run)
    assert [own.parent.name for own in run.rglob("explanation.json")] == ["earlier-1"]
