"""Settings, architectures, results and progress as pydantic types. Imports no torch."""

from spdcore.spec._architecture import (
    CELL_INPUTS,
    PUBLISHED_ARCHITECTURES,
    Architecture,
    Cell,
    Edge,
    amended,
    candidate_operations,
    check_amendments,
    data_settings_for,
    edge_reduces,
    load_architecture,
    published_architecture,
)
from spdcore.spec._base import FormatVersion, Spec, explain, explain_problems
from spdcore.spec._cells import csv_text, formatted, with_header
from spdcore.spec._choices import NetworkChoices, TrainChoices
from spdcore.spec._columns import VALIDATION_CAVEAT, are_uneven, is_imbalanced, leaderboard_cells
from spdcore.spec._data_overview import ClassOverview, DataOverview, Histogram, TangentPoint
from spdcore.spec._data_preview import (
    ChannelPreview,
    DataPreview,
    SignalChoice,
    SignalPreview,
    Span,
)
from spdcore.spec._data_report import DataReport, Question, SessionCounts, SetAside, Spread
from spdcore.spec._data_settings import (
    DESCRIBING_KEYS,
    MISSING_SPELLINGS,
    DataSettings,
    EpochSettings,
    Estimator,
    Packing,
    ReadSettings,
    SignalSettings,
    SplitSettings,
)
from spdcore.spec._entries import Augmentation, LearnedFilters, ViewStems
from spdcore.spec._evaluation import (
    EVALUATION_FILE,
    Evaluation,
    FoldPredictions,
    MethodScores,
    Metric,
    PeopleScores,
    SubjectScores,
)
from spdcore.spec._findings import (
    CalibrationBin,
    Confound,
    CurvePoint,
    Detection,
    LearningCurve,
    Suspect,
    Swap,
    Threshold,
)
from spdcore.spec._layout import CellLayout, Shape, plan
from spdcore.spec._network import CellKind, FamilyName, MeanMethod, NetworkSettings
from spdcore.spec._parts import joined, network_of, normalised, parts_of
from spdcore.spec._progress import (
    AlphaRecord,
    Checkpointed,
    EdgeAlphas,
    EpochRecord,
    Event,
    Notice,
    Origin,
    Phase,
    Progress,
    TrialRecord,
    ViewAlphaRecord,
)
from spdcore.spec._protocols import protocol_folds
from spdcore.spec._result import (
    ARCHITECTURE_FILE,
    EARLIER_FOLDER,
    MODEL_FILE,
    RESULT_FILE,
    CandidateScores,
    HeldOutPredictions,
    LeaderboardRow,
    Provenance,
    Result,
    Role,
    Round,
    Runtime,
    Timing,
)
from spdcore.spec._scores import (
    ClassificationScores,
    ClassScores,
    Comparison,
    Continuity,
    GroupScores,
    LabelChanges,
    PersonErrors,
    PersonScores,
    RegressionErrors,
    RegressionGroupScores,
    RegressionScores,
    Scores,
)
from spdcore.spec._settings import (
    RIVAL_TITLES,
    NetworkKind,
    Preset,
    RaceSettings,
    RivalName,
    Settings,
    TaskName,
    dotted,
    merged_overrides,
    parse_assignments,
    resolve_settings,
)
from spdcore.spec._statistics import mean_of, sd_of, student_interval, students_factor
from spdcore.spec._study import (
    STUDY_FILE,
    Method,
    Protocol,
    Study,
    StudyName,
    StudyResult,
    StudyRow,
    StudyRun,
    incomplete_runs,
)
from spdcore.spec._study_plan import (
    PlannedRun,
    finished,
    methods_of,
    plan_study,
    shared_settings,
    summarise,
    with_skipped,
)
from spdcore.spec._study_tables import TABLES, as_markdown, study_cells
from spdcore.spec._suitability import check_rival, check_run, race_kinds
from spdcore.spec._tables import (
    EUCLIDEAN_OPERATIONS,
    HEADS,
    OPERATIONS,
    PLAIN_OPERATIONS,
    VIEWS,
    Table,
    look_up,
    register,
)
from spdcore.spec._training import (
    OptimiserSettings,
    Recipe,
    Relaxation,
    SearchSettings,
    TrainSettings,
)
from spdcore.spec._use import EXPLANATION_FILE, Adaptation, Explanation, Importance, Pattern
from spdcore.spec._views import (
    BranchStep,
    ChosenLearner,
    ChosenView,
    GrowthStep,
    LearnerName,
    ViewKind,
    ViewSettings,
    ViewWeight,
)
from spdcore.spec._writing import write_whole

__all__ = [
    "ARCHITECTURE_FILE",
    "MODEL_FILE",
    "PUBLISHED_ARCHITECTURES",
    "RESULT_FILE",
    "STUDY_FILE",
    "Adaptation",
    "AlphaRecord",
    "Architecture",
    "CandidateScores",
    "Checkpointed",
    "ChosenLearner",
    "ChosenView",
    "ClassScores",
    "Comparison",
    "DataPreview",
    "DataReport",
    "DataSettings",
    "Edge",
    "EdgeAlphas",
    "EpochRecord",
    "Evaluation",
    "Event",
    "Explanation",
    "GroupScores",
    "Importance",
    "LeaderboardRow",
    "Method",
    "NetworkSettings",
    "Notice",
    "Pattern",
    "Preset",
    "Progress",
    "RaceSettings",
    "Recipe",
    "RegressionScores",
    "Result",
    "Round",
    "Runtime",
    "Scores",
    "SearchSettings",
    "Settings",
    "SignalChoice",
    "Study",
    "StudyResult",
    "StudyRow",
    "StudyRun",
    "Timing",
    "TrainSettings",
    "TrialRecord",
    "ViewAlphaRecord",
    "ViewSettings",
    "ViewWeight",
    "load_architecture",
    "resolve_settings",
]
