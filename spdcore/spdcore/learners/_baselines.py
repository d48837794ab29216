"""The two classical baselines, on the plain matrices."""

import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from spdcore.cores import side_by_side
from spdcore.data import Floats, Rows, some_of
from spdcore.geometry import frechet_mean, shrunk
from spdcore.learners._candidate import Candidate
from spdcore.learners._kernels import linear_bases
from spdcore.learners._problem import Problem
from spdcore.learners._vectors import Vectors
from spdcore.models import (
    Member,
    MinimumDistance,
    TangentClassifier,
    by_batch,
    class_scores,
    tangent_vectors,
)
from spdcore.running import Heartbeat, Monitor
from spdcore.solvers import tuned
from spdcore.spec import RIVAL_TITLES, Architecture, ChosenLearner
from spdcore.training import Precision

MINIMUM_DISTANCE = RIVAL_TITLES["minimum_distance"]

_SHRINKAGES, _LEAST_GAIN, _FIRST_PENALTY = (0.0, 0.1, 0.3, 0.6), 0.01, 0.1
_MOST_FEATURE_VALUES = 2**28
# For each row of the matrices, the class means lie this close to the true ones.
_MEAN_TOLERANCE, _MOST_VALUES_IN_A_MEAN, _LOGARITHMS_PER_MEAN = 2e-3, 2**18, 12
# The nearest mean takes a decomposition for each sample and class. These bound their entries.
# It seldom does well on the plain matrices of signals, where its folds get less.
_MOST_ENTRIES_TESTED, _MOST_ENTRIES_VALIDATED, _SHARE_ON_SIGNALS = 2e8, 1e7, 0.2


def linear_name(problem: Problem) -> str:
    return "tangent space + ridge" if problem.is_regression else RIVAL_TITLES["tangent_space"]


class Baselines:
    """A `Learner` of the linear model in the tangent space, and of the nearest class mean."""

    def fit(
        self, problem: Problem, earlier: Sequence[Candidate], monitor: Monitor
    ) -> list[Candidate]:
        monitor.begin("score")
        size, classes, channels = problem.shape
        kinds = {linear_name(problem): "tangent_space", MINIMUM_DISTANCE: "minimum_distance"}
        too_large = {
            "tangent_space": len(problem.samples) * len({*problem.by_part}) * channels * size**2 / 2
            > _MOST_FEATURE_VALUES,
            "minimum_distance": len(problem.data.test) * classes * channels * size**2
            > _MOST_ENTRIES_TESTED,
        }
        # `train` may have fitted one already, as a part of its architecture.
        done = {row.name for row in earlier} | (
            {MINIMUM_DISTANCE} if problem.is_regression else set()
        )
        wanted = {name: kind for name, kind in kinds.items() if name not in done}
        for name in (name for name, kind in wanted.items() if too_large[kind]):
            monitor.journal.notice(f"The leaderboard lacks {name}, as the data is too large.")
        return monitor.side_by_side(
            lambda kind: fit_baseline(kind, problem, monitor.pulse),
            [kind for kind in wanted.values() if not too_large[kind]],
        )


def fit_baseline(learner: ChosenLearner | str, problem: Problem, pulse: Heartbeat) -> Candidate:
    """One that is given by its name alone also has its shrinkage tuned."""
    if getattr(learner, "name", learner) == "minimum_distance":
        return _nearest_mean(problem, pulse)
    if isinstance(learner, ChosenLearner):
        return _tangent_space(learner, problem, pulse)
    best = _tangent_space(
        ChosenLearner(name="tangent_space", penalty=_FIRST_PENALTY), problem, pulse
    )
    for shrinkage in _SHRINKAGES[1:]:
        shrinking = best.design.learners[0].model_copy(update={"shrinkage": shrinkage})
        if (other := _tangent_space(shrinking, problem, pulse)).loss > (
            1 - _LEAST_GAIN
        ) * best.loss:
            break
        best = other
    return best


def _centred_tangents(
    problem: Problem, learner: ChosenLearner, pulse: Heartbeat
) -> tuple[Vectors, Tensor]:
    """The vectors of the plain matrices, and the mean that they have lost."""
    features = torch.empty(len(problem.samples), TangentClassifier(*problem.shape).weight.shape[1])
    dtype = getattr(torch, Precision(problem.settings, problem.data.condition, lambda _: None).name)

    def fill(rows: Rows, batch: Tensor) -> None:
        pulse()
        features[rows] = tangent_vectors(shrunk(batch.to(dtype), learner.shrinkage)).float()

    by_batch(fill, problem.samples)
    centre = features.mean(0)
    return Vectors.scaled(features.sub_(centre)), centre


def _tangent_space(learner: ChosenLearner, problem: Problem, pulse: Heartbeat) -> Candidate:
    began, classifier = time.monotonic(), TangentClassifier(*problem.shape)
    made = {part: _centred_tangents(part, learner, pulse) for part in {*problem.by_part}}
    vectors, centre = made[problem]
    by_part = [made[part][0].by_part[0] for part in problem.by_part]
    bases = linear_bases([(Vectors(by_part, vectors.gain), 1.0)], problem.validation, pulse)
    penalty, validated, coefficients = tuned(
        [basis.system for basis in bases],
        problem.validation,
        problem.fitted,
        not problem.is_regression,
        learner.penalty,
        pulse,
    )
    solved = bases[-1].tensors(coefficients, problem.validation.task.prior)
    weight, shrinkage = solved["weight"], torch.tensor([learner.shrinkage], dtype=torch.float64)
    classifier.load_state_dict(
        {"weight": weight.T, "bias": solved["bias"] - centre @ weight, "shrinkage": shrinkage}
    )
    kind = "ridge" if problem.is_regression else "logistic"
    return Candidate(
        linear_name(problem),
        "baseline",
        f"{kind} regression on the plain matrices, with tuned penalty and shrinkage",
        Architecture(
            learners=[learner.model_copy(update={"penalty": penalty})], samples=problem.limit
        ),
        [Member(classifier)],
        validated,
        time.monotonic() - began,
    )


@torch.no_grad()
def _nearest_mean(problem: Problem, pulse: Heartbeat) -> Candidate:
    (size, classes, channels), samples, began = problem.shape, problem.samples, time.monotonic()
    most_averaged = max(32, _MOST_VALUES_IN_A_MEAN // (channels * size**2))

    def class_means(part: Problem, rows: Rows) -> MinimumDistance:
        classifier, labels = MinimumDistance(*part.shape), samples.labels[rows]

        def mean_of(label: int) -> Tensor:
            pulse()
            members = torch.from_numpy(
                part.samples.matrices(some_of(rows[labels == label], most_averaged))
            )
            return frechet_mean(members.movedim(0, 1), tolerance=_MEAN_TOLERANCE * size)

        present = np.unique(labels)
        classifier.means[present] = torch.stack(side_by_side(mean_of, present))
        return classifier

    def held_out(part: Problem, train: Rows, val: Rows) -> Floats:
        scores = class_scores(class_means(part, train), part.samples[val])
        absent = ~np.isin(np.arange(classes), samples.labels[train])
        return np.where(absent, scores.min(1, keepdims=True), scores)

    candidate = Candidate(
        MINIMUM_DISTANCE,
        "baseline",
        "the nearest class mean in the affine-invariant metric",
        Architecture(learners=[ChosenLearner(name="minimum_distance")], samples=problem.limit),
        [Member(class_means(problem, problem.fitted))],
        seconds=time.monotonic() - began,
    )
    most = _MOST_ENTRIES_VALIDATED * (_SHARE_ON_SIGNALS if problem.has_signals else 1)
    if len(samples) * (classes + _LOGARITHMS_PER_MEAN) * channels * size**2 > most:
        return candidate
    folds = enumerate(problem.validation.folds)
    by_fold = [held_out(problem.of_part(number), *fold) for number, fold in folds]
    return replace(candidate, validated=problem.validation.judge(by_fold))
