"""Figures and states as the pages spell them."""

from datetime import UTC, datetime

from spdnas_dashboard.client import Json

_PHASES = {
    "prepare": "Preparing the data",
    "search": "Searching",
    "train": "Training",
    "score": "Scoring",
}


def percent(share: float) -> str:
    return f"{100 * share:.1f}%"


def duration(seconds: float) -> str:
    for unit, size in (("days", 86_400), ("h", 3_600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"


def age(timestamp: str) -> str:
    seconds = (datetime.now(UTC) - datetime.fromisoformat(timestamp)).total_seconds()
    return "just now" if seconds < 120 else f"{duration(seconds)} ago"


def standing(progress: Json | None) -> str:
    """Such as "Searching, epoch 3 of 50, about 4 min left"."""
    if progress is None:
        return "Starting"
    parts = [_PHASES.get(progress["phase"], "Running")]
    if progress["epochs"]:
        parts.append(f"epoch {progress['epoch']} of {progress['epochs']}")
    if progress["seconds_left"] is not None:
        parts.append(f"about {duration(progress['seconds_left'])} left")
    return ", ".join(parts)
