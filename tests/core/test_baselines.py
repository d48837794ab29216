"""The classical baselines, held to scikit-learn and pyRiemann."""

import numpy as np
import pytest
import torch
from pyriemann.classification import MDM
from pyriemann.tangentspace import TangentSpace
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from spdcore.data import Dataset
from spdcore.data._prepare import prepare_parts
from spdcore.data.splitting._folds import Fold
from spdcore.learners._classical import MinimumDistanceLearner
from spdcore.learners._learner import members_of
from spdcore.learners._logistic import tuned_logistic
from spdcore.learners._problem import Problem
from spdcore.models._baselines import tangent_vectors
from spdcore.running._budget import Clock
from spdcore.running._pool import Pool
from spdcore.spec import Settings
from spdcore.tasks._classification import Classification
from spdcore.tasks._validation import Validation
from synthetic import covariances

DATA = covariances()


def test_tangent_vectors_are_pyriemanns():
    space = TangentSpace().fit(np.eye(6)[None].repeat(2, 0))
    ours = tangent_vectors(torch.from_numpy(DATA["X"])[:, None])
    np.testing.assert_allclose(ours, space.transform(DATA["X"]), atol=1e-9)


def test_minimum_distance_measures_what_pyriemann_does():
    settings, dataset = Settings(), Dataset.from_arrays(DATA["X"], DATA["y"])
    data = prepare_parts(dataset, settings.data, 0, with_test=False, fit_on_validation=True)
    problem = Problem.of(data, settings, Pool())
    fit = MinimumDistanceLearner(0, np.inf).fit(problem, (), Clock(np.inf, lambda: None))
    X = problem.samples.matrices(problem.fitted)
    scores = members_of(fit, problem)[0].classifier(torch.from_numpy(X)).detach()
    expected = MDM().fit(X[:, 0], problem.samples.labels).transform(X[:, 0])
    np.testing.assert_allclose((-scores).sqrt(), expected, atol=0.01)


def noisy_classes(samples, width, signal):
    rng = np.random.default_rng(0)
    labels = rng.choice(3, samples, p=[0.6, 0.3, 0.1])
    features = rng.normal(size=(samples, width)) + signal * rng.normal(size=(3, width))[labels]
    return 5 * features + 20, labels


def tuned(features, labels, weights="none"):
    rows = np.arange(len(labels))
    folds = [Fold(rows[rows % 4 != k], rows[rows % 4 == k]) for k in range(4)]
    validation = Validation(Classification(labels, 3, weights), folds)
    return tuned_logistic(features.astype(np.float32), 3, validation, rows, lambda: False), folds


@pytest.mark.parametrize(("samples", "width"), [(300, 10), (80, 200)])
@pytest.mark.parametrize("weights", ["none", "balanced"])
def test_logistic_regression_finds_scikit_learns_optimum(samples, width, weights):
    features, labels = noisy_classes(samples, width, signal=1.5 / width**0.5)
    linear, folds = tuned(features, labels, weights)

    def expected(rows):
        model = LogisticRegression(
            C=1 / (linear.penalty * len(rows)),
            class_weight=None if weights == "none" else weights,
            solver="newton-cg",
            tol=1e-9,
        )
        return model.fit(features[rows], labels[rows]).predict_proba(features)

    ours = softmax(features @ linear.weight.T + linear.bias, axis=1)
    np.testing.assert_allclose(ours, expected(np.arange(samples)), atol=0.01)
    train, val = folds[1]
    np.testing.assert_allclose(softmax(linear.held_out[1], axis=1), expected(train)[val], atol=0.01)
