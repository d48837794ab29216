"""Narrow bands where the targets show in the spectrum, as a flickering stimulus does."""

import math
from collections.abc import Iterator
from typing import Self

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from spdcore.views._batches import in_batches
from spdcore.views._covariances import cospectra, needs_no_rows, stacked_cospectra
from spdcore.views._filters import SLOWEST_CYCLES, band_passed, centred, spatial_whitener
from spdcore.views._profile import Band, Profile
from spdcore.views._view import Estimate, State, View

# The spectrum is read on a grid this much finer than a signal's length resolves.
_FINER = 2
# A peak counts if it has this share of the highest one's merit. Harmonics often outdo their source.
_LEAST_MERIT = 0.2
# Power is relative to that of the neighbourhood, which is so many bands wide.
_NEIGHBOURHOOD = 8


class Peaks(View):
    """The frequencies whose relative power the targets explain best, each as a band."""

    reads_labels = True
    chooses = ("filter_order",)

    most: int = Field(8, ge=1, le=64)
    width: float = Field(1.5, ge=1.5, le=1e5)
    """Of each band, in cycles per signal."""
    stacked: bool = False
    """One matrix of all bands and the unfiltered signal, in place of one for each band."""

    @classmethod
    def proposals(cls, profile: Profile) -> Iterator[Self]:
        most = min(max(6, 2 * profile.outputs), 24)
        yield cls(most=most, sensors=16)
        yield cls(most=most, sensors=max(1, 72 // (most + 1)), stacked=True)
        yield cls(most=3, sensors=16, width=max(6, profile.steps // 100))

    @property
    def shortest(self) -> int:
        return math.ceil(_NEIGHBOURHOOD * max(8, 2 * self.width))

    def fit(self, signals: Tensor, targets: Tensor | None, profile: Profile) -> State:
        assert targets is not None
        steps = 2 * (signals.shape[-1] - 1) // _FINER
        frequencies = torch.fft.rfftfreq(_FINER * steps, dtype=torch.float64)
        merit, half = _explained(signals, targets), self.width / (2 * steps)
        inside = [(frequencies - half > a) & (frequencies + half < b) for a, b in profile.passed]
        merit[~torch.stack(inside).any(0) | (frequencies < SLOWEST_CYCLES / steps)] = -1
        least, edges = max(0, _LEAST_MERIT * float(merit.max())), list[Band]()
        while len(edges) < self.most and merit.max() >= least:
            centre = float(frequencies[merit.argmax()])
            edges.append((centre - half, centre + half))
            merit[(frequencies - centre).abs() < 3 * half] = -1
        # Where the user's bands are narrower than ours, they stand in.
        return {"edges": torch.tensor(sorted(edges) or profile.passed[: self.most])}

    def _fitting_input(self, signals: Tensor) -> Tensor:
        whitener = spatial_whitener(signals)
        batches = in_batches(np.arange(len(signals)), signals[0].numel())
        return torch.cat([self._relative_powers(whitener @ signals[own]) for own in batches])

    def _relative_powers(self, white: Tensor) -> Tensor:
        """Their logarithms, for the mean over channels and then for each."""
        spectra = torch.fft.rfft(centred(white), _FINER * white.shape[-1])
        power = spectra.real.square() + spectra.imag.square()
        # One moving mean would turn a line into a plateau, whose top could lie anywhere.
        power = _smoothed(_smoothed(power, self.width / 2), self.width / 2)
        # Sources that share a rhythm show in the sum, and a lone one in its own channel.
        logs = torch.cat([power.mean(1, keepdim=True), power], 1).add_(1e-12).log_()
        return logs.sub_(_smoothed(logs, _NEIGHBOURHOOD * self.width))

    def bands(self, state: State) -> list[Band]:
        return [(low, high) for low, high in state["edges"].tolist()]

    def rows(self, signals: Tensor, state: State) -> Tensor:
        passed = band_passed(signals, self.bands(state))
        return torch.cat([passed.flatten(1, 2), signals], 1) if self.stacked else passed

    def matrices(self, signals: Tensor, state: State, estimate: Estimate) -> Tensor:
        if needs_no_rows(estimate, signals):
            return (stacked_cospectra if self.stacked else cospectra)(signals, self.bands(state))
        return super().matrices(signals, state, estimate)

    def describe(self, state: State, profile: Profile) -> str:
        centres = profile.frequencies(*sorted(set(state["edges"].mean(1).tolist())))
        width = profile.frequencies(float(state["edges"].diff().max()))
        return f"{'bands' if len(state['edges']) > 1 else 'a band'} at {centres}, {width} wide" + (
            ", with the whole signal" * self.stacked
        )


def _explained(logs: Tensor, targets: Tensor) -> Tensor:
    """For each frequency, the share of the variance in log power that the targets explain."""
    logs -= logs.mean(0)
    directions = (targets - targets.mean(0)) / targets.norm(dim=0).clamp_min(1e-6)
    explained = torch.tensordot(directions.T, logs, 1).square().sum(0)
    shares = explained / logs.square_().sum(0).clamp_min(1e-12)
    merit: Tensor = shares[0] + shares[1:].amax(0)
    return merit


def _smoothed(spectra: Tensor, cycles: float) -> Tensor:
    """A moving mean over so many cycles per signal."""
    if not (reach := int(_FINER * cycles / 2)):
        return spectra
    count, places = spectra.shape[-1], torch.arange(spectra.shape[-1])
    sums = nn.functional.pad(spectra, (reach + 1, reach)).cumsum_(-1)
    widths = (places + reach + 1).clamp_max(count) - (places - reach).clamp_min(0)
    return (sums[..., -count:] - sums[..., :count]).div_(widths)
