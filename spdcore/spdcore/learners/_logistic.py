"""Multinomial logistic regression, with its penalty tuned on validation folds."""

import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.optimize import minimize

from spdcore.data import Floats, Rows, chunks
from spdcore.tasks import Classification, Validation, sample_weights

Features = NDArray[np.float32]

# Penalties in units of the features' total variance, from the strongest down.
_PENALTIES = np.logspace(0, -6, 10)
_PATIENCE, _FEWEST_STEPS = 2, 3
_LARGEST_DECOMPOSITION, _NEGLIGIBLE_VARIANCE = 3000, 1e-7
_SOLVER_OPTIONS = {"maxiter": 150, "ftol": 1e-6, "gtol": 1e-6}


class Linear(NamedTuple):
    weight: Floats
    """(classes, features)"""
    bias: Floats
    held_out: list[Floats]
    """The scores on each fold."""
    penalty: float
    """λ in: mean loss + λ ‖weight‖² / 2."""
    is_tuned: bool = True
    """False if the time ran out while the loss was still falling."""


def tuned_logistic(
    features: Features,
    classes: int,
    validation: Validation,
    training: Rows,
    is_late: Callable[[], bool],
) -> Linear:
    """Fits on the `training` rows. It overwrites `features`, and hurries once it `is_late`."""
    centre = features.mean(0, dtype=np.float64)
    features -= centre
    spread = float(np.sqrt(np.einsum("ij,ij->", features, features) / len(features))) or 1.0
    features /= spread
    coordinates, back = _principal_axes(features)
    folds = validation.folds
    solver = _Solver(coordinates, validation, is_late)
    solution = np.zeros((len(folds), classes, coordinates.shape[1] + 1))
    path = []
    for penalty in _PENALTIES:
        solution = solver.solve([fold.train for fold in folds], penalty, solution)
        scores = solver.scores(solution)
        held_out = [scores[fold.val, k].astype(np.float64) for k, fold in enumerate(folds)]
        path.append((validation.judge(held_out).loss, penalty, solution.mean(0), held_out))
        best = int(np.argmin([loss for loss, *_ in path]))
        if len(path) - best > _PATIENCE or is_late():
            break
    _, penalty, start, held_out = path[best]
    (final,) = solver.solve([training], penalty, start[None])
    weight, is_tuned = (
        back(final[:, :-1]) / spread,
        best + 1 < len(path) or best + 1 == len(_PENALTIES),
    )
    return Linear(weight, final[:, -1] - weight @ centre, held_out, penalty * spread**2, is_tuned)


def _principal_axes(features: Features) -> tuple[Features, Callable[[Floats], Floats]]:
    """Uncorrelated coordinates, in which the solver needs few steps, and the way back from them.

    The penalty is the same in any orthonormal basis, and the solution lies in the samples' span.
    """
    if min(features.shape) > _LARGEST_DECOMPOSITION:
        return features, lambda weight: weight
    wide = features.shape[1] > len(features)
    values, vectors = np.linalg.eigh(features @ features.T if wide else features.T @ features)
    kept = values >= _NEGLIGIBLE_VARIANCE * values[-1]
    roots, vectors = np.sqrt(values[kept].clip(1e-30)), vectors[:, kept]
    if wide:
        return vectors * roots, lambda weight: (weight / roots).astype("f4") @ vectors.T @ features
    coordinates = features[:, : len(roots)]
    for rows in chunks(*features.shape):
        coordinates[rows] = features[rows] @ vectors
    return coordinates, lambda weight: weight @ vectors.T


class _Solver:
    """Solves for several sets of rows at once, so that one pass over the features serves all."""

    def __init__(
        self, features: Features, validation: Validation, is_late: Callable[[], bool]
    ) -> None:
        self._features, self._validation, self._is_late = features, validation, is_late
        self._truth = validation.task.targets.numpy()[:, None]
        self._variances = np.einsum("ij,ij->j", features, features) / len(features)

    def scores(self, solution: Floats) -> Features:
        """(samples, sets, classes) for a solution (sets, classes, features + 1)."""
        flat = solution.reshape(-1, solution.shape[-1]).astype(np.float32)
        scores: Features = self._features @ flat[:, :-1].T + flat[:, -1]
        return scores.reshape(-1, *solution.shape[:2])

    def solve(self, sets: Sequence[Rows], penalty: float, start: Floats) -> Floats:
        task = self._validation.task
        assert isinstance(task, Classification)
        labels, kind = task.labels, task.class_weights
        shares = np.zeros((len(labels), len(sets), 1), np.float32)
        for k, rows in enumerate(sets):
            shares[rows, k, 0] = sample_weights(labels[rows], kind) / len(rows)
        penalties = np.append(np.full(len(self._variances), penalty), 0)
        # Steps in these units meet about equal curvature in every direction.
        units = (0.1 * np.append(self._variances, 1) + penalties) ** -0.5

        def objective(point: Floats) -> tuple[float, Floats]:
            solution = point.reshape(start.shape) * units
            logs = torch.from_numpy(self.scores(solution)).log_softmax(-1).numpy()
            errors = (shares * (np.exp(logs) - self._truth)).reshape(len(labels), -1)
            slope = np.column_stack([errors.T @ self._features, errors.sum(0)])
            loss = -(shares * self._truth * logs).sum(dtype=np.float64)
            gradient = (slope.reshape(start.shape) + penalties * solution) * units
            return loss + (penalties * solution**2).sum() / 2, gradient.ravel()

        steps = itertools.count(1)

        def stop_if_late(_: object) -> None:
            if self._is_late() and next(steps) >= _FEWEST_STEPS:
                raise StopIteration

        found = minimize(
            objective,
            (start / units).ravel(),
            jac=True,
            method="L-BFGS-B",
            callback=stop_if_late,
            options=_SOLVER_OPTIONS,
        )
        solution: Floats = found.x.reshape(start.shape) * units
        return solution
