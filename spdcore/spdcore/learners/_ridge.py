"""Ridge regression on given features, with its penalty tuned on the folds."""

import numpy as np
import torch

from spdcore.data import Floats, Rows
from spdcore.learners._logistic import Features, Linear
from spdcore.learners._solvers import Dual, Primal, best_penalty, ridge_coefficients
from spdcore.running import Clock
from spdcore.tasks import Validation


def tuned_ridge(features: Features, validation: Validation, training: Rows, clock: Clock) -> Linear:
    """Fits on the `training` rows."""
    centre = features.mean(0, dtype=np.float64)
    points = torch.from_numpy(features - centre.astype(np.float32))
    spread = float(points.norm()) / len(points) ** 0.5 or 1.0
    points = torch.cat([points / spread, torch.ones(len(points), 1)], 1)
    is_wide, task = points.shape[1] > len(points), validation.task
    system = Dual(points @ points.T) if is_wide else Primal(points, validation.folds)

    def attempt(penalty: float) -> tuple[float, list[Floats]]:
        held_out = [
            system.predict(ridge_coefficients(system, task, train, penalty))[val].double().numpy()
            for train, val in validation.folds
        ]
        return validation.judge(held_out).loss, held_out

    penalty, held_out = best_penalty(attempt, 1.0, clock)
    solution = ridge_coefficients(system, task, training, penalty)
    (final,) = (points.T @ solution if is_wide else solution).T.double().numpy()
    weight = final[None, :-1] / spread
    return Linear(weight, final[-1] - weight @ centre, held_out, penalty * spread**2)
