"""An exported model's input, and its way to the samples that the model was trained on."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Self

import numpy as np
import torch
from torch import Tensor

from spdcore.data import Array, Dataset, Preprocessor, cut_already, resampled, shortest_length
from spdcore.errors import SettingsError
from spdcore.linalg import identity_like

# The resampling filter reaches less far than this, in steps of the lower rate.
_RESAMPLING_REACH = 12
_MOST_VALUES = 2**22


@dataclass(frozen=True)
class Window:
    """One sample in float32, with time after the channels. A complex one has its two parts last."""

    preprocessor: Preprocessor
    columns: int
    """A signal's steps, or a matrix's size."""

    @classmethod
    def of(cls, preprocessor: Preprocessor, steps: int | None) -> Self:
        layout = preprocessor.record.layout
        if layout.kind == "matrices":
            if steps is not None:
                raise SettingsError("steps is a signal's length, and this model takes matrices")
            return cls(preprocessor, layout.rows)
        if steps is None and (steps := preprocessor.usual_steps()) is None:
            raise SettingsError(
                "this model's file does not say how long its training samples were; give steps"
            )
        fewest = shortest_length(preprocessor.record.settings.signal)
        most = _MOST_VALUES // (layout.stacks * layout.rows)
        if not fewest <= steps <= most or steps % 1:
            raise SettingsError(f"steps is {steps}, but must be whole, from {fewest} to {most}")
        return cls(preprocessor, int(steps))

    @property
    def rate(self) -> float | None:
        return self.preprocessor.settings.signal.sampling_rate

    def encoded(self, samples: Array) -> Array:
        """The file's input, for `samples` (batch, stacks, rows, columns)."""
        layout = self.preprocessor.record.layout
        samples = samples[:, 0] if layout.stacks == 1 else samples
        parts = np.stack([samples.real, samples.imag], -1) if layout.is_complex else samples.real
        return np.ascontiguousarray(parts, np.float32)

    def dataset(self, samples: Array) -> Dataset:
        """The same samples for `predict`, with the digits that the file gets."""
        layout = self.preprocessor.record.layout
        rounded = samples.astype(np.complex64 if layout.is_complex else np.float32)
        wide = rounded.astype(np.result_type(rounded, float))
        return cut_already(wide, self.rate) if layout.kind == "signals" else Dataset(wide)

    def decoded(self, sample: Tensor) -> tuple[Tensor, Tensor]:
        """(1, stacks, rows, columns) in float64 at the model's rate, and whether it is usable."""
        layout, settings = self.preprocessor.record.layout, self.preprocessor.settings
        x = torch.view_as_complex(sample.double()) if layout.is_complex else sample.double()
        x = x.reshape(1, layout.stacks, layout.rows, -1)
        if layout.kind == "matrices":
            x = x if layout.is_complex else _with_diagonal(x, settings.read.diagonal)
            return x, _is_semidefinite(x)
        if settings.epochs.resample:
            assert self.rate is not None
            x = _resampled(x, *self.preprocessor.record.epochs.resampling(self.columns, self.rate))
        changes = (x - x[..., :1]).abs().sum()  # NaN fails every comparison.
        is_usable = (changes > 0) & (changes < math.inf)
        if (widest := settings.epochs.reject) is not None:
            is_usable = is_usable & ((x.real.amax(-1) - x.real.amin(-1)).max() <= widest)
        return x, is_usable


def _resampled(x: Tensor, ratio: Fraction, length: int) -> Tensor:
    """Each new step is a weighted sum of its neighbours. Combs of impulses show the weights."""
    if ratio == 1:
        return x[..., :length]
    steps, period = x.shape[-1], 2 * math.ceil(_RESAMPLING_REACH / min(1.0, float(ratio)))
    phases = np.arange(period)[:, None]
    weights = resampled((np.arange(steps) % period == phases).astype(float), ratio, length)
    first = (np.arange(length) / float(ratio)).astype(int).clip(0, steps - 1) - period // 2
    places = torch.from_numpy((first + (phases - first) % period).clip(0, steps - 1))
    neighbours = x.index_select(-1, places.flatten()).unflatten(-1, places.shape)
    return torch.sum(neighbours * torch.tensor(weights), -2)


def _with_diagonal(x: Tensor, meaning: str) -> Tensor:
    """Restores a blanked one, as the readers do for correlations."""
    is_diagonal = identity_like(x) > 0
    is_blank = x.abs() == math.inf
    if meaning != "auto":
        is_blank = is_blank | (x == 0) | (x != x)
    filled = torch.where(is_diagonal & ~is_blank, 1.0, 0.0).sum((-2, -1), keepdim=True)
    restored = x if meaning == "ones" else 1 - 2 / ((2 * x).exp() + 1)
    return torch.where(filled > 0, x, torch.where(is_diagonal, x.new_ones(()), restored))


def _is_semidefinite(x: Tensor) -> Tensor:
    """Up to rounding. A negative eigenvalue of X makes the powers of I − X/‖X‖ grow."""
    norm = x.abs().square().sum((-2, -1), keepdim=True).sqrt()
    power = (1 - 1e-4) * identity_like(norm.expand(x.shape)) - x / norm
    for _ in range(18):
        power = power @ power
    return (power.abs().sum() < 2 * x.numel()) & (((x - x.mH).abs() / norm).max() < 1e-4)
