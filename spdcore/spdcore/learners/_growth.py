"""Grows the branches: by further kinds of view, then by a front, then by an operation.

With more candidates the held-out loss always falls, whether they help or not. So each step is taken
twice, on one half of the folds each, and is judged on the half that it has not seen.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from spdcore.cores import side_by_side
from spdcore.data import Fold
from spdcore.learners._alphas import ViewAlphas, loss_at, pulls, settled, view_alphas
from spdcore.learners._candidate import Candidate
from spdcore.learners._problem import Problem
from spdcore.learners._survey import Survey, Weights
from spdcore.learners._view_learners import fitted_learners
from spdcore.learners._view_search import ALL_VIEWS
from spdcore.running import Monitor
from spdcore.spec import GrowthStep
from spdcore.tasks import Validation
from spdcore.views import View, proposed_views, with_a_front, with_an_operation

_GROWN_BY_FRONTS, _GROWN_BY_OPERATIONS = 2, 3
# So many candidates with the steepest gradient enter, with this weight together, for so many steps.
_ENTERING, _ENTERING_WEIGHT, _STEPS = 6, 0.3, 12
# The old weights were tuned on all folds, which flatters them by about this much of the loss. So
# where validation cannot tell, the model becomes broader. An operation adds no breadth.
_ALLOWANCE = 0.005
# No luck of choosing brings the loss down to this share, so such a step needs no second opinion.
_LEAP = 0.65
# How far the weights may move to where a step has taken them.
_SHARES = (0.0, 0.5, 1.0)


@dataclass(frozen=True)
class _Judges:
    """The held-out samples on which a loss is taken: all of the survey's, or a half."""

    folds: Sequence[int]
    validation: Validation


class Growth:
    """A `Learner` that goes on from the weighted views of the round before."""

    def fit(
        self, problem: Problem, earlier: Sequence[Candidate], monitor: Monitor
    ) -> list[Candidate]:
        survey = ALL_VIEWS.survey(problem)
        with monitor.part(0, 0.05):
            if not (found := ALL_VIEWS.weighed(survey, problem, monitor)):
                return []
        (weights, kernel), whole = found, _whole(survey.validation)
        state = settled(
            survey.distances(weights, whole.folds), [*weights.values()], kernel, survey.validation
        )
        steps = [_step("all views", survey, weights, 0, 1, state.loss)]
        for number, (name, propose) in enumerate(proposers := _proposers(problem, survey).items()):
            with monitor.part(*(0.05 + 0.5 * k / len(proposers) for k in (number, number + 1))):
                proposed = [view for view in propose(weights) if view not in weights]
                if not (new := survey.made(proposed, monitor, weights)):
                    continue
                weights, state, share = _grown(weights, state, new, survey, problem, monitor)
                survey.keep_only(weights)
                state = state._replace(loss=_loss(weights, state, survey, whole))
                steps.append(_step(name, survey, weights, len(new), share, state.loss))
        with monitor.part(0.55, 1):
            candidates = fitted_learners(survey, weights, state, problem, monitor)
        if candidates:  # Otherwise the model of the round before stays.
            monitor.journal.attach("growth", steps)
        return candidates


def _proposers(problem: Problem, survey: Survey) -> dict[str, Callable[[Weights], Iterator[View]]]:
    """Each step's name, and its candidates given the weights so far, the heaviest first."""
    settings, profile = problem.settings.views, problem.inputs.front.record.profile

    def kinds(_: Weights) -> Iterator[View]:
        yield from proposed_views(profile, None, screened=True) if settings.kinds is None else ()

    def fronts(weights: Weights) -> Iterator[View]:
        for view in islice(survey.alone(weights), _GROWN_BY_FRONTS):
            yield from with_a_front(view, profile, settings.growing_parts)

    def operations(weights: Weights) -> Iterator[View]:
        for view in islice(survey.alone(weights), _GROWN_BY_OPERATIONS):
            yield from with_an_operation(survey.fitted[view], settings.growing_parts)

    def further_operations(weights: Weights) -> Iterator[View]:
        yield from operations(
            {view: x for view, x in weights.items() if view.operations and x >= 0.15}
        )

    return {
        "further kinds": kinds,
        "fronts": fronts,
        "operations": operations,
        "second operations": further_operations,
    }


def _grown(
    weights: Weights,
    state: ViewAlphas,
    new: list[View],
    survey: Survey,
    problem: Problem,
    monitor: Monitor,
) -> tuple[Weights, ViewAlphas, float]:
    """The weights after one step, their kernel, and the share by which they have moved."""
    halves = _halves(survey.validation)
    found = side_by_side(
        lambda x: _weighed(weights, state, new, survey, x, problem, monitor), halves
    )

    whole, before = _whole(survey.validation), state.loss
    if sum(kernel.loss for _, kernel in found) / len(found) < _LEAP * before:
        moved, kernel = _weighed(weights, state, new, survey, whole, problem, monitor, 2 * _STEPS)
        if kernel.loss < _LEAP * before:
            return survey.heaviest(moved, len(moved)), kernel, 1.0

    def unseen_loss(share: float) -> float:
        return sum(
            _loss(_between(weights, moved, share), kernel if share == 1 else state, survey, half)
            for (moved, kernel), half in zip(found, halves[::-1], strict=True)
        ) / len(halves)

    allowance = 0 if all(view.operations for view in new) else _ALLOWANCE
    losses = dict(zip(_SHARES, side_by_side(unseen_loss, _SHARES), strict=True))
    losses[0] += allowance
    share = min(losses, key=losses.__getitem__)
    (first, one), (second, other) = found
    if share == 1:
        sharpness, penalty = (
            (one.sharpness * other.sharpness) ** 0.5,
            (one.penalty * other.penalty) ** 0.5,
        )
        state = state._replace(sharpness=sharpness, penalty=penalty)
    moved = _between(weights, _between(first, second, 0.5), share)
    return survey.heaviest(moved, len(moved)), state, share


def _whole(validation: Validation) -> _Judges:
    return _Judges(range(len(validation.folds)), validation)


def _halves(validation: Validation) -> list[_Judges]:
    task, folds = validation.task, validation.folds
    if len(folds) == 1:
        (train, val), middle = folds[0], len(folds[0].val) // 2
        sides = val[: max(1, middle)], val[middle:]
        return [_Judges([0], Validation(task, [Fold(train, side)])) for side in sides]
    return [_Judges(range(k, len(folds), 2), Validation(task, folds[k::2])) for k in (0, 1)]


def _weighed(
    weights: Weights,
    state: ViewAlphas,
    new: list[View],
    survey: Survey,
    judges: _Judges,
    problem: Problem,
    monitor: Monitor,
    steps: int = _STEPS,
) -> tuple[Weights, ViewAlphas]:
    """Where the alphas end before these `judges`, with the `new` views that they favour."""

    def with_some_of(views: list[View]) -> tuple[Weights, ViewAlphas]:
        start = _between(weights, dict.fromkeys(views, 1 / len(views)), _ENTERING_WEIGHT)
        distances = survey.distances(start, judges.folds)
        return start, settled(distances, [*start.values()], state, judges.validation)

    # At a weight of zero the gradient is that of a kernel tuned without them, and is erratic.
    start, at = with_some_of(new)
    if len(new) > _ENTERING:
        pull = pulls(survey.distances(start, judges.folds), at, judges.validation)[len(weights) :]
        order = np.argsort(-pull.numpy(), kind="stable")
        start, at = with_some_of([new[place] for place in order[:_ENTERING]])
    updates = view_alphas(
        survey.distances(start, judges.folds),
        judges.validation,
        problem.settings.search.relaxation,
        after=at,
    )
    for _ in range(1 + min(steps, problem.settings.views.steps)):
        monitor.pulse()
        state = next(updates)
    return dict(zip(start, state.weights, strict=True)), state


def _between(first: Weights, second: Weights, share: float) -> Weights:
    return {
        view: (1 - share) * first.get(view, 0) + share * second.get(view, 0)
        for view in first | second
    }


def _loss(weights: Weights, state: ViewAlphas, survey: Survey, judges: _Judges) -> float:
    at = state._replace(weights=[*weights.values()])
    return loss_at(survey.distances(weights, judges.folds), at, judges.validation)


def _step(
    name: str, survey: Survey, weights: Weights, tried: int, share: float, loss: float
) -> dict[str, object]:
    views = survey.described(weights)
    return GrowthStep(name=name, views=views, tried=tried, share=share, val_loss=loss).model_dump(
        mode="json"
    )
