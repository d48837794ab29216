"""Sources whose power follows a continuous target (SPoC; Dähne et al., 2014)."""

from collections.abc import Iterator
from typing import Self

import torch
from pydantic import Field
from torch import Tensor

from spdcore.views._filters import centred, spatial_whitener
from spdcore.views._profile import Profile
from spdcore.views._view import State, View


class Sources(View):
    reads_labels = True

    count: int = Field(6, ge=1, le=64)

    @classmethod
    def proposals(cls, profile: Profile) -> Iterator[Self]:
        # Few channels leave nothing to choose, and classes have the other views.
        if profile.outputs == 1 and profile.channels > 6:
            yield cls()
            yield cls(count=2, band=(0.03, 0.15))

    def fit(self, signals: Tensor, targets: Tensor | None, profile: Profile) -> State:
        assert targets is not None
        whitener = spatial_whitener(signals)
        white = whitener @ centred(signals)
        covariances = white @ white.mT
        # An artefact can be louder than all other samples together.
        power = covariances.diagonal(dim1=1, dim2=2).mean(1).clamp_min(1e-30)
        shares = (targets[:, 0] - targets[:, 0].mean()) * (3 * power.median() / power).clamp_max(1)
        values, vectors = torch.linalg.eigh(torch.tensordot(shares, covariances, 1))
        return {
            "filters": vectors[:, values.abs().argsort(descending=True)[: self.count]].T @ whitener
        }

    def rows(self, signals: Tensor, state: State) -> Tensor:
        return state["filters"] @ signals

    def describe(self, state: State, profile: Profile) -> str:
        where = f" at {profile.span(self.band)}" if self.band else ""
        return f"{len(state['filters'])} sources whose power{where} follows the target"
