"""Views of the channels as they are."""

from collections.abc import Iterator
from typing import Self

import torch
from pydantic import Field
from torch import Tensor

from spdcore.views._filters import slow_band
from spdcore.views._profile import Profile
from spdcore.views._view import State, View, keeps_means


class Covariance(View):
    """The covariance of the channels. With a cosine it keeps their means too, such as gravity."""

    takes_complex = True

    @classmethod
    def proposals(cls, profile: Profile) -> Iterator[Self]:
        yield cls(sensors=96)
        yield cls(sensors=96, cosines=1)

    def describe(self, state: State, profile: Profile) -> str:
        return "covariance of the channels" + (", with their means" if self.cosines else "")


class TimeBasis(View):
    """The channels beside slow cosines, which show the waveform's shape without any label."""

    shape_only: bool = False
    """Keep only the entries that join a channel to a cosine."""

    @classmethod
    def proposals(cls, profile: Profile) -> Iterator[Self]:
        yield cls(cosines=16, shape_only=True)
        yield cls(cosines=6, sensors=48)
        yield cls(cosines=40, shape_only=True, sensors=32)
        yield cls(cosines=40, shape_only=True, sensors=32, band=slow_band(profile))
        if profile.steps < 32:
            yield cls(cosines=max(2, profile.steps // 2), shape_only=True)

    def entries(self, size: int) -> Tensor:
        is_cosine = torch.arange(size) >= size - self.cosines
        if self.shape_only and self.cosines > 1:
            return is_cosine[:, None] != is_cosine
        return ~(is_cosine[:, None] & is_cosine)

    def describe(self, state: State, profile: Profile) -> str:
        band = self.band or (0, self.cosines / (2 * profile.steps))
        what = "waveform" if self.shape_only else "covariance and waveform"
        return f"{what} at {profile.span(band)}"


class Segments(View):
    """A matrix for each of some half-overlapping stretches, which shows change over time."""

    takes_complex = True
    chooses = ("segments",)

    count: int = Field(3, ge=2, le=64)

    @classmethod
    def proposals(cls, profile: Profile) -> Iterator[Self]:
        yield cls(count=3, sensors=32, cosines=keeps_means(profile))
        yield cls(count=7, sensors=20, cosines=keeps_means(profile))

    @property
    def shortest(self) -> int:
        return 2 * (self.count + 1)

    def rows(self, signals: Tensor, state: State) -> Tensor:
        steps = signals.shape[-1]
        width = 2 * steps // (self.count + 1)
        starts = (place * (steps - width) // (self.count - 1) for place in range(self.count))
        return torch.stack([signals[..., start : start + width] for start in starts], 1)

    def describe(self, state: State, profile: Profile) -> str:
        return f"{self.count} stretches of time"
