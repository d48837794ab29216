"""Figures and states as the pages spell them."""

from collections.abc import Callable, Iterable
from datetime import datetime, timedelta, timezone
from typing import Any, NamedTuple

from spdnas_dashboard.client import SHORT_ID, Json

MEASURES = {
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "auc": "AUC",
    "r2": "R²",
}
_IMBALANCE = 1.5
_KINDS = {"search": "Search", "train": "Training", "study": "Study"}
_PHASES = {
    "prepare": "Preparing the data",
    "views": "Weighing the views",
    "search": "Searching",
    "race": "Racing networks",
    "train": "Training",
    "score": "Scoring",
}


def percent(share: float) -> str:
    return f"{100 * share:.1f}%"


def decimals(score: float) -> str:
    """An AUC or an R²."""
    return f"{score:.3f}"


class Scale(NamedTuple):
    """How a score, a difference of two and a standard deviation are spelled."""

    score: Callable[[float], str]
    gain: Callable[[float], str]
    spread: Callable[[float], str]
    ticks: str
    """The score's format in a figure."""
    unit: str
    """Of a difference, with its space."""


def scale_of(measure: str) -> Scale:
    """By a measure's key or title. Only an accuracy is a percentage, and never an AUC or an R²."""
    if measure.lower().endswith("accuracy"):
        return Scale(percent, points, spread, ".1~%", " points")
    return Scale(decimals, "{:+.3f}".format, "± {:.3f}".format, ".3~f", "")


def headline(summary: Json) -> str:
    accuracy = summary["test_accuracy"]
    return f"R² {summary['test_r2']:.3f}" if accuracy is None else percent(accuracy)


def score_of(scores: Json, suffix: str = "") -> Any:
    """The accuracy, or in a regression R². `suffix` picks its `_sd` or `_interval`."""
    return scores.get(("r2" if scores.get("accuracy") is None else "accuracy") + suffix)


def score_title(all_scores: Iterable[Json]) -> str:
    kinds = {
        "accuracy" if scores.get("r2") is None else "R²"
        for scores in all_scores
        if score_of(scores) is not None
    }
    return f"Test {' or '.join(sorted(kinds, reverse=True) or ['accuracy'])}"


def leading_measure(scores: Json) -> str:
    """The key of the score that a verdict rests on, and that people and confounds are given in."""
    if "accuracy" not in scores:
        return "r2"
    sizes = [part["samples"] for part in scores["per_class"].values() if part["samples"]]
    return "balanced_accuracy" if max(sizes) > _IMBALANCE * min(sizes) else "accuracy"


def percent_range(shares: tuple[float, float]) -> str:
    return " to ".join(map(percent, shares))


def points(share: float) -> str:
    return f"{100 * share:+.1f}"


def spread(share: float) -> str:
    return f"± {100 * share:.1f}"


def rounded(value: float) -> str:
    """To three digits, with an exponent only for the very small and the very large."""
    return f"{float(f'{value:.3g}'):,g}"


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def duration(seconds: float) -> str:
    for unit, size in (("days", 86_400), ("h", 3_600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    if seconds < 0.1:
        return f"{1000 * seconds:.2g} ms"
    return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"


def file_size(size: int) -> str:
    return f"{size / 1e6:,.1f} MB" if size >= 1e6 else f"{size / 1e3:.0f} kB"


def moment(timestamp: str, minutes_behind: int | None) -> str:
    """In the time of a browser that is so far behind UTC."""
    zone = timezone(-timedelta(minutes=minutes_behind or 0))
    return f"{datetime.fromisoformat(timestamp).astimezone(zone):%Y-%m-%d %H:%M}"


def short_id(item: Json) -> str:
    return str(item["id"][:SHORT_ID])


def adaptation(model: Json) -> str:
    """Such as "20 samples, 10 labels"."""
    done = model["adaptation"]
    return f"{counted(done['samples'], 'sample')}, {counted(done['labelled'], 'label')}"


def title_of(job: Json) -> str:
    return job["name"] or f"{kind_of(job)} {short_id(job)}"


def option_for(job: Json) -> str:
    """Its text in a select box, which tells it from every other run."""
    about = f"{kind_of(job).lower()} {short_id(job)}, seed {job['seed']}"
    return " · ".join(filter(None, [job["name"], about, subject_of(job)]))


def kind_of(job: Json) -> str:
    return "Evaluation" if job["protocol"] else _KINDS.get(job["kind"], "Run")


def subject_of(job: Json) -> str:
    """The data, and for a study's run its method."""
    return " · ".join(filter(None, [job["dataset_name"], job["method"]]))


def state_of(job: Json) -> str:
    """A run that succeeded but was ended early goes by "incomplete"."""
    return "incomplete" if (job["summary"] or {}).get("complete") is False else job["state"]


def standing(progress: Json | None) -> str:
    """Such as "Searching, epoch 3 of 50. 12% done, about 4 min left"."""
    if progress is None:
        return "Starting"
    text = _PHASES.get(progress["phase"], "Running")
    if progress["epochs"]:
        text += f", epoch {progress['epoch']} of {progress['epochs']}"
    text += f". {progress['fraction']:.0%} done"
    if progress["seconds_left"] is not None:
        text += f", about {duration(progress['seconds_left'])} left"
    return text
