"""The parts that change a signal (samples, channels, steps) before a view pools it."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Annotated, Literal, Self

import torch
from pydantic import Field, model_validator
from torch import Tensor

from spdcore.data import counted
from spdcore.linalg import invsqrtm, moments
from spdcore.views._filters import SLOWEST_CYCLES, band_passed, centred, unit_length
from spdcore.views._part import Part, State
from spdcore.views._profile import Profile

# All people's covariance counts as so many of a person's samples, in case a fold has none.
_POOLED_SHARE = 0.01


class FrontPart(Part):
    def fit(self, signals: Tensor, targets: Tensor, people: Tensor, profile: Profile) -> State:
        """Only called if it `reads_labels`. `people` count from 1, with 0 for an unknown one."""
        return {}

    @abstractmethod
    def apply(self, signals: Tensor, state: State, people: Tensor) -> Tensor: ...

    def after(self, profile: Profile) -> Profile:
        """What the next step gets."""
        return profile


class BandPass(FrontPart):
    part: Literal["band"] = "band"
    low: float = Field(ge=0, lt=0.5)
    high: float = Field(gt=0, le=0.5)
    """Both in cycles per step."""

    @model_validator(mode="after")
    def _rises(self) -> Self:
        if self.low >= self.high:
            raise ValueError("a band's low edge must lie below its high one")
        return self

    def apply(self, signals: Tensor, state: State, people: Tensor) -> Tensor:
        return band_passed(signals, [(self.low, self.high)])[:, 0]

    def suits(self, profile: Profile) -> bool:
        return profile.passes((self.low, self.high)) and "filter_order" not in profile.given

    def describe(self, profile: Profile) -> str:
        return f"band-pass at {profile.span((self.low, self.high))}"


class Levelling(FrontPart):
    """Each channel of each sample gets a mean of zero and a power of one."""

    part: Literal["levelling"] = "levelling"

    def apply(self, signals: Tensor, state: State, people: Tensor) -> Tensor:
        signals = centred(signals)
        sizes = signals.abs() if signals.is_complex() else signals
        return signals * (sizes.square().mean(-1, keepdim=True) + 1e-6).rsqrt()

    def describe(self, profile: Profile) -> str:
        return "amplitude-normalised"


class Differences(FrontPart):
    part: Literal["differences"] = "differences"

    def apply(self, signals: Tensor, state: State, people: Tensor) -> Tensor:
        return signals.diff(prepend=signals[..., :1])

    def describe(self, profile: Profile) -> str:
        return "first differences"


class Stretch(FrontPart):
    part: Literal["stretch"] = "stretch"
    start: float = Field(ge=0, lt=1)
    share: float = Field(0.5, gt=0, le=1)
    """Both as shares of the signal's length."""

    def apply(self, signals: Tensor, state: State, people: Tensor) -> Tensor:
        first = int(self.start * signals.shape[-1])
        return signals[..., first : first + self._steps(signals.shape[-1])]

    def _steps(self, steps: int) -> int:
        return max(2, round(self.share * steps))

    def after(self, profile: Profile) -> Profile:
        return profile.model_copy(update={"steps": self._steps(profile.steps)})

    def suits(self, profile: Profile) -> bool:
        return self._steps(profile.steps) >= 8

    def describe(self, profile: Profile) -> str:
        return f"{self.start:.0%} to {min(1, self.start + self.share):.0%} of the time"


class SpatialFilter(FrontPart):
    """The sources whose waveform repeats best within a class (TRCA; Nakanishi et al., 2018)."""

    reads_labels = True

    part: Literal["spatial_filter"] = "spatial_filter"
    sources: int = Field(1, ge=1, le=64)
    by_person: bool = False
    """Each known person gets a filter of their own, and all share the templates."""

    @property
    def is_personal(self) -> bool:
        return self.by_person

    def fit(self, signals: Tensor, targets: Tensor, people: Tensor, profile: Profile) -> State:
        products = moments(signals[:, None], centre=True)[:, 0] * signals.shape[-1]
        # Each sample has unit length, so that no artefact counts for more.
        gains = (torch.einsum("sii->s", products).clamp_min(0) + 1e-12).rsqrt()[:, None]
        products *= gains[..., None] ** 2
        shares = targets - targets.mean(0) * (profile.outputs == 1)
        weights, count = (
            shares / shares.abs().sum(0).clamp_min(1e-9),
            profile.people * self.by_person,
        )
        sides = [people == 1 + k for k in range(count)] or [
            torch.ones(len(signals), dtype=torch.bool)
        ]
        pooled = _regular(products.mean(0))
        whiteners, means, by_chance = [], [], []
        for side in sides:
            total = torch.tensordot(side.float(), products, 1)
            covariance = (total + pooled * _POOLED_SHARE) / (side.sum() + _POOLED_SHARE)
            whiteners.append(whitener := invsqrtm(_regular(covariance).double()).float())
            means.append(
                whitener @ centred(torch.tensordot((weights * gains).T * side, signals, 1))
            )
            noise = torch.tensordot(weights.square().sum(1) * side, products, 1)
            by_chance.append(whitener @ noise @ whitener)
        # Each person's channels count as further ones, so one eigenproblem aligns them all.
        joined = torch.cat(means, 1)
        repeating = (joined @ joined.mT).sum(0) - torch.block_diag(*by_chance)
        axes = torch.linalg.eigh(repeating).eigenvectors[:, -self.sources :].T
        blocks = unit_length(axes.unflatten(1, (len(sides), -1)), (2,)).transpose(0, 1)
        filters = blocks @ torch.stack(whiteners)
        if count:  # A stranger gets the one filter that comes closest to all of theirs.
            crossed = (filters[(people - 1).clamp_min(0)] @ products).mean(0)
            filters = torch.cat([torch.linalg.solve(pooled, crossed.T).T[None], filters])
        return {"filters": filters * pooled.diagonal().mean().sqrt()}

    def apply(self, signals: Tensor, state: State, people: Tensor) -> Tensor:
        filters = state["filters"].to(signals.dtype)
        return filters[people if len(filters) > 1 else 0] @ signals

    def after(self, profile: Profile) -> Profile:
        return profile.model_copy(update={"channels": min(self.sources, profile.channels)})

    def suits(self, profile: Profile) -> bool:
        return self.sources < profile.channels and not profile.is_complex

    def describe(self, profile: Profile) -> str:
        whose = ", for each known person" if self.is_personal and profile.people else ""
        return f"{counted(self.sources, 'task-related source')}{whose}"


def _regular(covariance: Tensor) -> Tensor:
    return covariance + (1e-4 * covariance.diagonal().mean() + 1e-12) * torch.eye(len(covariance))


AnyFront = Annotated[
    BandPass | Levelling | Differences | Stretch | SpatialFilter, Field(discriminator="part")
]


def proposed_fronts(profile: Profile) -> Iterator[AnyFront]:
    yield Levelling()
    yield Differences()
    yield from (Stretch(start=start) for start in (0, 0.5))
    if profile.steps >= 64:
        yield BandPass(low=SLOWEST_CYCLES / profile.steps, high=0.1)
    yield SpatialFilter(sources=min(3, max(1, profile.channels - 1)), by_person=profile.people > 0)
