"""Classes as targets. Scores are judged by their log loss at the best temperature.

Accuracy on a few hundred samples moves in coarse, noisy steps. The loss also sees near misses.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
import torch
from torch import Tensor

from spdcore.data import Array, Floats, Rows

ClassWeights = Literal["none", "balanced"]

_SCALE_RANGE, _TOLERANCE, _MOST_STEPS = (math.exp(-8), math.exp(8)), 1e-5, 60


@dataclass(frozen=True, eq=False)
class Validated:
    """A model's scores on samples that it has not learned from."""

    scores: Floats
    scale: float
    """The inverse temperature."""
    losses: Floats
    """Each sample's, times its class's weight."""
    accuracy: float | None
    """None in a regression."""

    @property
    def loss(self) -> float:
        return float(self.losses.mean())


def sample_weights(labels: Array, kind: ClassWeights) -> Floats:
    """Weights with a mean of one. Under `balanced` those of each class have the same sum."""
    if kind == "none" or labels.dtype.kind != "i":
        return np.ones(len(labels))
    weights = 1 / np.bincount(labels)[labels]
    scaled: Floats = weights / weights.mean()
    return scaled


def mixed(weighted_scores: Iterable[tuple[Floats, float]]) -> Floats:
    """The scores of several models as those of one."""
    total: Floats = np.sum([weight * scores for scores, weight in weighted_scores], axis=0)
    return total


def class_probabilities(scores: Floats) -> Floats:
    return torch.tensor(scores).softmax(1).numpy()


@dataclass(frozen=True, eq=False)
class Classification:
    """Some samples' classes. Views and kernel learners know them only as a `Task`."""

    labels: Rows
    outputs: int
    """Scores per sample: one for each class."""
    class_weights: ClassWeights = "none"

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: Rows) -> Self:
        return replace(self, labels=self.labels[rows])

    @cached_property
    def targets(self) -> Tensor:
        """(samples, outputs): one-hot rows."""
        return torch.eye(self.outputs)[self.labels]

    @cached_property
    def weights(self) -> Tensor:
        return torch.from_numpy(sample_weights(self.labels, self.class_weights)).float()

    @cached_property
    def prior(self) -> Tensor:
        """The scores of a model that sees no input."""
        return ((self.weights @ self.targets + 0.5) / (len(self) + self.outputs / 2)).log()

    def expected(self, scores: Tensor) -> Tensor:
        """The targets that `scores` predict. Less the true ones, they are the loss's gradient."""
        return scores.softmax(-1)

    def loss(self, scores: Tensor) -> Tensor:
        """The mean loss."""
        return -(self.weights * (self._doubted.T * scores.T.log_softmax(0)).sum(0)).mean()

    def loss_gradient(self, scores: Tensor) -> Tensor:
        return self.weights[:, None] * (scores.softmax(1) - self._doubted) / len(self)

    def calibrate(self, scores: Floats, offset: Floats | float = 0.0) -> Validated:
        """Finds the scale at which `scale * scores + offset` has the least loss.

        The loss is convex in the scale. Newton's steps find it, and bisection where they stray.
        """
        weights, samples = sample_weights(self.labels, self.class_weights), np.arange(len(self))
        # With the classes first, each sum over them adds whole rows, which is several times faster.
        by_class, offsets = np.array(scores.T, float, order="C"), np.reshape(offset, (-1, 1))

        def of_truth(values: Floats) -> Floats:
            true = values[self.labels, samples]
            return np.asarray((1 - self._doubt) * true + self._doubt * values.mean(0))

        (low, high), scale, true_scores = _SCALE_RANGE, 1.0, of_truth(by_class)
        for steps_left in reversed(range(_MOST_STEPS)):
            logits = scale * by_class + offsets
            logits -= logits.max(0)
            totals = (chances := np.exp(logits)).sum(0)
            means = (chances := chances * by_class).sum(0) / totals
            slope = float(weights @ (means - true_scores))
            curvature = float(weights @ ((chances * by_class).sum(0) / totals - means**2))
            low, high = (low, scale) if slope > 0 else (scale, high)
            if not low < (better := scale - slope / max(curvature, 1e-300)) < high:
                better = math.sqrt(low * high)
            if not (slope and steps_left) or abs(better - scale) < _TOLERANCE * scale:
                break
            scale = better
        losses = weights * (np.log(totals) - of_truth(logits))
        return Validated(scores, scale, losses, float((scores.argmax(1) == self.labels).mean()))

    @property
    def _doubt(self) -> float:
        """Platt's: without it, a faultless score on few samples would claim certainty."""
        return 1 / (len(self) + 2)

    @cached_property
    def _doubted(self) -> Tensor:
        return (1 - self._doubt) * self.targets + self._doubt / self.outputs
