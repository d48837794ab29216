"""The one interface of all learners, and the rows that they give the table."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, NotRequired, Protocol, Self, TypedDict

from spdcore.data import Floats
from spdcore.learners._problem import Problem
from spdcore.models import Member, PackedMembers, pack_members, section, unpack_members
from spdcore.running import Clock, Heartbeat, Work
from spdcore.search import count_parameters
from spdcore.spec import Role

# A network also stores running means, and a file has a header.
_MOST_BYTES = 9_300_000


class Fit(TypedDict):
    """Plain data, so that a process can return it and a checkpoint can hold it."""

    held_out: list[Floats]
    """The scores on the held-out samples of each fold."""
    members: PackedMembers | None
    """The final model, which has learned from all of the training data."""
    seconds: float
    """For one fit."""
    epochs: float
    seconds_per_prediction: float
    cut_short: bool
    dtype: Literal["float32", "float64"]
    history: NotRequired[list[dict[str, Any]]]
    """The epochs on the first fold, of a network that is not refitted."""


class Learner(Protocol):
    def fit(self, problem: Problem, folds: Sequence[int], clock: Clock) -> Fit | None:
        """Scores on `folds`, or for no folds the final model. None if it cannot be fitted.

        A closed-form learner needs every fold to tune its penalty, and always gives both.
        """


def solved(
    held_out: list[Floats], members: Sequence[Member], seconds: float, per_prediction: float = 0
) -> Fit:
    """The fit of a closed-form learner."""
    return Fit(
        held_out=held_out,
        members=pack_members(members),
        seconds=seconds,
        epochs=0,
        seconds_per_prediction=per_prediction,
        cut_short=False,
        dtype="float32",
    )


def members_of(fit: Fit, problem: Problem) -> list[Member]:
    assert fit["members"] is not None
    return unpack_members(fit["members"], problem.shape)


def fitting(learner: Learner, problem: Problem, folds: Sequence[int], seconds: float) -> Work:
    """For a pool. The time counts from when the work starts."""
    return partial(_fit_in_time, learner, problem, folds, seconds)


def _fit_in_time(
    learner: Learner, problem: Problem, folds: Sequence[int], seconds: float, pulse: Heartbeat
) -> Fit | None:
    return learner.fit(problem, folds, Clock(seconds, pulse))


@dataclass(frozen=True, eq=False)
class Candidate:
    """A row of the table of out-of-fold scores."""

    name: str
    role: Role
    description: str
    fit: Fit
    parameters: int
    learner: Learner | None = None
    """What gives the final model, if `fit` lacks it."""

    @classmethod
    def complete(cls, name: str, role: Role, description: str, fit: Fit, problem: Problem) -> Self:
        parameters = sum(count_parameters(own) for own, _ in members_of(fit, problem))
        return cls(name, role, description, fit, parameters)


def fit_together(candidates: Collection[Candidate], problem: Problem) -> bool:
    """Whether one model may hold them all."""
    packed = [own.fit["members"] for own in candidates]
    unfitted = sum(own.parameters for own in candidates if own.fit["members"] is None)
    arrays = [own["arrays"] for own in packed if own is not None]
    # Members share their views, and the largest set of those stands for all.
    views, members = (
        [sum(own.nbytes for own in section(each, prefix).values()) for each in arrays]
        for prefix in ("view.", "member.")
    )
    size = max(views, default=0) + sum(members) + 8 * unfitted + problem.preprocessing_bytes
    return size <= max(_MOST_BYTES, 2 * problem.preprocessing_bytes) and problem.allows(
        sum(own.parameters for own in candidates)
    )
