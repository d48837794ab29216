"""A view's vectors for all samples, fitted inside each fold where it reads labels."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self, TypeVar

import numpy as np
import torch
from torch import Tensor

from spdcore.data import Rows, some_of
from spdcore.learners._products import add_outer
from spdcore.running import Clock
from spdcore.tasks import Validation
from spdcore.views import FittedView, Inputs, View, fit_view

_Value = TypeVar("_Value")

# A view that varies less than this shows only rounding noise, which must not be magnified.
_LEAST_SPREAD = 1e-2
_MOST_PROBED = 2000


@dataclass(frozen=True, eq=False)
class ViewVectors:
    fitted: FittedView
    """On all of the training data."""
    gain: float
    """It gives that view's vectors a mean squared distance of 1 from their mean."""
    by_part: list[Tensor]
    """Times their gains: for each fold and then for `fitted`, or one that serves them all."""
    fits: list[tuple[FittedView, float]]
    """The view and its gain, in the same parts."""
    _reduced: dict[tuple[int, int], tuple[Tensor, Tensor]] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        view: View,
        inputs: Inputs,
        validation: Validation,
        training: Rows,
        domains: int,
        clock: Clock,
    ) -> Self:
        by_part, found, folds = [], [], validation.folds if view.reads_labels else ()
        parts = [*(fold.train for fold in folds), training]
        fits = fit_view(view, inputs, validation.task, parts, domains)
        for rows, latest in zip(parts, fits, strict=True):
            clock.pulse()
            fitted, vectors = latest
            probe = vectors[some_of(rows, 1000)]
            gain = 1 / max(_LEAST_SPREAD, float((probe - probe.mean(0)).norm()) / len(probe) ** 0.5)
            by_part.append(vectors.mul_(gain))
            found.append((fitted, gain))
        return cls(fitted, gain, by_part, found)

    def reduced(self, part: int, rank: int) -> tuple[Tensor, Tensor | None]:
        """The vectors on `rank` leading principal axes, and those axes. None stands for all."""
        vectors, key = in_part(self.by_part, part), (min(part, len(self.by_part) - 1), rank)
        if rank >= vectors.shape[1]:
            return vectors, None
        if key not in self._reduced:
            probe = vectors[some_of(np.arange(len(vectors)), max(_MOST_PROBED, 2 * rank))]
            axes = torch.randn(probe.shape[1], rank, generator=torch.Generator().manual_seed(0))
            for _ in range(3):
                axes = torch.linalg.qr(probe.T @ (probe @ axes)).Q
            axes = axes.half().float()  # as a model stores them
            self._reduced[key] = vectors @ axes, axes
        return self._reduced[key]

    def squared_distances(self) -> list[Tensor]:
        """Between all samples: for each fold, or one that serves them all."""
        distances = []
        for vectors in self.by_part[:-1] or self.by_part:
            squares = vectors.square().sum(1)
            distances.append(add_outer(squares + squares[:, None], vectors, -2).relu_())
        return distances


def in_part(by_part: Sequence[_Value], part: int) -> _Value:
    return by_part[part if len(by_part) > 1 else 0]
