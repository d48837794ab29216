"""Ridge and logistic regression on a `System`, with a penalty tuned on folds."""

from collections.abc import Callable, Sequence
from itertools import groupby
from operator import itemgetter
from statistics import fmean

import torch
from torch import Tensor

from spdcore.cores import side_by_side
from spdcore.data import Fold, Rows
from spdcore.solvers._systems import System, shares_in
from spdcore.tasks import Task, Validated, Validation

_MOST_STEPS, _MOST_SHORTENINGS, _TOLERANCE = 12, 8, 2e-4
# The logistic loss's curvature on a typical sample, for the preconditioner.
_CURVATURE = 0.03
_PENALTY_STEP, _PENALTY_RANGE = 4.0, (1e-4, 1e4)
# The loss levels out at small penalties, so a step down must save this share of it.
_LEAST_GAIN = 1e-3

Direction = tuple[Tensor, Tensor]
"""A change of the coefficients, and that of their scores."""


def ridge_coefficients(
    system: System, task: Task, trains: Sequence[Rows], penalty: float
) -> Tensor:
    """Minimises Σ w ‖f − y‖² + λ ‖f‖² over each of `trains`, for targets less their mean."""
    return system.ridge(trains, task.weights, penalty)((task.targets - task.expected(task.prior)).T)


def logistic_coefficients(
    system: System, task: Task, trains: Sequence[Rows], penalty: float
) -> Tensor:
    """Minimises Σ w loss(prior + f) + λ ‖f‖² / 2 over each of `trains`, by conjugate gradients.

    One ridge factorisation is the preconditioner of every step.
    """
    solve, shares = (
        system.ridge(trains, task.weights, penalty / _CURVATURE),
        shares_in(trains, task.weights),
    )
    targets, prior = task.targets.T.contiguous(), task.prior[:, None]
    scores = torch.zeros(len(trains), *targets.shape)
    coefficients = torch.zeros(*scores.shape[:2], system.width)

    def expected(scores: Tensor) -> tuple[Tensor, Tensor]:
        """The probabilities, and the loss's gradient in the scores."""
        chances = (prior + scores).softmax(1)
        return chances, (chances - targets).mul_(shares)

    def slope(direction: Direction, gradient: Tensor, at: Tensor) -> float:
        """The objective's, `at` some coefficients where the loss has that `gradient`."""
        of_loss = float(gradient.flatten() @ direction[1].flatten())
        return of_loss + penalty * system.inner(at, *direction)

    (chances, gradient), previous = expected(scores), None
    for _ in range(_MOST_STEPS):
        change = solve(scores.sub(chances - targets, alpha=1 / _CURVATURE)) - coefficients
        direction = steepest = change, system.predict(change)
        if -(descent := slope(steepest, gradient, coefficients)) < _TOLERANCE * sum(
            map(len, trains)
        ):
            break
        if previous is not None:
            last_steepest, last_descent, last_direction = previous
            beta = max(0.0, (descent - slope(last_steepest, gradient, coefficients)) / last_descent)
            direction = (
                change + beta * last_direction[0],
                steepest[1].add(last_direction[1], alpha=beta),
            )
        if (falling := slope(direction, gradient, coefficients)) >= 0:
            direction, falling = steepest, descent
        # Newton's step along the direction, shortened while it overshoots the minimum by much.
        moved = direction[1] - (chances * direction[1]).sum(1, keepdim=True)
        curvature = float(moved.square_().mul_(shares).flatten() @ chances.flatten())
        length = -falling / (curvature + penalty * system.inner(direction[0], *direction))
        for _ in range(_MOST_SHORTENINGS):
            after = coefficients + length * direction[0], scores.add(direction[1], alpha=length)
            chances, gradient = expected(after[1])
            if (rising := slope(direction, gradient, after[0])) < -falling / 2:
                break
            length *= falling / (falling - rising)
        (coefficients, scores), previous = after, (steepest, descent, direction)
    return coefficients


def tuned(
    systems: Sequence[System],
    validation: Validation,
    fitted: Rows,
    is_logistic: bool,
    start: float,
    pulse: Callable[[], None],
) -> tuple[float, Validated, Tensor]:
    """The best penalty, its held-out scores, and the coefficients for the `fitted` rows.

    There is a system for each fold and then one for that final fit. Its scores are those of the
    coefficients plus the task's prior.
    """
    task, held_out = validation.task, validation.held_out()
    solve, prior = logistic_coefficients if is_logistic else ridge_coefficients, task.prior.numpy()

    groups = [
        (system, [fold for _, fold in alike])
        for system, alike in groupby(zip(systems, validation.folds, strict=False), itemgetter(0))
    ]

    def attempt(penalty: float) -> Validated:
        def held_out_scores(group: tuple[System, list[Fold]]) -> Tensor:
            pulse()
            system, folds = group
            fits = solve(system, task, [fold.train for fold in folds], penalty)
            return torch.cat([*map(system.predict_rows, fits, (fold.val for fold in folds))])

        scores = torch.cat(side_by_side(held_out_scores, groups))
        return held_out.calibrate(scores.double().numpy(), prior)

    penalty, best = _best_penalty(attempt, start)
    # The loss is a sum. Under the folds' penalty, more samples would give larger scores than those
    # that the scale was found for.
    growth = len(fitted) / fmean(len(fold.train) for fold in validation.folds)
    final = best.scale * solve(systems[-1], task, [fitted], growth * penalty)[0].T
    return penalty, held_out.calibrate(best.scale * best.scores + prior), final


def _best_penalty(attempt: Callable[[float], Validated], start: float) -> tuple[float, Validated]:
    """Walks from `start` while the loss falls. From its end it stays put."""
    penalty, best = start, attempt(start)
    for factor, gain in ((_PENALTY_STEP, 0), (1 / _PENALTY_STEP, _LEAST_GAIN)):
        while _PENALTY_RANGE[0] <= factor * penalty <= _PENALTY_RANGE[1]:
            if (other := attempt(factor * penalty)).loss >= (1 - gain) * best.loss:
                break
            penalty, best = factor * penalty, other
        if penalty != start:
            break
    return penalty, best
