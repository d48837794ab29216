"""Exported files answer as their models do, under ONNX Runtime."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import scipy.linalg
import torch
from typer.testing import CliRunner

from spdcore import load
from spdcore.cli import app
from spdcore.data import Dataset
from spdcore.errors import NumericalError, SettingsError
from spdcore.experiments import run_train
from spdcore.linalg import eigh, expm, floor_eigenvalues, logm, powm, traced
from spdcore.models.exporting import _export
from spdcore.models.exporting._graph import onnx_model
from spdcore.models.exporting._recording import record
from spdcore.models.exporting._spectral import spectral
from spdcore.spec import Architecture, resolve_settings
from spdcore.spec._tables import VIEWS
from spdcore.views import Profile, View, proposed_views, register_view
from synthetic import covariances, person, powers, rhythms

FORMATS = Path(__file__).parents[1] / "formats"
WITHOUT_TORCH = """
import sys, numpy, onnxruntime
sys.modules.update(torch=None, spdcore=None, scipy=None)
session = onnxruntime.InferenceSession("model.onnx")
numpy.savez("found.npz", *session.run(None, {"samples": numpy.load("samples.npy")}))
"""


def trained(folder, data, views, learner="rbf_logistic", /, **settings):
    chosen = [
        {"name": f"{k}", "kind": kind, "options": options, "weight": 1 / len(views)}
        for k, (kind, options) in enumerate(views)
    ]
    architecture = Architecture(views=chosen, learners=[{"name": learner}])
    settings = resolve_settings({"baselines": "none", "race": {"folds": 2}} | settings)
    run_train(Dataset.from_arrays(**data), architecture, settings, folder)
    return load(folder / "model.safetensors")


def exported(model, folder, **options):
    model.export(folder / "model.onnx", **options)
    return onnxruntime.InferenceSession(folder / "model.onnx")


def run(session, X):
    return session.run(None, {"samples": X.astype(np.float32)})


def metadata(session):
    return {k: json.loads(x) for k, x in session.get_modelmeta().custom_metadata_map.items()}


def test_functions_of_matrices_agree_with_scipy():
    rng = np.random.default_rng(0)
    axes = np.linalg.qr(rng.normal(size=(4, 7, 7)))[0]
    spectra = np.array([np.geomspace(1e-8, 1, 7), [3] * 7, [1, 1, 1, 2, 2, 50, 50], np.r_[1:8]])
    X = axes * spectra[:, None] @ axes.mT

    def functions(_):
        x = torch.from_numpy(X) + _.double()
        with traced(spectral):
            values, vectors = eigh(x)
            rebuilt = vectors * values[:, None] @ vectors.mT
            found = logm(x), expm(x / 9), powm(x, 0.3), floor_eigenvalues(x, 1.5), values, rebuilt
        return [result.float() for result in found]

    file = onnx_model(record(functions, torch.zeros(1)), list("abcdef"), {})
    expected = (
        [scipy.linalg.logm(x) for x in X],
        scipy.linalg.expm(X / 9),
        [scipy.linalg.fractional_matrix_power(x, 0.3) for x in X],
        axes * spectra.clip(1.5)[:, None] @ axes.mT,
        spectra,
        X,
    )
    found = run(onnxruntime.InferenceSession(file), np.zeros((1, 1)))
    for result, wanted in zip(found, expected, strict=True):
        np.testing.assert_allclose(result[0], wanted, 1e-5, 1e-5)


def test_every_kind_of_view_and_part_exports_and_runs_without_torch(tmp_path):
    data = rhythms(60, steps=140, frequencies=(11, 19, 30)) | {"channel_names": ["a", "b", "c"]}
    profile = Profile(
        kind="signals", channels=3, steps=140, is_complex=False, outputs=3, sampling_rate=100,
        passed=[(0, 0.5)], given=[],
    )  # fmt: skip
    views = {kind: proposed_views(profile, [kind]) for kind in VIEWS}
    views = [(kind, found[0].model_dump(mode="json")) for kind, found in views.items() if found]
    fronts = [{"part": name} for name in ("levelling", "differences")]
    fronts += [{"part": "stretch", "start": 0.5}, {"part": "band", "low": 0.1, "high": 0.3}]
    operations = [{"part": name} for name in ("pooling", "soft_bimap", "reeig", "power")]
    views += [
        ("covariance", {"fronts": [*fronts, {"part": "spatial_filter", "sources": 2}]}),
        ("segments", {"operations": [{"part": "bimap", "size": 2}, *operations]}),
        ("peaks", {"stacked": True, "most": 2}),
    ]
    model = trained(tmp_path, data, views, views={"most": 64})
    assert len(model.views) == len(views) > 15
    done = CliRunner().invoke(app, ["export", str(tmp_path), "--out", str(tmp_path / "model.onnx")])
    assert done.exit_code == 0, done.output

    X = np.r_[data["X"], 30 * data["X"][:4]].astype(np.float32)
    np.save(tmp_path / "samples.npy", np.r_[X, X[:1] * np.nan, X[:1] * 0])
    subprocess.run([sys.executable, "-c", WITHOUT_TORCH], cwd=tmp_path, check=True)
    probabilities, unknown = np.load(tmp_path / "found.npz").values()
    np.testing.assert_allclose(probabilities[:-2], model.predict_proba(X), atol=1e-4)
    assert unknown.tolist() == [*model.is_unknown(X), True, True]
    assert unknown[60:].all()
    assert not unknown.all()
    assert np.isnan(probabilities[-2:]).all()

    file = onnx.load(tmp_path / "model.onnx")
    onnx.checker.check_model(file, full_check=True)
    assert [(opset.domain, opset.version) for opset in file.opset_import] == [("", 18)]
    assert b"spdcore" not in (tmp_path / "model.onnx").read_bytes()
    assert metadata(onnxruntime.InferenceSession(tmp_path / "model.onnx")) == {
        "axes": ["batch", "channels", "steps"],
        "classes": ["0", "1", "2"],
        "channels": ["a", "b", "c"],
        "sampling_rate": 100,
        "window_steps": 140,
        "window_seconds": 1.4,
    }


def test_a_regression_exports_with_its_resampling_filters_and_estimator(tmp_path):
    data = powers(120, 20, channels=3, steps=150) | {"sampling_rate": 150}
    data["X"] = 1e-6 * (data["X"].mT + 300)
    signal = {"bands": [[2, 10], [10, 30]], "estimator": "ledoit_wolf", "time_axis": "first"}
    given = {"signal": signal | {"segments": 2, "delays": 2}, "epochs": {"resample": 100}}
    model = trained(tmp_path, data, [("covariance", {})], "linear_ridge", data=given)
    X = data["X"].astype(np.float32)
    # Without a threshold, only a flat channel makes a sample unknown.
    model = model.amended(mark=model.mark._replace(threshold=np.inf))
    session, flat = exported(model, tmp_path), X[:3].copy()
    flat[0, :, 1], flat[1, :, 2] = 0, 3e-4
    with pytest.warns(UserWarning, match="flat|ridge"):
        assert model.is_unknown(flat).tolist() == [True, True, False]
    assert run(session, flat.mT)[2].tolist() == [True, True, False]
    values, intervals, _ = run(session, X.mT)
    np.testing.assert_allclose(values, model.predict(X.astype(float)), atol=1e-3)
    np.testing.assert_allclose(intervals, model.predict_interval(X.astype(float)), atol=1e-3)


def test_an_adapted_model_of_complex_signals_exports_at_another_length(tmp_path):
    def signals(number):
        (real, y), (imaginary, _) = person(number), person(number, seed=1)
        return (real + 1j * imaginary).astype(np.complex64), y

    data = dict(zip("Xy", signals(0), strict=True))
    model = trained(tmp_path, data, [("covariance", {}), ("bands", {"edges": [0.1, 0.2, 0.4]})])
    X, y = signals(1)
    model = model.adapt(X[:12], y[:12])
    assert model.adaptation.members
    X = X[..., :40]
    probabilities, _ = run(exported(model, tmp_path, steps=40), np.stack([X.real, X.imag], -1))
    np.testing.assert_allclose(probabilities, model.predict_proba(X), atol=1e-4)


def test_matrices_export_even_if_singular_and_indefinite_ones_are_unknown(tmp_path):
    data = covariances()
    model = trained(tmp_path, data, [("powers", {}), ("correlations", {})])
    model = model.adapt(data["X"][:9], data["y"][:9])  # It then reads the plain matrices too.
    singular = data["X"][:3].copy()
    singular[:, 0], singular[:, :, 0] = 0, 0
    X = np.r_[data["X"], singular].astype(np.float32)
    probabilities, unknown = run(exported(model, tmp_path), np.r_[X, X[:1] - 5 * np.eye(6)])
    with pytest.warns(UserWarning, match="flat|ridge"):
        np.testing.assert_allclose(probabilities[:-1], model.predict_proba(X), atol=1e-3)
    assert np.isnan(probabilities[-1]).all()
    assert unknown[-4:].all()


@pytest.mark.parametrize("name", ["v1/probe", "v2/subspace", "v2/shared_filters", "v3/stems"])
def test_stored_networks_export(name, tmp_path):
    model = load(FORMATS / f"{name}.safetensors")
    X = np.load(FORMATS / name[:2] / "answers.npz")["X"].astype(np.float32)
    session = exported(model, tmp_path, steps=X.shape[-1])
    expected = np.concatenate([model.predict_proba(x[None]) for x in X])
    np.testing.assert_allclose(run(session, X)[0], expected, atol=1e-4)


class Folded(View):
    """A user's view, which may leave torch."""

    by_numpy: bool = False

    def rows(self, signals, state):
        if self.by_numpy:
            return torch.from_numpy(np.abs(signals.numpy()))
        rows = torch.zeros(len(signals), 4, signals.shape[-1], dtype=signals.dtype)
        rows[:, :3], rows[:, 3] = signals.atan(), signals.amax(1)
        return rows

    def describe(self, state, profile):
        return "folded"


@pytest.fixture
def folded():
    register_view("folded", Folded)
    yield
    del VIEWS["folded"]


def test_a_users_view_exports_and_a_wrong_file_is_not_written(folded, tmp_path, monkeypatch):
    data = rhythms(60, steps=40)
    model, X = trained(tmp_path, data, [("folded", {})]), data["X"].astype(np.float32)
    found = run(exported(model, tmp_path), X)[0]
    np.testing.assert_allclose(found, model.predict_proba(X), atol=1e-4)

    right = _export.answer

    def with_stricter_mark(*arguments):
        *outputs, strangeness = right(*arguments)
        return [*outputs, 1.1 * strangeness]

    monkeypatch.setattr(_export, "answer", with_stricter_mark)
    with pytest.raises(NumericalError, match="marks other samples"):
        model.export(tmp_path / "wrong.onnx")
    monkeypatch.setattr(_export, "answer", lambda model, window, x: right(model, window, 1.1 * x))
    with pytest.raises(NumericalError, match="differ from the model's"):
        model.export(tmp_path / "wrong.onnx")
    assert not (tmp_path / "wrong.onnx").exists()


def test_what_cannot_be_exported_is_refused_with_a_remedy(folded, tmp_path):
    model = trained(tmp_path, rhythms(60, steps=40), [("folded", {"by_numpy": True})])
    with pytest.raises(
        SettingsError, match=r"outside torch\. Search with views.kinds without folded"
    ):
        model.export(tmp_path / "model.onnx")
    with pytest.raises(SettingsError, match="steps is 0"):
        model.export(tmp_path / "model.onnx", steps=0)
    with pytest.raises(SettingsError, match="is a folder"):
        model.export(tmp_path)
    with pytest.raises(SettingsError, match="must be whole"):
        model.export(tmp_path / "model.onnx", steps=40.5)
    with pytest.raises(SettingsError, match="give steps"):
        load(FORMATS / "v1/cells.safetensors").export(tmp_path / "model.onnx")
