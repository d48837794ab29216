"""A cheap summary of what the views see, in which each feature belongs to one or two channels."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool1d

from spdcore.data import Part, Rows
from spdcore.geometry import shrunk
from spdcore.learners._vectors import Vectors
from spdcore.linalg import invsqrtm, tangent_entries
from spdcore.spec import DataSettings, SignalSettings
from spdcore.views import Front

BANDS = 4
_SPECTRUM_BINS, _WAVEFORM_STEPS = 12, (12, 64)
_SMOOTHING, _LEAST_SHRINKAGE, _SILENCE = 0.05, 1e-3, 1e-10
# In standard deviations of its channel. Beyond it, a value is an artefact.
_LARGEST = 5


class Block(NamedTuple):
    """Features of one kind."""

    vectors: Vectors
    columns: Tensor
    """(channels, count): those that are lost with each channel."""

    def of_channel(self, place: int) -> Tensor:
        return self.vectors.by_part[0].index_select(1, self.columns[place])


@dataclass(frozen=True, eq=False)
class ChannelFeatures:
    """Each tensor is (samples, stacks, channels, count)."""

    covariances: list[Tensor]
    """Of the whole signal, and then of each band. Given matrices are the only ones."""
    lags: list[Tensor]
    """Imaginary coherencies, which say which of two channels leads."""
    singles: list[Tensor]
    """Of each channel alone: its mean, and then its spectrum and its waveforms."""
    domains: Rows

    @classmethod
    def of(cls, samples: Part, settings: DataSettings) -> Self:
        """Signals pass the bands of `settings`, but no embedding, which would mix up the rows."""
        originals = samples.originals
        if originals.layout.kind == "matrices":
            matrices = torch.from_numpy(np.stack(samples.arrays()))
            scales = _diagonals(matrices).mean(0).clamp_min(1e-300).rsqrt()
            matrices = matrices * scales[..., None] * scales[..., None, :]
            lags = [_coherencies(matrices).float()] if matrices.is_complex() else []
            return cls([matrices.real.float()], lags, [], originals.domains)
        kept = settings.signal.model_dump(include={"bands", "filter_order", "sampling_rate"})
        signal = SignalSettings(**kept, bands_as="channels")
        settings = settings.model_copy(update={"signal": signal})
        front = Front.fit(originals, settings, signal.sampling_rate, 1)
        batches = front.standardised(originals, torch.float32, np.arange(len(samples)))
        order, found = zip(*((rows, _summary(batch)) for rows, batch in batches), strict=True)
        places = np.concatenate(order).argsort()
        tensors = [torch.cat(kind)[places] for kind in zip(*found, strict=True)]
        return cls(tensors[1 : BANDS + 2], tensors[:1], tensors[BANDS + 2 :], originals.domains)

    @property
    def is_dead(self) -> Tensor:
        """For each channel, whether it has one value throughout."""
        powers = _diagonals(self.covariances[0])
        if self.singles:
            powers = powers + (self.singles[0] - self.singles[0][0])[..., 0].square()
        return powers.amax((0, 1)) < _SILENCE

    def blocks(self, channels: list[int]) -> list[Block]:
        """As if there were no other channels: the tangent spaces are those of the submatrices."""
        count, places = len(channels), torch.tensor(channels)
        first, second = torch.triu_indices(count, count)
        pairs = torch.empty(count, count, dtype=torch.long)
        pairs[first, second] = pairs[second, first] = torch.arange(len(first))
        found = [
            (self._tangents(matrices.index_select(2, places).index_select(3, places)), pairs)
            for matrices in self.covariances
        ]
        found += [(lags[..., places[first], places[second]], pairs) for lags in self.lags]
        for values in self.singles:
            columns = torch.arange(count * values.shape[3]).view(count, -1)
            found.append((values.index_select(2, places).flatten(2), columns))
        return [self._block(values, columns) for values, columns in found]

    def _tangents(self, matrices: Tensor) -> Tensor:
        identity = torch.eye(matrices.shape[-1])
        matrices = matrices + _SILENCE * identity
        sizes = _diagonals(matrices).mean(-1)[..., None, None]
        names, domains = np.unique(self.domains, return_inverse=True)
        # No loud sample counts for more in its domain's mean.
        members = (self.domains == name for name in names)
        means = torch.stack([(matrices[rows] / sizes[rows]).mean(0) for rows in members])
        whiteners = invsqrtm(shrunk(means.double(), _LEAST_SHRINKAGE)).float()
        whiteners = whiteners[domains] if len(names) > 1 else whiteners[0]
        return tangent_entries(matrices, whiteners, _SMOOTHING, (2 - identity).sqrt().triu())

    def _block(self, values: Tensor, columns: Tensor) -> Block:
        """From (samples, stacks, features), and the `columns` in one stack."""
        offsets = values.shape[2] * torch.arange(values.shape[1])
        values = values.flatten(1)
        for domain in np.unique(self.domains):
            members = torch.from_numpy(self.domains == domain).float()
            values = values.addr(members, members @ values / members.sum(), alpha=-1)
        return Block(Vectors.scaled(values), (columns[..., None] + offsets).flatten(1))


def _summary(signals: Tensor) -> list[Tensor]:
    """The lags, the covariances and the singles of signals (samples, stacks, channels, steps)."""
    if signals.is_complex():
        signals = torch.cat([signals.real, signals.imag], 1)
    means = signals.mean(-1, keepdim=True)
    signals = signals - means
    spectrum = torch.fft.rfft(signals, norm="forward")[..., 1:]
    edges = [0, *np.geomspace(min(2, bins := spectrum.shape[-1]), bins, BANDS + 1)[1:].round()]
    bands = [spectrum[..., int(low) : int(high)] for low, high in pairwise(edges)]
    cospectra = [band @ band.mH for band in bands]
    whole, powers = torch.stack(cospectra).sum(0), spectrum.abs().square()
    slow = powers[..., : max(1, bins // 4)]
    levels = torch.cat([_pooled(powers, _SPECTRUM_BINS), _pooled(slow, _SPECTRUM_BINS)], -1)
    return [
        _coherencies(whole),
        *(matrices.real for matrices in (whole, *cospectra)),
        means.clamp(-_LARGEST, _LARGEST),
        (levels + _SILENCE).log(),
        *(_pooled(signals, steps).clamp(-_LARGEST, _LARGEST) for steps in _WAVEFORM_STEPS),
    ]


def _pooled(values: Tensor, count: int) -> Tensor:
    pooled: Tensor = adaptive_avg_pool1d(values.flatten(0, 1), count)
    return pooled.view(*values.shape[:3], count)


def _diagonals(matrices: Tensor) -> Tensor:
    return matrices.real.diagonal(dim1=-2, dim2=-1)


def _coherencies(matrices: Tensor) -> Tensor:
    scales = (_diagonals(matrices) + _SILENCE).rsqrt()
    return matrices.imag * scales[..., None] * scales[..., None, :]
