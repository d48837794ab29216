"""Settings, architectures, results and progress as pydantic types. Imports no torch."""

from spdcore.spec._architecture import (
    PUBLISHED_ARCHITECTURES,
    Architecture,
    Edge,
    load_architecture,
)
from spdcore.spec._data_report import DataReport
from spdcore.spec._data_settings import DataSettings
from spdcore.spec._network import NetworkSettings
from spdcore.spec._progress import (
    AlphaRecord,
    Checkpointed,
    EdgeAlphas,
    EpochRecord,
    Event,
    Notice,
    Progress,
    TrialRecord,
)
from spdcore.spec._result import (
    ARCHITECTURE_FILE,
    MODEL_FILE,
    RESULT_FILE,
    ClassScores,
    Comparison,
    GroupScores,
    LeaderboardRow,
    Result,
    Runtime,
    Scores,
    Timing,
)
from spdcore.spec._settings import (
    Preset,
    RaceSettings,
    Settings,
    resolve_settings,
)
from spdcore.spec._study import STUDY_FILE, Method, Study, StudyResult, StudyRow, StudyRun
from spdcore.spec._training import Recipe, SearchSettings, TrainSettings

__all__ = [
    "ARCHITECTURE_FILE",
    "MODEL_FILE",
    "PUBLISHED_ARCHITECTURES",
    "RESULT_FILE",
    "STUDY_FILE",
    "AlphaRecord",
    "Architecture",
    "Checkpointed",
    "ClassScores",
    "Comparison",
    "DataReport",
    "DataSettings",
    "Edge",
    "EdgeAlphas",
    "EpochRecord",
    "Event",
    "GroupScores",
    "LeaderboardRow",
    "Method",
    "NetworkSettings",
    "Notice",
    "Preset",
    "Progress",
    "RaceSettings",
    "Recipe",
    "Result",
    "Runtime",
    "Scores",
    "SearchSettings",
    "Settings",
    "Study",
    "StudyResult",
    "StudyRow",
    "StudyRun",
    "Timing",
    "TrainSettings",
    "TrialRecord",
    "load_architecture",
    "resolve_settings",
]
