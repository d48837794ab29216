"""Views for users who bring matrices."""

from collections.abc import Iterator
from typing import Self

from pydantic import Field
from torch import Tensor

from spdcore.geometry import shrunk
from spdcore.views._profile import Profile
from spdcore.views._view import Estimate, State, View


class GivenMatrices(View):
    """The matrices themselves, shrunk before or after their whitening."""

    takes = "matrices"

    shrinkage: float = Field(0.0, ge=0, lt=1)
    """Before whitening, which mutes the directions that are weak in all samples."""

    @classmethod
    def proposals(cls, profile: Profile) -> Iterator[Self]:
        yield cls()
        if "shrinkage" not in profile.given:
            yield from (cls(shrinkage=0.01), cls(shrinkage=0.1), cls(smoothing=0.3))

    def matrices(self, signals: Tensor, state: State, estimate: Estimate) -> Tensor:
        return shrunk(signals, self.shrinkage)

    def describe(self, state: State, profile: Profile) -> str:
        if self.shrinkage:
            return f"the matrices, shrunk by {self.shrinkage:.0%}"
        return f"the matrices, whitened and shrunk by {self.smoothing:.0%}"
