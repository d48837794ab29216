"""Makes every view of some of the samples, and lets the alphas weigh them."""

import math
from itertools import chain, zip_longest
from typing import Any, NamedTuple, TypedDict

import numpy as np
import torch
from torch import Tensor

from spdcore.data import Rows, some_of
from spdcore.learners import Problem, ViewAlphas, ViewVectors, view_alphas
from spdcore.running import AutoPlan, Clock, Monitor
from spdcore.spec import Settings, ViewAlphaRecord, ViewWeight
from spdcore.tasks import Validation
from spdcore.views import FittedView, Inputs, described, proposed_views

# The alphas take time with the cube of their samples, and memory with the square.
_FEWEST_SAMPLES, _MOST_SAMPLES, _SAMPLES_PER_SECOND = 200, 1600, 220
_FEWEST_LONG_SAMPLES, _VALUES_PER_SECOND, _MOST_VALUES = 64, 3 * 2**20, 2**27
# The mean of fewer samples is too rough to recentre them by.
_FEWEST_IN_A_DOMAIN = 40
_MOST_VECTOR_VALUES, _MOST_VIEW_BYTES = 2**28, 2_500_000
# Fewer updates would leave the choice of views to chance.
_FEWEST_STEPS = 16
_RANDOM_SPREAD = 0.2
# A lighter view than this costs more than it adds.
_LEAST_WEIGHT = 0.015
# With a view that reads labels, each fold needs a kernel of its own. The more samples there are,
# the more that view must weigh to be worth it.
_WEIGHT_PER_SAMPLE, _ALWAYS_WORTH_FOLDS = 1 / 20_000, 0.3


class Design(TypedDict):
    """Plain data, for the checkpoint."""

    views: list[dict[str, Any]]
    """Each a `ChosenView`, the heaviest first."""
    sharpness: float
    penalty: float


class _Surveyed(NamedTuple):
    fitted: FittedView
    distances: list[Tensor]
    seconds_per_sample: float


def survey_views(
    problem: Problem, inputs: Inputs, domains: int, monitor: Monitor, plan: AutoPlan
) -> Design | None:
    """None if no view suits the data and the settings."""
    settings, began = problem.settings, monitor.seconds
    views = proposed_views(inputs.front.record.profile, settings.views.kinds)
    rows = _subset(problem, inputs, plan.views)
    some, validation = inputs[rows], problem.validation.within(rows)
    training = np.flatnonzero(np.isin(rows, problem.fitted))
    clock = Clock(plan.views, monitor.pulse)  # Even a hurried run sees all views, as they decide.
    # A resumed run takes the same views, whatever its clock.
    count: int | None = monitor.journal.recall("views surveyed")
    surveyed: list[_Surveyed] = []
    for view in views[:count]:
        # The first view also pays for reading the samples, so the cheapest foretells the next.
        least = len(rows) * min((own.seconds_per_sample for own in surveyed), default=0)
        if count is None and surveyed and clock.is_late(least * bool(surveyed[1:])):
            break
        started = clock.seconds
        vectors = ViewVectors.of(view, some, validation, training, domains, clock)
        each = (clock.seconds - started) / len(rows)
        surveyed.append(_Surveyed(vectors.fitted, vectors.squared_distances(), each))
    monitor.journal.remember("views surveyed", len(surveyed))
    if len(surveyed) < len(views):
        monitor.journal.notice(f"The time allowed for {len(surveyed)} of {len(views)} views.")
    if not surveyed:
        return None
    deadline = began + plan.views + plan.alphas
    found = _search(surveyed, validation, settings, monitor, deadline)
    seconds = began + plan.view_search - monitor.seconds
    kept = _affordable(
        surveyed, found.weights, problem, seconds / 2, (monitor.budget - monitor.seconds) / 2
    )
    total = sum(weight for _, weight in kept)
    chosen = [described(view, weight / total).model_dump(mode="json") for view, weight in kept]
    return Design(views=chosen, sharpness=found.sharpness, penalty=found.penalty)


def _subset(problem: Problem, inputs: Inputs, seconds: float) -> Rows:
    by_count = np.clip(_SAMPLES_PER_SECOND * seconds, _FEWEST_SAMPLES, _MOST_SAMPLES)
    by_size = min(_MOST_VALUES, _VALUES_PER_SECOND * seconds) / inputs.values_each
    count = int(min(by_count, max(_FEWEST_LONG_SAMPLES, by_size)))
    # However small a fold's held-out part is, the first stays usable.
    first = [some_of(side, 4) for side in problem.validation.folds[0]]
    rows = _of_few_domains(inputs.samples.domains, problem.validation, count)
    return np.unique(np.concatenate([some_of(rows, count), *first]))


def _of_few_domains(domains: Rows, validation: Validation, count: int) -> Rows:
    """The rows to draw `count` from: those of as many domains, from each fold in turn."""
    by_fold = (np.unique(domains[fold.val]).tolist() for fold in validation.folds)
    in_turn = chain(*zip_longest(*by_fold), np.unique(domains).tolist())
    order, sizes = [own for own in dict.fromkeys(in_turn) if own is not None], np.bincount(domains)
    enough = int(sizes[order].cumsum().searchsorted(count)) + 1
    wanted = max(enough, count // _FEWEST_IN_A_DOMAIN, len(validation.folds))
    return np.flatnonzero(np.isin(domains, order[:wanted]))


def _search(
    surveyed: list[_Surveyed],
    validation: Validation,
    settings: Settings,
    monitor: Monitor,
    deadline: float,
) -> ViewAlphas:
    clock = Clock(math.inf, monitor.pulse)
    distances, names = [own.distances for own in surveyed], [own.fitted.name for own in surveyed]
    held_at = _control(settings, len(names))
    for found in view_alphas(distances, validation, settings.search.relaxation, clock, held_at):
        weights = zip(names, found.weights, strict=True)
        views = [ViewWeight(name=name, weight=min(1, weight)) for name, weight in weights]
        monitor.journal.record(
            ViewAlphaRecord(step=found.step, views=views, alphas=found.alphas, val_loss=found.loss)
        )
        late = (monitor.seconds > deadline or monitor.is_hurried) and found.step >= _FEWEST_STEPS
        if found.step == settings.views.steps or late:
            break
    return found


def _control(settings: Settings, count: int) -> Tensor | None:
    """The alphas of `views.weights`. Random ones leave about as many views as searched ones do."""
    if settings.views.weights == "alphas":
        return None
    drawn = np.random.default_rng([settings.seed, 8]).normal(0, _RANDOM_SPREAD, count)
    return torch.from_numpy(drawn * (settings.views.weights == "random"))


def _affordable(
    surveyed: list[_Surveyed],
    weights: list[float],
    problem: Problem,
    seconds: float,
    most_seconds: float,
) -> list[tuple[FittedView, float]]:
    """The heaviest views, as far as time, memory and the model's size allow, but at least one.

    Quick views cannot stand in for the heaviest, nor for a heavy one that reads labels. Those two
    come first, and may take up to `most_seconds`.
    """
    samples, kept = len(problem.samples), list[tuple[_Surveyed, float]]()
    ranked = sorted(zip(surveyed, weights, strict=True), key=lambda pair: -pair[1])
    supervised = [own for own in ranked[1:] if own[0].fitted.view.reads_labels]
    first = [ranked[0], *(own for own in supervised[:1] if 2 * own[1] >= ranked[0][1])]
    for count in range(1, len(first) + 1):
        if (
            needed := samples * sum(own.seconds_per_sample for own, _ in first[:count])
        ) <= most_seconds:
            seconds = max(seconds, needed)
    ranked.sort(key=lambda pair: not any(pair is own for own in first))
    for own, weight in ranked:
        together = [own, *(other for other, _ in kept)]
        width = sum(other.fitted.width for other in together)
        if len(together) > problem.settings.views.most or (kept and weight < _LEAST_WEIGHT):
            break
        adds_folds = own.fitted.view.reads_labels and not any(
            other.fitted.view.reads_labels for other, _ in kept
        )
        if kept and adds_folds and weight < min(_ALWAYS_WORTH_FOLDS, _WEIGHT_PER_SAMPLE * samples):
            continue
        if (
            samples * sum(other.seconds_per_sample for other in together) <= seconds
            and samples * width <= _MOST_VECTOR_VALUES
            and sum(other.fitted.stored_bytes for other in together) <= _MOST_VIEW_BYTES
            and problem.allows((width + 1) * problem.classes)
        ):
            kept.append((own, max(weight, _LEAST_WEIGHT)))
    kept.sort(key=lambda pair: -pair[1])
    smallest = min(surveyed, key=lambda own: own.fitted.width)
    return [(own.fitted, weight) for own, weight in kept or [(smallest, 1.0)]]
