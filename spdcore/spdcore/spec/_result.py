"""result.json: what a run did and how its models scored."""

from typing import Literal

from pydantic import JsonValue

from spdcore.spec._architecture import Architecture
from spdcore.spec._base import FormatVersion, Spec
from spdcore.spec._findings import CalibrationBin, Confound, Detection, LearningCurve, Suspect, Swap
from spdcore.spec._progress import AlphaRecord, EpochRecord, TrialRecord, ViewAlphaRecord
from spdcore.spec._scores import Comparison, Continuity, RegressionScores, Scores
from spdcore.spec._settings import Settings
from spdcore.spec._views import ChosenView, GrowthStep, LearnerName

ARCHITECTURE_FILE = "architecture.json"
MODEL_FILE = "model.safetensors"
RESULT_FILE = "result.json"
EARLIER_FOLDER = "earlier-"

Role = Literal["baseline", "network", "views", "ensemble"]


class HeldOutPredictions(Spec):
    """The returned model's answers on the test part, a value for each sample in every list."""

    indices: tuple[int, ...]
    """Positions in the data set, from 0."""
    truth: tuple[str, ...] | tuple[float, ...]
    predicted: tuple[str, ...] | tuple[float, ...]
    confidence: tuple[float, ...] = ()
    """The probability of the predicted class, which is the likeliest."""
    groups: tuple[str, ...] = ()
    blocks: tuple[int, ...] = ()
    """Samples with the same number share signal, or lie in one run of a label."""


class Provenance(Spec):
    """What it takes to repeat a run."""

    data_name: str | None
    """Of the file or folder; null for arrays."""
    data_sha256: str
    """Of the file; for a folder or arrays, of the samples and labels as read."""
    data_layout: str
    given: dict[str, JsonValue]
    """The settings that differ from the defaults, by dotted key."""
    versions: dict[str, str]


class LeaderboardRow(Spec):
    """One model's scores on the test part, which took no part in any choice.

    A regression has `r2`, `mae` and `rmse`, and null for the accuracies.
    """

    name: str
    role: Role
    description: str
    accuracy: float | None = None
    accuracy_interval: tuple[float, float] | None = None
    balanced_accuracy: float | None = None
    auc: float | None = None
    r2: float | None = None
    r2_interval: tuple[float, float] | None = None
    mae: float | None = None
    rmse: float | None = None
    val_accuracy: float | None
    """On the validation folds; null for a model that was not scored on them. Models are chosen on
    those folds, so it flatters."""
    val_loss: float | None
    """The calibrated log loss on those folds, by which models are chosen. In a regression, the
    mean squared error as a share of the target's variance."""
    parameters: int
    """0 for a pipeline, whose values are not counted and whose latency is not measured."""
    fit_seconds: float
    """Of its last fit, without the search."""
    latency_seconds: float
    """To predict one prepared sample on its own."""
    cut_short: bool = False
    """A budget left it under half of its training, so its scores may be too low."""
    near_chance: bool = False
    """Its answers are within noise of blind ones, or under a tenth of the way to perfect ones."""
    person_score: float | None = None
    """Its accuracy or R² by person; balanced accuracy if the people's classes are imbalanced."""


class CandidateScores(Spec):
    """A closed-form learner on some views, scored on all validation folds."""

    views: tuple[str, ...]
    learner: LearnerName
    val_loss: float
    val_accuracy: float | None
    parameters: int
    share: float
    """In the mixture of these candidates; 0 for one that was left out."""


class Timing(Spec):
    """Wall-clock times. A search step is one update of the alphas and one of the weights."""

    views_seconds: float = 0.0
    search_seconds: float
    search_steps: int
    race_seconds: float
    train_seconds: float
    total_seconds: float


class Round(Spec):
    """One step of a run. Each ends in a model."""

    name: str
    seconds: float | None
    """Null for a round that was not finished."""


class Runtime(Spec):
    """What the run was computed with."""

    version: str
    kernels: str
    threads: int
    dtype: Literal["float32", "float64"]
    """The precision in which the best network ended its training."""


class Result(Spec):
    """The record of a finished run."""

    format_version: FormatVersion = 3
    kind: Literal["search", "train", "rival"]
    """The run of a `rival` has no model file and no architecture."""
    verdict: str
    """What was returned, how it compares, and whether that is within noise; but first, if so, that
    it is no better than chance."""
    returned: str
    """The leaderboard row that model.safetensors holds. `parameters` and `test` are its own."""
    best_network: str | None
    """The leaderboard row of the network in `architecture`; null if none was trained."""
    parameters: int
    test: Scores | RegressionScores
    comparison: Comparison | None
    leaderboard: tuple[LeaderboardRow, ...]
    architecture: Architecture | None
    settings: Settings
    classes: tuple[str, ...]
    """Empty in a regression."""
    samples: dict[Literal["train", "val", "test"], int]
    timing: Timing
    runtime: Runtime
    notices: tuple[str, ...]
    history: tuple[EpochRecord, ...]
    alphas: tuple[AlphaRecord, ...]
    trials: tuple[TrialRecord, ...]
    views: tuple[ChosenView, ...] = ()
    """The views of the row `searched views` or `trained views`, the heaviest first."""
    view_alphas: tuple[ViewAlphaRecord, ...] = ()
    candidates: tuple[CandidateScores, ...] = ()
    channel_names: tuple[str, ...] = ()
    chosen_channels: tuple[str, ...] = ()
    """Those that `max_channels` kept: by name, or without names by number, from 0."""
    predictions: HeldOutPredictions | None = None
    provenance: Provenance | None = None
    """Format 1 has neither."""
    balanced_comparison: Comparison | None = None
    """In balanced accuracy, where the classes are imbalanced. The verdict then rests on it."""
    complete: bool | None = None
    """False if a budget or the user ended the run early. Formats 1 and 2 do not tell."""
    rounds: tuple[Round, ...] = ()
    repeat: dict[str, JsonValue] | None = None
    """The nested settings that give this model again, on the same data and number of threads.
    Null if a budget cut its training short."""
    split: str | None = None
    """How the test part and the validation folds were drawn, in words."""
    growth: tuple[GrowthStep, ...] = ()
    """How the search came from all views to the branches that its learners got."""
    person_comparison: Comparison | None = None
    """In `person_score`, where there is one. The verdict then rests on it."""
    people: HeldOutPredictions | None = None
    """The answers behind `test.per_person`, with the index of each person's first sample."""
    detection: Detection | None = None
    """For two classes, or a `positive_class`."""
    calibration: tuple[CalibrationBin, ...] = ()
    confounds: tuple[Confound, ...] = ()
    """The data's other columns, the most telling first."""
    suspects: tuple[Suspect, ...] = ()
    """The most doubtful first."""
    swaps: tuple[Swap, ...] = ()
    learning_curve: LearningCurve | None = None
    """For a search of views, where each group has one label."""
    continuity: Continuity | None = None
    """For classes, where the test part holds consecutive windows whose label changes."""
