"""The trained models of a run, before any of them has seen the test part."""

from dataclasses import dataclass, replace
from typing import Literal, Self

from spdcore.data import PreparedData
from spdcore.models import Model
from spdcore.models._model import Member
from spdcore.search._size import count_parameters
from spdcore.spec import Architecture
from spdcore.spec._result import Role
from spdcore.training._calibration import Judged

CHANCE = "chance"
MINIMUM_DISTANCE = "minimum distance to mean"
TANGENT_SPACE = "tangent space + logistic"
SPDNET, SPDNETBN, RANDOM_CELL = "SPDNet", "SPDNetBN", "random cell"
SEARCHED, TRAINED = "searched network", "trained network"
ENSEMBLE = "ensemble"


@dataclass(frozen=True, eq=False)
class Entry:
    """A row of the leaderboard."""

    name: str
    role: Role
    description: str
    members: list[Member]
    fit_seconds: float
    judged: Judged | None = None
    """Its scores on the folds that the choice was made on."""

    @property
    def parameters(self) -> int:
        return sum(count_parameters(member.classifier) for member in self.members)

    def calibrated(self, judged: Judged | None, *, comparable: bool = True) -> Self:
        scale = 1.0 if judged is None else judged.scale
        members = [Member(own, scale * weight) for own, weight in self.members]
        return replace(self, members=members, judged=judged if comparable else None)


@dataclass(frozen=True, eq=False)
class Selection:
    data: PreparedData
    entries: dict[str, Entry]
    returned: str
    best_network: str
    architecture: Architecture
    dtype: Literal["float32", "float64"]
    train_seconds: float
    search_seconds: float = 0.0
    search_steps: int = 0
    race_seconds: float = 0.0

    def model(self) -> Model:
        members = self.entries[self.returned].members
        return Model(self.returned, members, self.data.preprocessor, self.data.classes)
