"""The two classical baselines, on the plain matrices."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch

from spdcore.data import Rows, some_of
from spdcore.geometry import frechet_mean, shrunk
from spdcore.learners._learner import Fit, solved
from spdcore.learners._logistic import Features, Linear, tuned_logistic
from spdcore.learners._problem import Problem
from spdcore.learners._ridge import tuned_ridge
from spdcore.models import (
    Member,
    MinimumDistance,
    TangentClassifier,
    bounded_batches,
    class_scores,
    tangent_vectors,
)
from spdcore.running import Clock
from spdcore.training import Subset, as_tensors

_SHRINKAGES, _LEAST_GAIN = (0.0, 0.1, 0.3, 0.6), 0.01
_MOST_FEATURE_VALUES = 2**28
_MOST_VALUES_IN_A_MEAN, _LOGARITHMS_PER_MEAN = 2**22, 2
# The class means lie this close to the true ones, where samples lie at distances of 1 or more.
_MEAN_TOLERANCE = 1e-2


class _Tuned(NamedTuple):
    linear: Linear
    shrinkage: float
    loss: float
    seconds_per_sample: float


class TangentLearner:
    """Logistic or ridge regression in the tangent space. It shrinks more while that helps."""

    def fit(self, problem: Problem, folds: Sequence[int], clock: Clock) -> Fit | None:
        """None if the vectors would not fit into memory."""
        if (best := self._tuned(problem, clock)) is None:
            return None
        classifier = TangentClassifier(*problem.shape)
        linear = best.linear
        state = {
            "weight": linear.weight,
            "bias": linear.bias,
            "shrinkage": np.array([best.shrinkage]),
        }
        classifier.load_state_dict(as_tensors(state))
        fit = solved(
            linear.held_out, [Member(classifier)], clock.seconds, best.seconds_per_sample / 2
        )
        fit["cut_short"] = not linear.is_tuned
        return fit

    def _tuned(self, problem: Problem, clock: Clock) -> _Tuned | None:
        width = problem.channels * problem.size * (problem.size + 1) // 2
        if len(problem.samples) * width > _MOST_FEATURE_VALUES:
            return None
        features: Features = np.empty((len(problem.samples), width), np.float32)
        validation, is_late, best = problem.validation, clock.is_late, None
        for shrinkage in _SHRINKAGES:
            began = clock.seconds
            for rows, batch in bounded_batches(problem.samples):
                if is_late() and best is not None:
                    return best
                features[rows] = tangent_vectors(shrunk(batch.double(), shrinkage))
            each = (clock.seconds - began) / len(features)
            if problem.is_regression:
                linear = tuned_ridge(features, validation, problem.fitted, clock)
            else:
                linear = tuned_logistic(
                    features, problem.classes, validation, problem.fitted, is_late
                )
            loss = validation.judge(linear.held_out).loss
            # A fit that the clock cut short may score well on the folds and still be unfinished.
            if best is not None and (loss > (1 - _LEAST_GAIN) * best.loss or is_late()):
                break
            best = _Tuned(linear, shrinkage, loss, each)
            if is_late(clock.seconds - began):
                break
        return best


@dataclass(frozen=True)
class MinimumDistanceLearner:
    """It takes a decomposition for each sample and class, so many classes can rule it out."""

    test_samples: int
    seconds_with_folds: float
    """If the folds would take it past this, it goes without them."""

    def fit(self, problem: Problem, folds: Sequence[int], clock: Clock) -> Fit | None:
        # One mean cannot be interrupted, so its cost is foretold by that of a few logarithms.
        began, some = clock.seconds, problem.fitted[:16]
        tangent_vectors(torch.from_numpy(problem.samples.matrices(some)).double())
        averaged = min(len(problem.fitted), problem.classes * _most_averaged(problem))
        if clock.is_late(_LOGARITHMS_PER_MEAN * averaged * (clock.seconds - began) / len(some)):
            return None
        if (final := _class_means(problem, problem.fitted, clock)) is None:
            return None
        fit_seconds, probe = clock.seconds, problem.fitted[:16]
        class_scores(final, Subset(problem.samples, probe))
        each = (clock.seconds - fit_seconds) / len(probe)
        if clock.is_late(each * self.test_samples):
            return None
        held_out = []
        more_seconds = len(folds) * fit_seconds + each * (len(problem.samples) + self.test_samples)
        if clock.seconds + more_seconds <= self.seconds_with_folds:
            for train, val in (problem.validation.folds[fold] for fold in folds):
                if (partial_fit := _class_means(problem, train, clock)) is None:
                    return None
                scores = class_scores(partial_fit, Subset(problem.samples, val))
                absent = ~np.isin(np.arange(problem.classes), problem.samples.labels[train])
                held_out.append(np.where(absent, scores.min(1, keepdims=True), scores))
        # It was timed in float64 already, where the other learners are timed in float32.
        return solved(held_out, [Member(final)], fit_seconds, each / 3)


def _most_averaged(problem: Problem) -> int:
    return int(np.clip(_MOST_VALUES_IN_A_MEAN // (problem.channels * problem.size**2), 32, 1000))


@torch.no_grad()
def _class_means(problem: Problem, rows: Rows, clock: Clock) -> MinimumDistance | None:
    classifier, labels = MinimumDistance(*problem.shape), problem.samples.labels[rows]
    most = _most_averaged(problem)
    for label in np.unique(labels):
        if clock.is_late():
            return None
        members = torch.from_numpy(problem.samples.matrices(some_of(rows[labels == label], most)))
        classifier.means[label] = frechet_mean(members.movedim(0, 1), tolerance=_MEAN_TOLERANCE)
    return classifier
