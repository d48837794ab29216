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
# In a normal distribution, the familiar share reaches so many times as far as the bulk.
_BULK_SHARE, _TAIL_REACH = 0.85, 1.6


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

    def familiar_with(
        self, vectors: Sequence[Tensor], kinds: Sequence[Tensor], threshold: float
    ) -> Self:
        """One that also knows these samples, and is as lenient as others like them need.

        Each of the `kinds` selects some samples, of which all but the outliers become known.
        """
        places, lengths = self.located(vectors)
        places = places.float().to(places)
        others = (places.new_zeros(len(places)) + BARRED).diag()
        barriers = torch.cat([self.barriers.expand(len(places), -1), others], 1)
        squares = squared_distances(places, torch.cat([self.points, places]))
        # A few points must stand for many samples, so each also covers their usual spacing.
        spacing = (squares + barriers).amin(1).median().relu().float().to(places)
        barriers[:, len(self.points) :] -= spacing
        measures = self._knowing(places, spacing, self.bias).measures(places, lengths, barriers)
        scores = measures * self.weight + self.bias
        high = torch.stack([_upper_tail(scores[kind]) for kind in kinds]).amax(0)
        excess = torch.where(high > threshold, high - _FAMILIAR_LEVEL * threshold, 0)
        # A sample that is merely far from the others may be the only one of its class.
        is_sound = (scores - excess)[:, 1:].amax(1) <= threshold
        return self._knowing(places[is_sound], spacing, (self.bias - excess).float().to(excess))

    def _knowing(self, places: Tensor, spacing: Tensor, bias: Tensor) -> Self:
        zeros = places.new_zeros(len(places))
        changes = {
            "points": torch.cat([self.points, places]),
            "barriers": torch.cat([self.barriers, zeros - spacing]),
            "noise_weights": torch.cat([self.noise_weights, zeros[:, None]]),
            "bias": bias,
            "earlier_bias": self.bias.data,
            "earlier_count": bias.new_tensor([len(self.points)]),
        }
        return type(self)(self.views, self.state_dict() | changes)

    def as_before(self) -> Self:
        """Undoes the last `familiar_with`."""
        tensors = self.state_dict()
        if "earlier_bias" in tensors:
            tensors["bias"], count = tensors.pop("earlier_bias"), int(tensors.pop("earlier_count"))
            for name in ("points", "barriers", "noise_weights"):
                tensors[name] = tensors[name][:count]
        return type(self)(self.views, tensors)


def _upper_tail(scores: Tensor) -> Tensor:
    """Each measure's high quantile, but no higher than the bulk of the samples makes likely."""
    middle, bulk = (scores.quantile(q, 0, interpolation="lower") for q in (0.5, _BULK_SHARE))
    return scores.quantile(_FAMILIAR_SHARE, 0).minimum(middle + _TAIL_REACH * (bulk - middle))


class PlainStrangeness(nn.Module):
    """The same for a model without views, on the `plain_features` of its matrices."""

    def __init__(self, tensors: Mapping[str, Tensor]) -> None:
        super().__init__()
        self.of_features = Strangeness((), tensors)

    def forward(self, x: Tensor) -> Tensor:
        return self.of_features.forward(plain_features(x))

    def as_before(self) -> Self:
        return type(self)(self.of_features.as_before().state_dict())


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
