"""Fits the two classical baselines, on the folds and then on all of the training data."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypedDict

import numpy as np
import torch

from spdcore.data._arrays import some_of
from spdcore.experiments._entries import MINIMUM_DISTANCE, TANGENT_SPACE, Entry
from spdcore.experiments._pool import Pool, Pulse, Task, run_remembered
from spdcore.experiments._problem import Problem
from spdcore.geometry import frechet_mean
from spdcore.geometry._maps import shrunk
from spdcore.models._baselines import MinimumDistance, TangentClassifier, tangent_vectors
from spdcore.models._inference import bounded_batches, class_scores
from spdcore.models._model import Member
from spdcore.training._batches import Floats, Rows, Subset
from spdcore.training._calibration import Judged
from spdcore.training._epochs import as_tensors
from spdcore.training._logistic import Features, Linear, tuned_logistic
from spdcore.training._monitor import Monitor

# The linear model is the one to beat, so it gets most of the time.
_LINEAR_SHARE = 0.75
_SHRINKAGES, _LEAST_GAIN = (0.0, 0.1, 0.3, 0.6), 0.01
_MOST_FEATURE_VALUES = 2**28
_MOST_VALUES_IN_A_MEAN = 2**22
# The class means lie this close to the true ones, where samples lie at distances of 1 or more.
_MEAN_TOLERANCE = 1e-2


class ClassicalFit(TypedDict):
    state: dict[str, Any]
    held_out: list[Floats]
    seconds: float


class _Clock:
    def __init__(self, seconds: float, pulse: Pulse) -> None:
        self._started, self._limit, self._pulse = time.monotonic(), seconds, pulse

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def is_late(self, more_seconds: float = 0) -> bool:
        self._pulse()
        return self.seconds + more_seconds > self._limit


def classical_entries(
    problem: Problem, pool: Pool, monitor: Monitor, seconds: float, test_samples: int
) -> dict[str, tuple[Entry, list[Floats]]]:
    """Each baseline that fits into `seconds`, with its scores on the folds."""
    if problem.settings.baselines == "none":
        return {}
    journal = monitor.journal
    linear, rest = _LINEAR_SHARE * seconds, (1 - _LINEAR_SHARE) * seconds
    # Beside the linear model, the means may take as long as it does rather than be left out.
    longest = linear if pool.lanes > 1 else rest
    tasks: dict[str, Task] = {
        TANGENT_SPACE: partial(_fit_tangent, problem, linear),
        MINIMUM_DISTANCE: partial(_fit_minimum_distance, problem, test_samples, longest, rest),
    }
    fits: dict[str, ClassicalFit | None] = run_remembered(pool, tasks, journal, monitor.pulse)
    entries = {}
    for name, fit in fits.items():
        if fit is None:
            journal.notice(f"The leaderboard lacks {name}, which needs more time or memory.")
            continue
        kind = TangentClassifier if name == TANGENT_SPACE else MinimumDistance
        classifier = kind(*problem.shape)
        classifier.load_state_dict(as_tensors(fit["state"]))
        entry = Entry(name, "baseline", _DESCRIPTIONS[name], [Member(classifier)], fit["seconds"])
        entries[name] = entry, fit["held_out"]
    return entries


_DESCRIPTIONS = {
    TANGENT_SPACE: "logistic regression in the tangent space, with tuned penalty and shrinkage",
    MINIMUM_DISTANCE: "the nearest class mean in the affine-invariant metric",
}


class TunedLinear(NamedTuple):
    linear: Linear
    shrinkage: float
    judged: Judged


def tangent_logistic(
    problem: Problem, is_late: Callable[[], bool], shrink: bool = True
) -> TunedLinear | None:
    """Shrinks more for as long as that helps. None if the vectors would not fit into memory."""
    width = problem.channels * problem.size * (problem.size + 1) // 2
    if len(problem.samples) * width > _MOST_FEATURE_VALUES:
        return None
    features: Features = np.empty((len(problem.samples), width), np.float32)
    validation, best = problem.validation, None
    for shrinkage in _SHRINKAGES if shrink else _SHRINKAGES[:1]:
        for rows, batch in bounded_batches(problem.samples):
            if is_late() and best is not None:
                return best
            features[rows] = tangent_vectors(shrunk(batch.double(), shrinkage))
        linear = tuned_logistic(features, problem.classes, validation, problem.fitted, is_late)
        judged = validation.judge(linear.held_out)
        # A fit that the clock cut short may score well on the folds and still be unfinished.
        if best is not None and (judged.loss > (1 - _LEAST_GAIN) * best.judged.loss or is_late()):
            break
        best = TunedLinear(linear, shrinkage, judged)
    return best


def _fit_tangent(problem: Problem, seconds: float, pulse: Pulse) -> ClassicalFit | None:
    clock = _Clock(seconds, pulse)
    if (tuned := tangent_logistic(problem, clock.is_late)) is None:
        return None
    linear = tuned.linear
    state = {"weight": linear.weight, "bias": linear.bias, "shrinkage": np.array([tuned.shrinkage])}
    return ClassicalFit(state=state, held_out=linear.held_out, seconds=clock.seconds)


def _fit_minimum_distance(
    problem: Problem, test_samples: int, seconds: float, seconds_with_folds: float, pulse: Pulse
) -> ClassicalFit | None:
    """It takes a decomposition for each sample and class, so many classes can rule it out."""
    clock = _Clock(seconds, pulse)
    if (final := _class_means(problem, problem.fitted, clock)) is None:
        return None
    fit_seconds, probe = clock.seconds, problem.fitted[:16]
    class_scores(final, Subset(problem.samples, probe))
    each = (clock.seconds - fit_seconds) / len(probe)
    if clock.is_late(each * test_samples):
        return None
    held_out = []
    folds = problem.validation.folds
    more_seconds = len(folds) * fit_seconds + each * (len(problem.samples) + test_samples)
    if clock.seconds + more_seconds <= seconds_with_folds:
        for train, val in folds:
            if (partial_fit := _class_means(problem, train, clock)) is None:
                return None
            scores = class_scores(partial_fit, Subset(problem.samples, val))
            absent = ~np.isin(np.arange(problem.classes), problem.samples.labels[train])
            held_out.append(np.where(absent, scores.min(1, keepdims=True), scores))
    state = {"means": final.means.numpy(force=True)}
    return ClassicalFit(state=state, held_out=held_out, seconds=fit_seconds)


@torch.no_grad()
def _class_means(problem: Problem, rows: Rows, clock: _Clock) -> MinimumDistance | None:
    classifier, labels = MinimumDistance(*problem.shape), problem.samples.labels[rows]
    most = max(32, _MOST_VALUES_IN_A_MEAN // (problem.channels * problem.size**2))
    for label in np.unique(labels):
        if clock.is_late():
            return None
        members = torch.from_numpy(problem.samples.matrices(some_of(rows[labels == label], most)))
        classifier.means[label] = frechet_mean(members.movedim(0, 1), tolerance=_MEAN_TOLERANCE)
    return classifier
