"""Views of the spectrum that need no labels."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Annotated, Any, Self

import torch
from pydantic import Field, field_validator
from torch import Tensor

from spdcore.data import counted
from spdcore.views._covariances import cospectra, needs_no_rows
from spdcore.views._filters import band_passed
from spdcore.views._profile import Band, Profile
from spdcore.views._view import Estimate, State, View, keeps_means

_DELAY_ROWS = 48
_FEWEST_CYCLES = 2


class Delays(View):
    """Shifted copies of the channels, which show the spectrum and the lags between channels."""

    takes_complex = True
    chooses = ("delays", "window", "hop")

    count: int = Field(4, ge=2, le=256)
    lag: int = Field(1, ge=1, le=100_000)
    separate: bool = False
    """A small matrix for each channel, in place of one for all."""

    @classmethod
    def proposals(cls, profile: Profile) -> Iterator[Self]:
        common: dict[str, Any] = {"cosines": keeps_means(profile)}
        count = min(max(3, _DELAY_ROWS // profile.channels), 6 if profile.channels > 2 else 12)
        for lag in (1, 3, 8, 24) if profile.steps > 600 else (1, 3, 8):
            count = min(count, max(2, profile.steps // (4 * lag)))
            yield cls(count=count, lag=lag, sensors=_DELAY_ROWS // max(3, count), **common)
            if lag == 1 and profile.channels > 1:
                yield cls(count=min(8, max(2, profile.steps // 4)), separate=True, **common)
            if lag == 1 and profile.channels <= 2:
                # Few channels leave room for the fine spectrum that long windows resolve.
                for rows in (40, 20):
                    yield cls(count=rows // profile.channels, sensors=2)

    @property
    def shortest(self) -> int:
        return 2 * (self.count - 1) * self.lag + 2

    def rows(self, signals: Tensor, state: State) -> Tensor:
        columns = signals.shape[-1] - (self.count - 1) * self.lag
        copies = signals.unfold(-1, columns, self.lag)
        return copies if self.separate else copies.flatten(1, 2)

    def describe(self, state: State, profile: Profile) -> str:
        whose = "each channel alone" if self.separate else "the channels"
        return f"{self.count} delays of {whose}, {profile.duration(self.lag)} apart"


class Bands(View):
    """A matrix for each of some adjoining bands, which shows rhythms."""

    takes_complex = True
    chooses = ("filter_order",)

    edges: tuple[Annotated[float, Field(gt=0, le=0.5)], ...] = Field(min_length=2, max_length=65)

    @field_validator("edges")
    @classmethod
    def _rise(cls, edges: tuple[float, ...]) -> tuple[float, ...]:
        if any(low >= high for low, high in pairwise(edges)):
            raise ValueError("the edges must rise")
        return edges

    @classmethod
    def proposals(cls, profile: Profile) -> Iterator[Self]:
        for count, ratio, sensors in ((7, 2, 20), (10, 2**0.5, 12)):
            if len(edges := _edges(profile, count, ratio)) > 2:
                yield cls(edges=edges, sensors=sensors)

    def suits(self, profile: Profile) -> bool:
        return super().suits(profile) and profile.passes((self.edges[0], self.edges[-1]))

    def bands(self, state: State) -> list[Band]:
        return list(pairwise(self.edges))

    def rows(self, signals: Tensor, state: State) -> Tensor:
        return band_passed(signals, self.bands(state))

    def matrices(self, signals: Tensor, state: State, estimate: Estimate) -> Tensor:
        if needs_no_rows(estimate, signals):
            return self._from_spectrum(signals, self.bands(state))
        return super().matrices(signals, state, estimate)

    def _from_spectrum(self, signals: Tensor, bands: list[Band]) -> Tensor:
        return cospectra(signals, bands)

    def describe(self, state: State, profile: Profile) -> str:
        span = profile.span((self.edges[0], self.edges[-1]))
        return f"{counted(len(self.edges) - 1, 'band')} from {span}"


class Coherence(Bands):
    """Complex coherency in each band: how the channels' phases go together, whatever the power."""

    takes_complex = False

    @classmethod
    def proposals(cls, profile: Profile) -> Iterator[Self]:
        if profile.channels > 1 and len(edges := _edges(profile, 3, 3)) > 1:
            yield cls(edges=edges, sensors=12)

    def rows(self, signals: Tensor, state: State) -> Tensor:
        analytic = band_passed(signals, self.bands(state), analytic=True)
        power = torch.view_as_real(analytic).square().mean(-2).sum(-1, keepdim=True)
        return analytic * power.clamp_min(1e-30).rsqrt()

    def _from_spectrum(self, signals: Tensor, bands: list[Band]) -> Tensor:
        matrices = cospectra(signals, bands, analytic=True)
        gains = matrices.diagonal(dim1=-2, dim2=-1).clamp_min(1e-30).rsqrt()
        return matrices.mul_(gains[..., None]).mul_(gains[..., None, :])

    def describe(self, state: State, profile: Profile) -> str:
        return f"coherence in {super().describe(state, profile)}"


def _edges(profile: Profile, count: int, ratio: float) -> tuple[float, ...]:
    """Down from the highest frequency that passes, as far as a signal still holds some cycles."""
    low, high = max(profile.passed, key=lambda band: band[1] - band[0])
    edges = (high / ratio**place for place in range(count, -1, -1))
    return tuple(edge for edge in edges if edge >= max(low, _FEWEST_CYCLES / profile.steps))
