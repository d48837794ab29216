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
from spdcore.spec._progress import AlphaRecord, EdgeAlphas, EpochRecord, Event, Notice, Progress
from spdcore.spec._result import (
    ARCHITECTURE_FILE,
    MODEL_FILE,
    RESULT_FILE,
    LeaderboardRow,
    Result,
    Runtime,
    Scores,
    Timing,
)
from spdcore.spec._settings import (
    Preset,
    SearchSettings,
    Settings,
    TrainSettings,
    resolve_settings,
)

__all__ = [
    "ARCHITECTURE_FILE",
    "MODEL_FILE",
    "PUBLISHED_ARCHITECTURES",
    "RESULT_FILE",
    "AlphaRecord",
    "Architecture",
    "DataReport",
    "DataSettings",
    "Edge",
    "EdgeAlphas",
    "EpochRecord",
    "Event",
    "LeaderboardRow",
    "NetworkSettings",
    "Notice",
    "Preset",
    "Progress",
    "Result",
    "Runtime",
    "Scores",
    "SearchSettings",
    "Settings",
    "Timing",
    "TrainSettings",
    "load_architecture",
    "resolve_settings",
]
