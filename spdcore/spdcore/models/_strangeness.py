"""Scores how unlike its training data a sample is, in tensor operations that can be exported."""

from collections.abc import Mapping, Sequence
from typing import Self

import torch
from torch import Tensor, nn

from spdcore.models._machine import KernelMachine

BARRED = 1e12
"""Added to the squared distance of a point that must not count as the nearest."""
# Of a vector's usual length. Without it, a short vector's logarithm would swing widely.
_LENGTH_FLOOR = 0.1
# A measure by which the last twentieth of a person's samples is unknown is lowered, until they lie
# at half of the threshold. The rest is room for those that a few samples do not show.
_FAMILIAR_SHARE, _FAMILIAR_LEVEL = 0.95, 0.5


class Strangeness(KernelMachine):
    """(samples, 1): the largest of `measures * weight + bias`, on the vectors of some views.

    The vectors, less their `mean`, go through `projection_` into a space of few dimensions, where
    `points` stand for training samples and for noise. The measures are:

    - the distance to the nearest point that is no noise, which finds a new class;
    - a kernel regression that tells the noise from the others. Noise often lies amid the classes,
      where no distance finds it;
    - the logarithm of each view's length, and its negative, which find a dead sensor or a scale.
    """

    mean: Tensor
    projection_: Tensor
    view_gains: Tensor
    points: Tensor
    barriers: Tensor
    noise_weights: Tensor

    def forward(self, vectors: Sequence[Tensor]) -> Tensor:
        measures = self.measures(*self.located(vectors), self.barriers)
        return (measures * self.weight + self.bias).amax(1, keepdim=True)

    def located(self, vectors: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """The samples' places among the `points`, and the logarithms of their views' lengths."""
        centred = torch.cat(list(vectors), 1) - self.mean
        blocks = centred.split([block.shape[1] for block in vectors], 1)
        lengths = torch.stack([torch.linalg.vector_norm(block, dim=1) for block in blocks], 1)
        return centred @ self.projection_, (lengths * self.view_gains + _LENGTH_FLOOR).log()

    def measures(self, places: Tensor, lengths: Tensor, barriers: Tensor) -> Tensor:
        """(samples, 2 + 2 × views)."""
        squares = squared_distances(places, self.points)
        nearest = (squares + barriers).amin(1, keepdim=True).relu().sqrt()
        return torch.cat([nearest, likeness(squares) @ self.noise_weights, lengths, -lengths], 1)

    def familiar_with(self, vectors: Sequence[Tensor], threshold: float) -> Self:
        """One that also knows these samples, and is as lenient as others like them need."""
        places, lengths = self.located(vectors)
        points = torch.cat([self.points, places.float().to(places)])
        zeros = places.new_zeros(len(places))
        others = torch.cat([self.barriers.expand(len(places), -1), (zeros + BARRED).diag()], 1)
        # A few points must stand for many samples, so each also covers their usual spacing.
        spacing = (squared_distances(places, points) + others).amin(1).median().relu().float()
        others[:, len(self.points) :] -= spacing
        tensors = self.state_dict() | {
            "points": points,
            "barriers": torch.cat([self.barriers, zeros - spacing]),
            "noise_weights": torch.cat([self.noise_weights, zeros[:, None]]),
        }
        measures = type(self)(self.views, tensors).measures(places, lengths, others)
        scores = measures * self.weight + self.bias
        high = scores.quantile(_FAMILIAR_SHARE, 0)
        excess = torch.where(high > threshold, high - _FAMILIAR_LEVEL * threshold, 0)
        return type(self)(self.views, tensors | {"bias": (self.bias - excess).float().to(excess)})


class PlainStrangeness(nn.Module):
    """The same for a model without views, on the `plain_features` of its matrices."""

    def __init__(self, tensors: Mapping[str, Tensor]) -> None:
        super().__init__()
        self.of_features = Strangeness((), tensors)

    def forward(self, x: Tensor) -> Tensor:
        return self.of_features.forward(plain_features(x))


def plain_features(x: Tensor) -> list[Tensor]:
    """The log variances and the correlations of (samples, channels, n, n): no decomposition."""
    size, entries = x.shape[-1], x.flatten(2)
    rows, columns = torch.triu_indices(size, size, 1)
    variances = entries[..., :: size + 1]
    spreads = variances.sqrt()
    correlations = entries[..., rows * size + columns] / spreads[..., rows] / spreads[..., columns]
    return [variances.log().flatten(1), correlations.flatten(1)]


def squared_distances(places: Tensor, points: Tensor) -> Tensor:
    lengths = places.square().sum(1, keepdim=True) + points.square().sum(1)
    return (lengths - 2 * places @ points.T).relu()


def likeness(squares: Tensor) -> Tensor:
    """A Gaussian kernel. Without its bound, far samples give subnormal numbers, which are slow."""
    return (squares.clamp_max(40) / -2).exp()
