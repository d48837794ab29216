"""The bodies of responses. These names are promises: add to them, never rename."""

from datetime import datetime
from typing import Any, Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict

from spdcore.spec import (
    Adaptation,
    AlphaRecord,
    DataReport,
    EpochRecord,
    Explanation,
    Progress,
    Protocol,
    TaskName,
    TrialRecord,
    ViewAlphaRecord,
)
from spdnas_backend.store import JobKind, JobState, TaskKind

_Item = TypeVar("_Item")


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
    channel_positions: list[int] = []
    """Without names: which of the training data's channels it reads, from 0."""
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
