"""The classical baselines, held to scikit-learn and pyRiemann."""

import numpy as np
import pytest
import torch
from pyriemann.classification import MDM
from pyriemann.tangentspace import TangentSpace
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import Ridge
from torch.nn.functional import cross_entropy

from spdcore.data import Dataset, Fold
from spdcore.experiments import prepare_problem, run_search
from spdcore.experiments._pipelines import shrinkage_lda
from spdcore.learners import fit_baseline
from spdcore.models import tangent_vectors
from spdcore.running import Monitor
from spdcore.solvers import Dual, Primal, leave_one_out_ridge, tuned
from spdcore.spec import RIVAL_TITLES, Settings, resolve_settings
from spdcore.tasks import Classification, Validation
from synthetic import covariances, powers, subjects

DATA = covariances()


def test_tangent_vectors_are_pyriemanns():
    space = TangentSpace().fit(np.eye(6)[None].repeat(2, 0))
    ours = tangent_vectors(torch.from_numpy(DATA["X"])[:, None])
    np.testing.assert_allclose(ours, space.transform(DATA["X"]), atol=1e-9)


def test_shrinkage_lda_is_scikit_learns():
    rng, labels = np.random.default_rng(0), np.repeat([0, 1, 3], [9, 20, 31])
    features = (rng.normal(size=(60, 25)) + 0.2 * labels[:, None]) @ rng.normal(size=(25, 25)) + 40
    expected = LinearDiscriminantAnalysis("lsqr", "auto").fit(features, labels)
    found = shrinkage_lda(features, labels, 4)(features)
    np.testing.assert_allclose(found[:, [0, 1, 3]], expected.predict_proba(features), atol=1e-6)


def test_minimum_distance_measures_what_pyriemann_does():
    dataset = Dataset.from_arrays(DATA["X"], DATA["y"])
    problem = prepare_problem(dataset, None, Settings(), Monitor(), with_test=False)
    (member,) = fit_baseline("minimum_distance", problem, lambda: None).members
    X = problem.samples.matrices(problem.fitted)
    scores = member.classifier(torch.from_numpy(X)).detach()
    expected = MDM().fit(X[:, 0], problem.samples.labels).transform(X[:, 0])
    np.testing.assert_allclose((-scores).sqrt(), expected, atol=0.01)


@pytest.mark.parametrize(("samples", "width"), [(300, 10), (80, 200)])
@pytest.mark.parametrize("weights", ["none", "balanced"])
def test_tuned_logistic_regression_finds_scipys_optimum(samples, width, weights):
    """Up to the scale of its calibration, and with the classes' shares as its offset."""
    rng, rows = np.random.default_rng(0), np.arange(samples)
    labels = rng.choice(3, samples, p=[0.6, 0.3, 0.1])
    features = rng.normal(size=(samples, width)) + 1.5 * rng.normal(size=(3, width))[labels] / 3
    features = torch.from_numpy(features / width**0.5).float()
    folds = [Fold(rows[rows % 4 != k], rows[rows % 4 == k]) for k in range(4)]
    task = Classification(labels, 3, weights)
    system = Primal(features, folds) if samples > width else Dual(features @ features.T)
    penalty, validated, coefficients = tuned(
        [system] * 5, Validation(task, folds), rows, True, 0.1, lambda: None
    )
    prior = task.prior.numpy()

    def expected(train):
        def objective(flat):
            scores = features[train].double() @ flat.view(width, 3) + task.prior
            losses = cross_entropy(scores, torch.from_numpy(labels[train]), reduction="none")
            share = len(train) / len(folds[0].train)
            return (task.weights[train] * losses).sum() + share * penalty * flat.square().sum() / 2

        def with_gradient(flat):
            gradient, value = torch.func.grad_and_value(objective)(torch.from_numpy(flat))
            return value.item(), gradient.numpy()

        found = minimize(with_gradient, np.zeros(3 * width), jac=True, method="L-BFGS-B")
        return features.numpy() @ found.x.reshape(width, 3)

    ours, theirs = system.predict(coefficients.T).T.numpy(), expected(rows)
    scale = (ours * theirs).sum() / np.square(theirs).sum()
    held_out = np.concatenate([expected(train)[val] for train, val in folds])
    for found, optimum in ((ours + prior, theirs), (validated.scores, held_out)):
        np.testing.assert_allclose(
            softmax(found, axis=1), softmax(scale * optimum + prior, axis=1), atol=0.03
        )


@pytest.mark.parametrize("is_weighted", [False, True])
def test_leave_one_out_ridge_is_scikit_learns_refitted_without_each_sample(is_weighted):
    rng, penalties = np.random.default_rng(0), [0.01, 10, 1e4]
    X, weights = rng.normal(size=(30, 12)), rng.uniform(0.2, 3, 30) if is_weighted else np.ones(30)
    X -= np.average(X, 0, weights)
    targets = 3 + X[:, :2] + rng.normal(size=(30, 2))

    def fitted(penalty, rows):
        return Ridge(penalty).fit(X[rows], targets[rows], weights[rows])

    def left_out(penalty):
        return np.array([fitted(penalty, np.arange(30) != k).predict(X)[k] for k in range(30)])

    best = min(penalties, key=lambda p: (weights @ np.square(left_out(p) - targets)).sum())
    ours = leave_one_out_ridge(X @ X.T, targets, penalties, weights if is_weighted else None)
    assert best == 10
    np.testing.assert_allclose(ours.left_out, left_out(best), atol=1e-8)
    np.testing.assert_allclose(
        X @ X.T @ ours.coefficients + ours.intercept, fitted(best, slice(None)).predict(X)
    )


@pytest.mark.parametrize(
    ("rival", "name", "arrays"),
    [
        ("tangent_space", RIVAL_TITLES["tangent_space"], subjects()),
        ("tangent_space", "tangent space + ridge", powers(120, 40)),
        ("minimum_distance", RIVAL_TITLES["minimum_distance"], subjects()),
    ],
    ids=["logistic", "ridge", "nearest mean"],
)
def test_a_rival_scores_as_its_row_of_a_leaderboard(rival, name, arrays, tmp_path):
    def row_of(**overrides):
        result = run_search(Dataset.from_arrays(**arrays), resolve_settings(overrides), tmp_path)
        (row,) = (row for row in result.leaderboard if row.name == name)
        return row.model_dump(exclude={"fit_seconds", "latency_seconds"})

    assert row_of(rival=rival) == row_of(views={"kinds": ["covariance"]})
