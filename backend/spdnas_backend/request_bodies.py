"""The bodies of requests. These names are promises: add to them, never rename."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from spdcore.spec import (
    Architecture,
    DataSettings,
    Preset,
    Protocol,
    Settings,
    Study,
    TaskName,
)

ID_PATTERN = "^[0-9A-Za-z_-]{1,64}$"

_Id = Annotated[str, Field(pattern=ID_PATTERN)]


def _documented_as(schema: Any) -> BeforeValidator:
    """OpenAPI shows `schema`, while the value stays raw until it is merged with its defaults."""
    return BeforeValidator(lambda value: value, json_schema_input_type=schema)


def storable(text: str) -> str:
    if "\0" in text:
        raise ValueError("the character NUL cannot be stored")
    return text.strip()


Name = Annotated[str, Field(max_length=120), AfterValidator(storable)]


class Naming(BaseModel):
    """What its owner calls a job. In a change, a key that is absent stays as it is."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)

    name: Name = ""
    note: Annotated[str, Field(max_length=4000), AfterValidator(storable)] = ""


class SearchRequest(Naming):
    """Search for an architecture, then train and score it."""

    dataset_id: _Id
    preset: Preset | None = None
    """Short for `settings.preset`."""
    budget_seconds: float | None = None
    """Short for `settings.budget_seconds`."""
    seed: int | None = None
    """Short for `settings.seed`."""
    settings: Annotated[dict[str, Any], _documented_as(Settings)] = {}
    """Nested overrides of the defaults."""


class WithArchitecture(SearchRequest):
    architecture: Annotated[Any, _documented_as(Architecture | str | None)] = None
    """The content of an architecture.json, or the name of a published architecture."""
    from_job: _Id | None = None
    """Instead of `architecture`: a job that succeeded, whose architecture is taken."""


class TrainRequest(WithArchitecture):
    """Train and score a given architecture."""

    @model_validator(mode="after")
    def _has_one_architecture(self) -> Self:
        if (self.architecture is None) == (self.from_job is None):
            raise ValueError("give either architecture or from_job")
        return self


class StudyRequest(WithArchitecture):
    """Run several methods on the same seeds and folds. The settings are for every run."""

    methods: Annotated[Any, _documented_as(Study.model_fields["methods"].annotation)] = "methods"
    """A ready-made study's name, or the methods themselves."""
    seeds: int = Field(3, ge=1, le=100)
    """How many, from `seed` on."""
    folds: int | None = Field(None, ge=2, le=100)
    """Test on each of this many folds, for each seed. Cross-subject keeps subjects whole."""
    protocol: Protocol | None = None
    """Makes it an evaluation: with one seed, and by default the methods `rivals`."""

    @model_validator(mode="after")
    def _has_at_most_one_architecture(self) -> Self:
        if self.architecture is not None and self.from_job is not None:
            raise ValueError("give either architecture or from_job")
        return self


class DatasetNaming(BaseModel):
    """What its owner calls a data set."""

    model_config = ConfigDict(extra="forbid")

    name: Annotated[Name, Field(min_length=1)]


class Rereading(BaseModel):
    """Another way to read a stored file. A key that is absent is as the data set has it."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    settings: Annotated[dict[str, Any] | None, _documented_as(DataSettings | None)] = None
    """The `data` part of the settings. It takes the place of all that the data set has."""
    task: TaskName | None = None


class CutRequest(Rereading):
    """Make a new data set of a stored file."""

    name: Name = ""


class Samples(BaseModel):
    """Samples in the body, in place of a file."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    X: list[Any]
    """Nested lists of numbers, shaped as `X` in a file is."""
    y: list[str | int | float | None] | None = None
    groups: list[str | int | None] | None = None
    sessions: list[str | int | None] | None = None
    sampling_rate: float | None = None
    channel_names: list[str] = []


Seconds = Annotated[float, Field(gt=0, le=86_400, allow_inf_nan=False)]


class StreamOptions(BaseModel):
    """The query of a WebSocket. What is not given is as in training."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    hop: Seconds | None = None
    window: Seconds | None = None
    rate: float | None = Field(None, gt=0, le=1e9)
    steady: Seconds | None = None
    channel: list[str] = []
    """The name of each row of a chunk."""
    channels: int | None = Field(None, ge=1, le=2**16)
    """The number of rows, for binary chunks whose rows have no names."""


class ReplayOptions(BaseModel):
    """The query of a replay."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)

    start: float = Field(0, ge=0)
    seconds: Seconds = 60
    hop: Seconds | None = None
    """By default as in training, or else a quarter of a window."""
    steady: Seconds | None = None
    """Seconds over which the answers are smoothed."""
    recording: str | None = None
    """Of a file with several. By default the first."""
