"""An evaluation's files, and its tables as people read them."""

import csv
import io
import itertools
from collections.abc import Callable, Iterable

from spdcore.spec import EVALUATION_FILE, Evaluation, SubjectScores, for_spreadsheet

METRIC_TITLES = {"balanced_accuracy": "balanced accuracy", "auc": "AUC", "r2": "R²"}


def shown(value: float | None, metric: str, sign: str = "") -> str:
    return (
        ""
        if value is None
        else format(value, sign + (".1%" if metric == "balanced_accuracy" else ".3f"))
    )


def _csv(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(
        [for_spreadsheet(own) if isinstance(own, str) else own for own in row] for row in rows
    )
    return text.getvalue()


def _rows_csv(evaluation: Evaluation) -> str:
    return _csv(
        [SubjectScores.model_fields, *(row.model_dump().values() for row in evaluation.rows)]
    )


def _predictions_csv(evaluation: Evaluation) -> str:
    rows: list[Iterable[object]] = [
        ["method", "subject", "session", "fold", "index", "truth", "predicted", "confidence"]
    ]
    for fold in evaluation.folds:
        if (own := fold.predictions) is not None:
            place = fold.run.method, fold.run.subject, fold.run.session, fold.run.fold
            answers = itertools.zip_longest(own.indices, own.truth, own.predicted, own.confidence)
            rows += [(*place, *answer) for answer in answers]
    return _csv(rows)


EVALUATION_FILES: dict[str, Callable[[Evaluation], str]] = {
    "evaluation.csv": _rows_csv,
    "predictions.csv": _predictions_csv,
    EVALUATION_FILE: lambda evaluation: evaluation.model_dump_json(indent=2),
}


def method_cells(evaluation: Evaluation) -> list[list[str]]:
    metric, title = evaluation.metric, METRIC_TITLES[evaluation.metric]
    rows = [
        [
            "Method",
            "Subjects",
            f"Mean {title}",
            "sd",
            "Above chance",
            "Difference",
            "95% interval",
            "p",
        ]
    ]
    for own in evaluation.methods:
        interval = " to ".join(shown(end, metric, "+") for end in own.difference_interval or ())
        scores = (
            shown(own.score, metric),
            shown(own.sd, metric),
            "yes" if own.above_chance else "no",
        )
        p = "" if own.p_difference is None else f"{own.p_difference:.2g}"
        rows.append(
            [
                own.method,
                str(own.subjects),
                *scores,
                shown(own.difference, metric, "+"),
                interval,
                p,
            ]
        )
    return rows


def subject_cells(evaluation: Evaluation) -> list[list[str]]:
    """A star marks a score above chance."""
    names, by_subject = [own.method for own in evaluation.methods], dict[str, dict[str, str]]()
    for row in evaluation.rows:
        by_subject.setdefault(row.subject, {})[row.method] = (
            shown(row.score, evaluation.metric) + "*" * row.above_chance
        )
    rows = [
        [subject, *(own.get(name, "") for name in names)] for subject, own in by_subject.items()
    ]
    return [["Subject", *names], *rows]
