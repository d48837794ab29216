"""The bodies of requests and responses. These names are promises: add to them, never rename."""

from datetime import datetime
from typing import Annotated, Any, Generic, Literal, Self, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from spdcore.spec import (
    Adaptation,
    AlphaRecord,
    Architecture,
    DataReport,
    DataSettings,
    EpochRecord,
    Explanation,
    Preset,
    Progress,
    Protocol,
    Settings,
    Study,
    TaskName,
    TrialRecord,
    ViewAlphaRecord,
)
from spdnas_backend.store import JobKind, JobState, TaskKind

ID_PATTERN = "^[0-9A-Za-z_-]{1,64}$"

_Id = Annotated[str, Field(pattern=ID_PATTERN)]
_Item = TypeVar("_Item")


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


class _Reply(BaseModel):
    model_config = ConfigDict(from_attributes=True, use_attribute_docstrings=True)


class Problem(_Reply):
    """Why a request was refused."""

    detail: str
    setting: str | None = None
    """For a question about a file or a job's labels: the setting that settles it."""
    choices: list[str] = []
    """The values that `setting` could take."""


class Page(_Reply, Generic[_Item]):
    """Part of a list, by default newest first."""

    items: list[_Item]
    total: int


class Dataset(_Reply):
    """An uploaded file, and how it was understood."""

    id: str
    name: str
    size_bytes: int
    settings: dict[str, Any]
    """The data settings that came with the upload. Jobs on this data set start from them."""
    task: TaskName
    """Likewise."""
    report: DataReport
    created_at: datetime


class Demo(_Reply):
    """A data set that comes with the package."""

    name: str
    description: str


class Summary(_Reply):
    """The headline of a job's result."""

    test_accuracy: float | None
    test_r2: float | None = None
    """A regression has this one, and classification the other."""
    parameters: int
    total_seconds: float
    returned: str | None = None
    """The leaderboard row that the model is."""
    complete: bool | None = None
    """False if a budget or the user ended the run early."""


class Job(_Reply):
    """A search, a training run, or a study of several."""

    id: str
    name: str
    note: str
    kind: JobKind
    state: JobState
    dataset_id: str | None
    """Null once the data set has been deleted."""
    data_id: str | None
    """The same id, which outlasts the data set. Null if an earlier release deleted that."""
    dataset_name: str
    preset: str
    seed: int
    settings: dict[str, Any]
    """The overrides as submitted. The job's result has all settings."""
    architecture: dict[str, Any] | None
    """What a training was given, in the form of architecture.json."""
    protocol: Protocol | None = None
    """Of a study that is an evaluation."""
    study_id: str | None
    """The study that this job is a run of."""
    method: str | None
    """Its method in that study."""
    queue_place: int | None = None
    """While it is queued: 1 if it is next to start. Later submissions may get turns before it."""
    attempt: int
    """How often the job was started."""
    is_finishing: bool = False
    """It has been asked to end with its best model so far."""
    progress: Progress | None
    """The last report of a job that has not succeeded."""
    error: str | None
    """Why the job failed."""
    summary: Summary | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None


class Metrics(_Reply):
    """The keys of these names in result.json, as far as the job has come."""

    history: list[EpochRecord]
    notices: list[str]
    trials: list[TrialRecord]


class Alphas(_Reply):
    """The keys of these names in result.json, as far as the job has come."""

    alphas: list[AlphaRecord]
    view_alphas: list[ViewAlphaRecord]


class Predictions(_Reply):
    """One label and one row of probabilities a sample, or a person; null for one set aside."""

    classes: list[str]
    labels: list[str | None]
    """The likeliest class, unless the model has a threshold, which a notice then gives."""
    probabilities: list[list[float] | None]
    """In the order of `classes`."""
    notices: list[str]
    warnings: list[str | None]
    """For each sample, which channel has failed in it, if any. Its answer is not to be trusted."""
    values: list[float | None] | None = None
    """A regression's predictions, in place of labels and probabilities."""
    intervals: list[tuple[float | None, float | None]] | None = None
    """Their 90% intervals, whose width may differ by sample."""
    times: list[float] | None = None
    """For a recording, the second of each sample's marker, or of the start of its window."""
    recordings: list[str] | None = None
    groups: list[str] | None = None
    """Each row's subject, if the data names them."""
    unknown: list[bool | None] | None = None
    """Whether each row is unlike the training data. Absent for a model that cannot tell."""


class ModelSummary(_Reply):
    """What a model takes and gives."""

    kind: str
    """`signals` or `matrices`."""
    classes: list[str]
    """A regression has none. Adapting can add one."""
    channel_names: list[str]
    sampling_rate: float | None
    parameters: int


class StoredModel(_Reply):
    """A model that was uploaded or adapted."""

    id: str
    job_id: str | None
    """The job whose model it descends from, and with which it is deleted."""
    adapted_from: str | None
    """The stored model that it was adapted from."""
    name: str
    """Of the uploaded file, or of the file that it was adapted to."""
    adaptation: Adaptation | None
    summary: ModelSummary | None
    """Null for a model that an older release stored."""
    created_at: datetime


class AdaptedModel(StoredModel):
    """A model that was fitted to one person or session."""

    adaptation: Adaptation


class Export(_Reply):
    """The outcome of an export. The model's /onnx has the file."""

    steps: int | None
    """As they were asked for."""
    notices: list[str]


class Task(_Reply):
    """An explanation or an export that goes on while its client is away."""

    id: str
    job_id: str | None
    model_id: str | None
    """One of these two names its model."""
    kind: TaskKind
    state: JobState
    result: Explanation | Export | None
    problem: Problem | None
    """Why it failed."""
    created_at: datetime
    finished_at: datetime | None


class Trace(_Reply):
    """A channel's extremes in equal spans from a replay's `start` to its `stop`. A gap is null."""

    name: str
    low: list[float | None]
    high: list[float | None]


class Replay(_Reply):
    """A stretch of a recording, and a model's answers for windows that slide over it."""

    recording: str
    recordings: list[str]
    """The first hundred of the file."""
    seconds: float
    """The recording's length."""
    start: float
    stop: float
    """Earlier than was asked, where the recording ends or the windows would be too many."""
    window_seconds: float
    hop_seconds: float
    channels: int
    traces: list[Trace]
    """Of the first 16 channels."""
    answers: Predictions
    truth: list[str | None] | None
    """Each window's label in the file."""


class Health(_Reply):
    """`degraded` means that jobs will wait or fail: no broker, no worker, or a `problem`."""

    status: Literal["ok", "degraded", "down"]
    version: str
    database: bool
    broker: bool
    workers: int
    problem: str | None = None
    """What is wrong with the file store. Absent while it takes files."""
