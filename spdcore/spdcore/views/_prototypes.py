"""Evoked responses, after xDAWN covariances (Rivet et al., 2009; Barachant and Congedo, 2014)."""

from collections.abc import Iterator
from typing import Self

import torch
from pydantic import Field
from torch import Tensor

from spdcore.views._filters import SLOW_CYCLES, centred, slow_band, spatial_whitener
from spdcore.views._profile import Profile
from spdcore.views._view import State, View


class Prototypes(View):
    """The signal, on the sources that respond most, beside the classes' mean responses."""

    reads_labels = True

    responses: int = Field(8, ge=1, le=64)
    """Waveforms to keep of the mean responses."""
    sources: int = Field(8, ge=1, le=64)

    @classmethod
    def proposals(cls, profile: Profile) -> Iterator[Self]:
        count = min(24, 4 * profile.outputs)
        responses = max(1, min(count, profile.steps // 4))
        yield cls(responses=responses, sources=count)
        if profile.steps >= 4 * SLOW_CYCLES:
            yield cls(responses=responses, sources=count, band=slow_band(profile))

    def fit(self, signals: Tensor, targets: Tensor | None, profile: Profile) -> State:
        assert targets is not None
        whitener, signals = spatial_whitener(signals), centred(signals)
        # An artefact can be louder than all of a class's other samples together.
        power = signals.square().mean((1, 2)).clamp_min(1e-30)
        shares = targets * (power.median() / power).clamp_max(1)[:, None]
        shares = shares / shares.abs().sum(0).clamp_min(1e-30)
        means = whitener @ torch.tensordot(shares.T, signals, 1)
        waveforms = _leading_rows(means.flatten(0, 1), self.responses)
        sources = _leading_rows(means.mT.flatten(0, 1), self.sources)
        return {"waveforms": waveforms * signals.shape[-1] ** 0.5, "filters": sources @ whitener}

    def rows(self, signals: Tensor, state: State) -> Tensor:
        # Responses are locked to the start, so a signal of another length shares its beginning.
        steps = min(signals.shape[-1], state["waveforms"].shape[-1])
        waveforms = state["waveforms"][:, :steps].expand(len(signals), -1, -1)
        return torch.cat([waveforms, state["filters"] @ signals[..., :steps]], 1)

    def describe(self, state: State, profile: Profile) -> str:
        what = (
            "the classes' mean responses" if profile.outputs > 1 else "the response to the target"
        )
        return what + (f" at {profile.span(self.band)}" if self.band else "")


def _leading_rows(matrix: Tensor, count: int) -> Tensor:
    """Orthonormal rows that span most of the matrix's rows."""
    rows: Tensor = torch.linalg.svd(matrix, full_matrices=False).Vh[:count]
    return rows
