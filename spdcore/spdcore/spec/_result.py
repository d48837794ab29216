"""result.json: what a run did and how its model scored."""

from typing import Literal

from spdcore.spec._architecture import Architecture
from spdcore.spec._base import Spec
from spdcore.spec._progress import AlphaRecord, EpochRecord
from spdcore.spec._settings import Settings

ARCHITECTURE_FILE = "architecture.json"
MODEL_FILE = "model.safetensors"
RESULT_FILE = "result.json"


class Scores(Spec):
    """A model's scores on the test part. Accuracies run from 0 to 1."""

    samples: int
    accuracy: float
    accuracy_interval: tuple[float, float]
    """Wilson's 95% interval, which takes the samples to be independent."""
    balanced_accuracy: float
    confusion: tuple[tuple[int, ...], ...]
    """Counts by true class (rows) and predicted class (columns), in the order of `classes`."""


class LeaderboardRow(Spec):
    """One model on the test part."""

    name: str
    accuracy: float
    accuracy_interval: tuple[float, float]
    balanced_accuracy: float
    parameters: int
    fit_seconds: float


class Timing(Spec):
    """Wall-clock times. A search step is one update of the alphas and one of the weights."""

    search_seconds: float
    search_steps: int
    train_seconds: float
    total_seconds: float


class Runtime(Spec):
    """What the run was computed with."""

    version: str
    kernels: str
    threads: int
    dtype: Literal["float32", "float64"]
    """The precision at the end of the run."""


class Result(Spec):
    """The record of a finished run."""

    format_version: Literal[1] = 1
    kind: Literal["search", "train"]
    settings: Settings
    architecture: Architecture
    classes: tuple[str, ...]
    samples: dict[Literal["train", "val", "test"], int]
    parameters: int
    test: Scores
    leaderboard: tuple[LeaderboardRow, ...]
    timing: Timing
    runtime: Runtime
    notices: tuple[str, ...]
    history: tuple[EpochRecord, ...]
    alphas: tuple[AlphaRecord, ...]
