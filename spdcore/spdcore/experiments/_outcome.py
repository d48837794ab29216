"""The trained models of a run, before any of them has seen the test part."""

from dataclasses import dataclass
from typing import Literal, Self

from spdcore.data import Floats, PreparedData, Target
from spdcore.learners import Candidate, Problem, members_of
from spdcore.models import Member, Model, scaled
from spdcore.search import count_parameters
from spdcore.spec import Architecture, CandidateScores, ChosenView, Role
from spdcore.tasks import Validated, half_width

CHANCE, MEAN = "chance", "mean"
TANGENT_RIDGE = "tangent space + ridge"
MINIMUM_DISTANCE = "minimum distance to mean"
TANGENT_SPACE = "tangent space + logistic"
SPDNET, SPDNETBN, RANDOM_CELL = "SPDNet", "SPDNetBN", "random cell"
SEARCHED, TRAINED = "searched network", "trained network"
SEARCHED_VIEWS, TRAINED_VIEWS = "searched views", "trained views"
ENSEMBLE = "ensemble"


@dataclass(frozen=True, eq=False)
class TrainedModel:
    """A row of the leaderboard."""

    name: str
    role: Role
    description: str
    members: list[Member]
    fit_seconds: float
    validated: Validated | None = None
    """Its scores on the folds that the choice was made on."""
    scale: float = 1.0
    """The inverse temperature that calibrates its members' scores."""
    held_out_losses: Floats | None = None
    """At that scale."""
    cut_short: bool = False

    @property
    def calibrated(self) -> list[Member]:
        return scaled(self.members, self.scale)

    @property
    def parameters(self) -> int:
        return sum(count_parameters(member.classifier) for member in self.members)

    def target(self, data: PreparedData) -> Target | None:
        """That of a regression, with an interval from this model's held-out errors."""
        if data.target is None or self.held_out_losses is None:
            return data.target
        width = data.target.scale * half_width(self.held_out_losses)
        return data.target.model_copy(update={"half_width": width})

    @classmethod
    def of(cls, candidate: Candidate, problem: Problem, compared_on: int) -> Self:
        """Calibrated on all of its folds, and compared on so many of the first, if it has them."""
        fit, judge = candidate.fit, problem.validation.judge
        comparable = len(fit["held_out"]) >= compared_on
        whole = judge(fit["held_out"]) if fit["held_out"] else None
        return cls(
            candidate.name,
            candidate.role,
            candidate.description,
            members_of(fit, problem),
            fit["seconds"],
            judge(fit["held_out"][:compared_on]) if comparable else None,
            whole.scale if whole else 1.0,
            whole.losses if whole else None,
            fit["cut_short"],
        )


@dataclass(frozen=True, eq=False)
class RunOutcome:
    data: PreparedData
    models: dict[str, TrainedModel]
    returned: str
    best_network: str | None
    architecture: Architecture
    dtype: Literal["float32", "float64"]
    train_seconds: float
    search_seconds: float = 0.0
    search_steps: int = 0
    race_seconds: float = 0.0
    views_seconds: float = 0.0
    views: tuple[ChosenView, ...] = ()
    candidates: tuple[CandidateScores, ...] = ()

    def model(self) -> Model:
        returned, data = self.models[self.returned], self.data
        return Model(
            self.returned,
            returned.calibrated,
            data.preprocessor,
            data.classes,
            returned.target(data),
        )


def linear_name(problem: Problem) -> str:
    return TANGENT_RIDGE if problem.is_regression else TANGENT_SPACE
