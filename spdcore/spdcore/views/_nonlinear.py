"""Views that see what no covariance of filtered signals can."""

from collections.abc import Iterator
from typing import Self

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from spdcore.linalg import convolved, lift
from spdcore.views._filters import centred
from spdcore.views._profile import Profile
from spdcore.views._view import State, View, keeps_means

_TAPS = 5


class Change(View):
    """The channels beside the size of their steps, which shows envelopes."""

    @classmethod
    def proposals(cls, profile: Profile) -> Iterator[Self]:
        yield cls(sensors=24, cosines=1) if keeps_means(profile) else cls(sensors=24)

    @property
    def shortest(self) -> int:
        return 4

    def rows(self, signals: Tensor, state: State) -> Tensor:
        return torch.cat([signals[..., 1:], signals.diff().abs()], 1)

    def describe(self, state: State, profile: Profile) -> str:
        return "the channels and how fast they change"


class Squashed(View):
    """tanh of the channels, which no artefact or burst can rule."""

    @classmethod
    def proposals(cls, profile: Profile) -> Iterator[Self]:
        yield cls(cosines=keeps_means(profile))

    def rows(self, signals: Tensor, state: State) -> Tensor:
        channels = torch.eye(signals.shape[1], dtype=signals.dtype)
        return lift(signals, channels[..., None], 0 * channels[0], 1)

    def describe(self, state: State, profile: Profile) -> str:
        return "the channels with large values squashed"


class Lifted(View):
    """tanh of random dilated convolutions, as in ROCKET (Dempster et al., 2020), in small banks."""

    dilation: int = Field(1, ge=1, le=100_000)
    banks: int = Field(4, ge=1, le=64)
    filters: int = Field(16, ge=1, le=128)
    """In each bank, which gives one matrix."""
    level: bool = False
    """First bring each signal to a mean of zero and a power of one."""

    @classmethod
    def proposals(cls, profile: Profile) -> Iterator[Self]:
        cosines = keeps_means(profile)
        for dilation in (1, 4, 12, 40):
            yield cls(dilation=dilation, sensors=32, cosines=cosines)
            if dilation == 1:
                yield cls(dilation=2, sensors=32, cosines=cosines, level=True)

    @property
    def shortest(self) -> int:
        return 2 * (_TAPS - 1) * self.dilation

    def fit(self, signals: Tensor, targets: Tensor | None, profile: Profile) -> State:
        count, channels = self.banks * self.filters, signals.shape[1]
        rng = np.random.default_rng(self.dilation)
        # Each filter reads one channel for certain, and a few others.
        reads = rng.random((count, channels)) < min(0.5, 2 / channels)
        reads[np.arange(count), np.arange(count) % channels] = True
        taps = torch.tensor(rng.normal(size=(count, channels, _TAPS)) * reads[..., None]).float()
        taps[::2] = centred(taps[::2])
        outputs = convolved(self._levelled(signals[:64]), taps, self.dilation)
        means = outputs.mean(2).mean(0)
        spreads = outputs.sub_(means[:, None]).square_().mean(2).mean(0).sqrt()
        # A filter on a flat channel must not magnify its rounding noise.
        gains = 1 / spreads.clamp_min(1e-2 * float(spreads.max()) + 1e-12)
        biases = torch.tensor(rng.normal(0, 0.7, count)).float() - gains * means
        return {"taps": gains[:, None, None] * taps, "biases": biases}

    def _levelled(self, signals: Tensor) -> Tensor:
        if not self.level:
            return signals
        signals = signals - signals.mean((1, 2), keepdim=True)
        return signals * signals.square().mean((1, 2), keepdim=True).clamp_min(1e-12).rsqrt()

    def rows(self, signals: Tensor, state: State) -> Tensor:
        outputs = lift(self._levelled(signals), state["taps"], state["biases"], self.dilation)
        return outputs.reshape(len(signals), self.banks, self.filters, -1)

    def describe(self, state: State, profile: Profile) -> str:
        length = profile.duration((_TAPS - 1) * self.dilation + 1)
        return f"random convolutions over {length}" + ", amplitude-normalised" * self.level
