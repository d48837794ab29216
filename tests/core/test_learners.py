"""The closed-form learners against scikit-learn, the alphas' gradient, and the selection."""

import math
from itertools import islice
from typing import get_args

import numpy as np
import pytest
import torch
from scipy.optimize import minimize_scalar
from scipy.special import softmax
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression

from spdcore.data import Dataset
from spdcore.data.splitting._folds import Fold
from spdcore.experiments import prepare_problem
from spdcore.learners import _kernels
from spdcore.learners._alphas import view_alphas
from spdcore.learners._held_out import FoldKernels, HeldOutLoss
from spdcore.learners._selection import greedy_shares
from spdcore.linalg import Triangle
from spdcore.models import KernelMachine
from spdcore.models._inference import scores_by_classifier
from spdcore.models._members import Member, pack_members, unpack_members
from spdcore.running import Monitor
from spdcore.search._size import count_parameters
from spdcore.solvers import Dual, Primal, tuned
from spdcore.solvers._cross_validated import logistic_coefficients, ridge_coefficients
from spdcore.spec import resolve_settings
from spdcore.spec._training import Relaxation
from spdcore.tasks import Regression, mixed
from spdcore.tasks._classification import Classification
from spdcore.tasks._validation import Validation
from spdcore.views._prototypes import Prototypes
from spdcore.views._spectra import Delays

RNG = np.random.default_rng(0)
LABELS = RNG.choice(3, 150, p=[0.5, 0.3, 0.2])
FEATURES = (RNG.normal(size=(150, 12)) + 0.6 * RNG.normal(size=(3, 12))[LABELS]) / 12**0.5
TRAIN, ROWS = np.arange(110), np.arange(150)
FOLDS = [Fold(ROWS[k != ROWS % 3], ROWS[k == ROWS % 3]) for k in range(3)]


def system_of(form):
    features = torch.from_numpy(FEATURES).float()
    return Primal(features) if form == "primal" else Dual(features @ features.T)


@pytest.mark.parametrize("form", ["primal", "dual"])
@pytest.mark.parametrize("weights", ["none", "balanced"])
def test_ridge_regression_is_scikit_learns(form, weights):
    task, system = Classification(LABELS, 3, weights), system_of(form)
    targets = (task.targets - task.expected(task.prior)).numpy()
    expected = KernelRidge(alpha=0.7).fit(
        FEATURES[TRAIN], targets[TRAIN], task.weights[TRAIN].numpy()
    )
    ours = system.predict(ridge_coefficients(system, task, [TRAIN], 0.7))[0].T
    np.testing.assert_allclose(ours, expected.predict(FEATURES), atol=1e-4)


@pytest.mark.parametrize("form", ["primal", "dual"])
@pytest.mark.parametrize("penalty", [0.03, 1.0])
def test_logistic_regression_is_scikit_learns(form, penalty):
    task, system = Classification(LABELS, 3, "balanced"), system_of(form)
    expected = LogisticRegression(C=1 / penalty, fit_intercept=False, tol=1e-8, max_iter=1000)
    expected.fit(FEATURES[TRAIN], LABELS[TRAIN], task.weights[TRAIN].numpy())
    ours = system.predict(logistic_coefficients(system, task, [TRAIN], penalty))[0].T
    np.testing.assert_allclose(softmax(ours, axis=1), expected.predict_proba(FEATURES), atol=0.03)


@pytest.mark.parametrize("is_logistic", [False, True])
def test_the_final_fit_is_as_confident_as_the_folds(is_logistic):
    """A weak effect takes a heavy penalty, under which scores grow with the samples."""
    rng, rows = np.random.default_rng(1), np.arange(4000)
    labels, folds = rows % 2, [Fold(rows[:2000], rows[2000:]), Fold(rows[2000:], rows[:2000])]
    features = torch.tensor(rng.normal(size=(4000, 4)) + 0.3 * labels[:, None] - 0.15).float() / 100
    validation = Validation(Classification(labels, 2, "none"), folds)
    system = Primal(features, folds)
    _, validated, final = tuned([system] * 3, validation, rows, is_logistic, 4.0, lambda: None)
    held_out, fitted = np.diff(validated.scores), np.diff(features @ final)
    assert fitted.std() == pytest.approx(held_out.std(), rel=0.1)


def distances_of(*blocks):
    return [[Triangle.of_squared_distances(torch.tensor(block).float())] for block in blocks]


@pytest.mark.parametrize(
    "task", [Classification(LABELS, 3, "balanced"), Regression(FEATURES[:, 0] * 3 + LABELS - 0.7)]
)
@pytest.mark.parametrize("reads_labels", [False, True])
def test_the_hypergradient_agrees_with_finite_differences(task, reads_labels, both_paths):
    distances = distances_of(FEATURES[:, :4], FEATURES[:, 4:], RNG.normal(size=(150, 5)) / 2)
    if reads_labels:
        distances[1] = [Triangle.weighted_sum(distances[1], [factor]) for factor in (1, 1.2, 0.9)]

    def loss(point):
        sharpness, penalty = np.exp(point[3:]).tolist()
        kernels = FoldKernels(distances, point[:3].tolist(), sharpness, Validation(task, FOLDS))
        return HeldOutLoss(kernels, penalty)

    point = np.array([0.5, 0.3, 0.2, -1.0, -2.0])
    differences = [(loss(point + h).value - loss(point - h).value) / 0.02 for h in 0.01 * np.eye(5)]
    gradient = torch.cat(loss(point).gradients())
    np.testing.assert_allclose(gradient, differences, atol=2e-4, rtol=0.01)


@pytest.mark.parametrize("size", [1e-6, 1e-2, 1, 300, -1])
def test_the_temperature_is_the_one_that_scipy_finds(size):
    task = Classification(LABELS, 3, "balanced")
    scores = size * (np.eye(3)[LABELS] + np.random.default_rng(0).normal(size=(150, 3)))

    def loss(log_scale):
        return float(task.loss(torch.tensor(np.exp(log_scale) * scores)))

    found, expected = task.calibrate(scores), minimize_scalar(loss, bounds=(-8, 8))
    assert found.loss == pytest.approx(expected.fun, abs=1e-6)
    assert found.loss == pytest.approx(loss(np.log(found.scale)), abs=1e-6)


@pytest.mark.parametrize("relaxation", get_args(Relaxation))
def test_the_alphas_move_to_the_view_that_tells_the_classes_apart(relaxation):
    noise = np.random.default_rng(1).normal(size=(3, 150, 12)) / 12**0.5
    distances = distances_of(noise[0], FEATURES, *noise[1:])
    validation = Validation(Classification(LABELS, 3), FOLDS)
    first, *_, last = islice(view_alphas(distances, validation, relaxation), 20)
    assert first.weights == pytest.approx([0.25] * 4, abs=1e-3)
    assert last.weights[1] > 0.45
    assert sum(last.weights) == pytest.approx(1)
    assert last.loss < first.loss


@pytest.mark.parametrize("sharpness", [None, 0.5], ids=["linear", "rbf"])
@pytest.mark.parametrize("most", [(3500, 1500, None), (50, 12, None), (3500, 1500, 400)])
def test_a_stored_machine_gives_the_scores_that_were_fitted(sharpness, most, monkeypatch):
    """In the dual form, through landmarks or principal axes, and within a size limit."""
    monkeypatch.setattr(_kernels, "MOST_DUAL", most[0])
    monkeypatch.setattr(_kernels, "_MOST_PRIMAL", most[1])
    signals = np.random.default_rng(0).normal(size=(90, 4, 40))
    settings = resolve_settings({"max_parameters": most[2]})
    dataset = Dataset.from_arrays(signals, np.arange(90) % 3)
    problem = prepare_problem(dataset, None, settings, Monitor(), with_test=False)
    both, pulse = problem.samples, lambda: None
    views = [
        (problem.maker.vectors(view, pulse), weight)
        for view, weight in ((Delays(count=3), 0.7), (Prototypes(responses=3), 0.3))
    ]
    if sharpness is None:
        basis, factors = _kernels.linear_bases(views, problem.validation, pulse)[-1], ()
    else:
        basis = _kernels.rbf_bases(views, sharpness, problem, pulse)[-1]
        factors = [weight**0.5 * view.gain for view, weight in views]
    coefficients = ridge_coefficients(basis.system, problem.validation.task, [problem.fitted], 0.1)[
        0
    ].T
    tensors, fitted = basis.tensors(coefficients, torch.zeros(3)), [v.fitted for v, _ in views]
    packed = pack_members([Member(KernelMachine(fitted, tensors, sharpness, factors))])
    ((machine, _),) = unpack_members(packed, problem.shape)
    scores = scores_by_classifier([machine], both)[machine]
    np.testing.assert_allclose(scores, basis.system.predict(coefficients.T).T, atol=3e-3)
    assert count_parameters(machine) <= (most[2] or math.inf)


def test_the_mixture_joins_models_that_err_apart_and_leaves_out_noise():
    rng, task = np.random.default_rng(0), Classification(np.arange(2000) % 2, 2)
    first, second, noise = rng.normal(size=(3, 2000, 2))
    truth = task.targets.numpy()
    table = [task.calibrate(scores) for scores in (truth + first, 50 * (truth + second), noise)]
    shares = greedy_shares(table, task, lambda _: True)
    assert shares.keys() == {0, 1}
    mean = mixed((table[k].scores, share * table[k].scale) for k, share in shares.items())
    assert task.calibrate(mean).loss < 0.85 * table[0].loss
    assert len(greedy_shares(table, task, lambda places: len(places) == 1)) == 1
