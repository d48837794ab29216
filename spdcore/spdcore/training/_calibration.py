"""Judges class scores on held-out samples, by their log loss at the best temperature.

Accuracy on a few hundred samples moves in coarse, noisy steps. The loss also sees near misses.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from spdcore.data._folds import Fold
from spdcore.training._batches import ClassWeights, Floats, Rows, sample_weights

_LOG_SCALE_RANGE = (-8.0, 8.0)


@dataclass(frozen=True, eq=False)
class Judged:
    scores: Floats
    scale: float
    """The inverse temperature."""
    losses: Floats
    """Each sample's, times its class's weight."""
    accuracy: float

    @property
    def loss(self) -> float:
        return float(self.losses.mean())


def clearly_lower(losses: Floats, others: Floats) -> bool:
    """Whether they are lower by more than one standard error of the paired difference."""
    gains = others - losses
    return bool(gains.mean() > gains.std() / np.sqrt(len(gains)))


@dataclass(frozen=True, eq=False)
class Validation:
    """Folds over some labelled samples."""

    labels: Rows
    folds: Sequence[Fold]
    class_weights: ClassWeights

    def judge(self, by_fold: Sequence[Floats]) -> Judged:
        """Takes the scores of the first folds' held-out samples, of as many folds as are given."""
        return self.judge_joined(np.concatenate(by_fold))

    def judge_joined(self, scores: Floats) -> Judged:
        labels = self.labels[np.concatenate([fold.val for fold in self.folds])[: len(scores)]]
        weights = sample_weights(labels, self.class_weights)
        # Platt's doubt: without it, a faultless score on few samples would claim certainty.
        doubt = 1 / (len(labels) + 2)

        def losses(log_scale: float) -> Floats:
            logs = log_softmax(np.exp(log_scale) * scores, axis=1)
            own = logs[np.arange(len(labels)), labels]
            weighted: Floats = -weights * ((1 - doubt) * own + doubt * logs.mean(1))
            return weighted

        best = minimize_scalar(lambda x: losses(x).mean(), bounds=_LOG_SCALE_RANGE).x
        accuracy = float((scores.argmax(1) == labels).mean())
        return Judged(scores, float(np.exp(best)), losses(best), accuracy)
