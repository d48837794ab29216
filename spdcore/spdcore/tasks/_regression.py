"""Standardised numbers as targets. Scores are judged by their squared error at the best gain."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import torch
from torch import Tensor

from spdcore.data import Floats, Rows
from spdcore.tasks._classification import Validated

_COVERAGE = 0.9
# Held-out scores of noise tend to oppose the targets, and turning them round would flatter.
_GAIN_RANGE = (1e-3, 2.0)


@dataclass(frozen=True, eq=False)
class Regression:
    """Has the methods of `Classification`."""

    labels: Floats
    outputs = 1

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: Rows) -> Self:
        return replace(self, labels=self.labels[rows])

    @cached_property
    def targets(self) -> Tensor:
        return torch.from_numpy(self.labels).float()[:, None]

    @cached_property
    def weights(self) -> Tensor:
        return torch.ones(len(self))

    @property
    def prior(self) -> Tensor:
        return torch.zeros(1)

    def expected(self, scores: Tensor) -> Tensor:
        return scores

    def loss(self, scores: Tensor) -> Tensor:
        return (scores - self.targets).square().mean()

    def loss_gradient(self, scores: Tensor) -> Tensor:
        return 2 * (scores - self.targets) / len(self)

    def calibrate(self, scores: Floats, offset: Floats | float = 0.0) -> Validated:
        answers, rest = scores[:, 0], self.labels - offset
        gain = float(np.clip(answers @ rest / max(float(answers @ answers), 1e-30), *_GAIN_RANGE))
        return Validated(scores, gain, (gain * answers - rest) ** 2, None)


def half_width(squared_errors: Floats) -> float:
    """Of an interval around a prediction: the conformal quantile of held-out errors."""
    count = len(squared_errors)
    rank = min(count, math.ceil(_COVERAGE * (count + 1)))
    return math.sqrt(np.sort(squared_errors)[rank - 1])
