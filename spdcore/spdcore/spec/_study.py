"""A study: several methods, each run on the same seeds and folds."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, JsonValue, model_validator

from spdcore.spec._architecture import Architecture
from spdcore.spec._base import FormatVersion, Spec
from spdcore.spec._settings import RivalName

STUDY_FILE = "study.json"

StudyName = Literal[
    "methods",
    "matched_size",
    "relaxations",
    "reductions",
    "nodes",
    "stacking",
    "means",
    "data_share",
    "transfer",
    "rivals",
    "channels",
    "window",
    "model_size",
]
Protocol = Literal["within-session", "cross-session", "cross-subject"]
Overrides = dict[str, JsonValue]


class Method(Spec):
    """One row of a study's table."""

    name: str = Field(min_length=1, max_length=80)
    architecture: Architecture | str | None = None
    """The model to train, or a published network's name. Without it the method is a search."""
    rival: RivalName | None = None
    """A classical pipeline to score, in place of either."""
    settings: Overrides = Field({})
    """Nested, and ahead of the study's own."""


def _distinct_names(methods: tuple[Method, ...]) -> tuple[Method, ...]:
    if len({method.name for method in methods}) < len(methods):
        raise ValueError("each method needs a name of its own")
    return methods


_Methods = Annotated[
    tuple[Method, ...], Field(min_length=1, max_length=32), AfterValidator(_distinct_names)
]


class Study(Spec):
    """What to run. The first method is the one that the others are compared with."""

    format_version: FormatVersion = 3
    methods: StudyName | _Methods = "methods"
    """A ready-made study's name, or the methods themselves."""
    architecture: Architecture | str | None = None
    """Takes the place of the published cell in `stacking` and `data_share`; `transfer` adds it."""
    seeds: int = Field(3, ge=1, le=100)
    """How many, from the settings' `seed` on. A seed decides the split and the weights."""
    folds: int | None = Field(None, ge=2, le=100)
    """Test on each of this many folds, for each seed."""
    settings: Overrides = Field({})
    """For every run. A method with a `preset` of its own ignores search, train and network."""
    protocol: Protocol | None = None
    """Makes it an evaluation, with one seed, whose folds follow the subjects and sessions. Within a
    session there are `folds`, by default 5; across subjects, by default one for each."""
    skipped: dict[str, str] = Field({})
    """Why the protocol cannot test a subject. Planning fills this in."""

    @model_validator(mode="before")
    @classmethod
    def _evaluations_defaults(cls, given: Any) -> Any:
        if not isinstance(given, Mapping) or given.get("protocol") is None:
            return given
        return {"methods": "rivals", "seeds": 1, **given}

    @model_validator(mode="after")
    def _fits_its_protocol(self) -> Self:
        if self.protocol and self.seeds > 1:
            raise ValueError("an evaluation has one seed; its spread is over the subjects")
        if self.folds and self.protocol == "cross-session":
            raise ValueError(f"{self.protocol} makes its own folds")
        return self


class StudyRun(Spec):
    """One run of a study. It has either its figures or an error, or is yet to end."""

    method: str
    seed: int
    fold: int | None = None
    accuracy: float | None = None
    parameters: int | None = None
    seconds: float | None = None
    """The whole run's, with its search."""
    error: str | None = None
    returned: str | None = None
    """The leaderboard row that its figures belong to."""
    r2: float | None = None
    """In a regression, in place of the accuracy."""
    subject: str | None = None
    session: str | None = None
    """Those that an evaluation's fold tests."""
    complete: bool | None = None
    """As in its result."""

    @property
    def score(self) -> float | None:
        return self.r2 if self.accuracy is None else self.accuracy


def incomplete_runs(runs: Sequence[StudyRun]) -> list[str]:
    """A sentence on the runs that were ended early, if there are any."""
    if not (counts := Counter(run.method for run in runs if run.complete is False)):
        return []
    methods = ", ".join(f"{count} of {method}" for method, count in counts.items())
    cause = "Some runs are incomplete, as they were ended early"
    return [f"{cause}, so their scores may be too low: {methods}."]


class StudyRow(Spec):
    """A method over its finished runs. A figure that they are too few for is null."""

    method: str
    runs: int
    failed: int
    accuracy: float | None
    accuracy_sd: float | None
    parameters: float | None
    seconds: float | None
    difference: float | None
    """Its accuracy less the first method's, over the seeds and folds that both finished."""
    difference_interval: tuple[float, float] | None
    """Student's 95% interval. Runs share training data, so it says nothing of other data sets."""
    returned: dict[str, int] = Field({})
    """How many runs returned each model."""
    r2: float | None = None
    r2_sd: float | None = None
    """In a regression, in place of the accuracy, also for the difference."""
    incomplete: int = 0
    """Those of its `runs` that a budget or the user ended early."""


class StudyResult(Spec):
    """study.json. Accuracies are of the test part and run from 0 to 1."""

    format_version: FormatVersion = 3
    study: Study
    rows: tuple[StudyRow, ...]
    runs: tuple[StudyRun, ...]
