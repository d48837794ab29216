"""A prediction does only the work that its model needs."""

import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import spdcore
from spdcore.data import Dataset, prepare
from spdcore.data.matrices._source import RawMatrices
from spdcore.data.samples import SampleLayout
from spdcore.models import KernelMachine, Member, Model
from spdcore.spec import DataSettings
from spdcore.tasks import Classification
from spdcore.views import Front, build_view, fit_view

X = np.random.default_rng(0).normal(size=(160, 4, 64))
Y, GROUPS = np.arange(160) % 2, np.arange(160) // 40
# One from each file of views on signals that has a classification's views.
KINDS = ["segments", "lifted", "peaks", "prototypes", "delays"]


def model_of_views(**options):
    settings = DataSettings(**options)
    data = prepare(Dataset.from_arrays(X, Y, groups=GROUPS, sampling_rate=64), settings, 0)
    samples, task = data.train.originals, Classification(data.train.labels, 2)
    inputs, parts = Front.fit(samples, settings, 64, 2).inputs(samples), [np.arange(len(samples))]
    fits = (
        fit_view(build_view(kind, {}), inputs, task, parts, data.preprocessor.domains)
        for kind in KINDS
    )
    views = [view for fit in fits for view, _ in fit]
    weight = torch.ones(sum(view.width for view in views), 2)
    machine = KernelMachine(views, {"weight": weight, "bias": torch.zeros(2)})
    return Model("views", [Member(machine)], data.preprocessor, data.classes)


@pytest.mark.filterwarnings("ignore:This model recentres")
@pytest.mark.parametrize("recenter", [False, True])
def test_a_model_of_views_answers_and_warns_without_plain_matrices(recenter, monkeypatch):
    model = model_of_views(recenter=recenter)
    monkeypatch.setattr("spdcore.data.matrices._source.signal_matrices", None)
    new = X[:40].copy()
    new[0] *= 1000
    new[1, 2], new[2] = 0, np.nan
    found = model.predict_dataset(Dataset.from_arrays(new, groups=["new"] * 40))
    notices = " ".join(found.notices)
    assert "1 sample is far off the training scale" in notices
    assert "sample 2, which holds NaN" in notices
    assert ("own unlabelled samples" in notices) == recenter
    assert found.warnings[1] == "channel 2 (from 0) is flat"
    assert [row for row, label in enumerate(found.labels) if label is None] == [2]
    (answer,) = model.stream(1).push(X[0])
    assert answer.label is not None


@pytest.mark.parametrize("phase", [1, 1j])
@pytest.mark.parametrize("signal", [{}, {"delays": 3, "segments": 2, "bands": [[4, 12]]}])
@pytest.mark.parametrize(
    "estimator", ["sample", "ledoit_wolf", "oas", "second_moment", "correlation"]
)
def test_the_scale_of_a_signal_is_the_mean_eigenvalue_of_its_matrices(estimator, signal, phase):
    settings = DataSettings(signal={"estimator": estimator, "sampling_rate": 64, **signal})
    layout = SampleLayout(kind="signals", stacks=1, rows=4, is_complex=phase != 1)
    rows = np.arange(8)
    source = RawMatrices(X[:8] + phase * X[8:16] + 3, rows, layout, settings, layout.is_complex)
    expected = np.linalg.eigvalsh(source.take(rows)).mean(axis=(1, 2))
    np.testing.assert_allclose(source.scales, expected)


def test_a_prediction_calls_into_few_files():
    model, files = model_of_views(), set()
    model.predict(X[:1])
    sys.setprofile(lambda frame, *_: files.add(Path(frame.f_code.co_filename)))
    try:
        model.predict(X[:1])
    finally:
        sys.setprofile(None)
    root = Path(spdcore.__file__).parent
    ours = sorted(str(file.relative_to(root)) for file in files if file.is_relative_to(root))
    assert len(ours) <= 30, ours
