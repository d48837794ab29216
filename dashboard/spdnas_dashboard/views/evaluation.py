"""The scores of a study with a protocol: by method, and subject by subject."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from spdnas_dashboard import wording
from spdnas_dashboard.client import Json
from spdnas_dashboard.figures.scores import strips
from spdnas_dashboard.parts.downloads import offer_file
from spdnas_dashboard.parts.findings import show_confounds
from spdnas_dashboard.parts.panels import show_figure, show_table
from spdnas_dashboard.parts.text import Formats, show_lead, show_list
from spdnas_dashboard.site import Site

_FILES = {"json": "evaluation.json", "csv": "evaluation.csv", "predictions": "predictions.csv"}
_TESTS = (
    "The test against chance has Holm's correction for the rivals. The difference is to the first "
    "method, paired by subject; its interval and its p have Bonferroni's correction."
)


def show(site: Site, job: Json, so_far: str, study_rows: list[Json]) -> None:
    if job["finished_at"] is None:
        show_lead(f"{so_far} The scores by subject appear when all have ended.")
        return
    evaluation = site.api.evaluation(job)
    show_lead(f"{job['protocol'].capitalize()}: {so_far} {evaluation['verdict']}")
    with st.container(horizontal=True):
        report = partial(site.api.download, job["id"], "report")
        offer_file("report.html", "report.html", report, is_main=True)
        for kind, name in _FILES.items():
            offer_file(name, name, partial(site.api.evaluation_file, job["id"], kind), is_main=True)
    if skipped := evaluation["skipped"]:
        show_list([f"Skipped {subject}, which {why}." for subject, why in skipped.items()])
    _show_methods(evaluation, {row["method"]: row["incomplete"] for row in study_rows})
    is_of_classes = evaluation["metric"] != "r2"
    note = "on each fold's test samples. The score is the mean over the folds."
    if is_of_classes:
        note += " In a fold with imbalanced classes it is the balanced accuracy."
    show_confounds(evaluation["confounds"], "Accuracy" if is_of_classes else "R²", note)
    _show_subjects(evaluation)


def _show_methods(evaluation: Json, incomplete_runs: Json) -> None:
    metric, methods = evaluation["metric"], evaluation["methods"]
    by_person = any(method["per_person"] for method in methods)
    title = wording.MEASURES[metric] + " by person" * by_person
    further = {"Balanced": "balanced_accuracy", "AUC": "auc", "MAE": "mae"}
    further = {
        column: key
        for column, key in further.items()
        if any((method["per_person"] or {}).get(key) is not None for method in methods)
    }
    rows = [
        {
            "Method": method["method"],
            "Subjects": method["subjects"],
            title: method["score"],
            "95% interval": tuple(method["interval"] or (None, None)),
            **{column: (method["per_person"] or {}).get(key) for column, key in further.items()},
            **({} if by_person else {"Spread": method["sd"]}),
            "Above chance": _against_chance(method),
            "Difference": method["difference"],
            "Its interval": tuple(method["difference_interval"] or (None, None)),
            "p": method["p_difference"],
        }
        | (
            {"Incomplete runs": incomplete_runs.get(method["method"])}
            if any(incomplete_runs.values())
            else {}
        )
        for method in methods
    ]
    note = "Means over the subjects, with their interval and their standard deviation."
    if by_person:
        note = "Each person has one label, and gets one answer from the mean over their samples."
    show_table("Methods", "methods", rows, _formats(metric, title), note=f"{note} {_TESTS}")


def _against_chance(method: Json) -> str | None:
    if method["score"] is None:
        return None
    return "yes" if method["above_chance"] else "no" if method["can_tell"] else "cannot tell"


def _formats(metric: str, title: str) -> Formats:
    score, gain, spread, *_ = wording.scale_of(metric)
    return {
        "Balanced": wording.percent,
        "AUC": wording.decimals,
        "MAE": wording.rounded,
        title: score,
        "95% interval": partial(_between, score),
        "Spread": spread,
        "Difference": gain,
        "Its interval": partial(_between, gain),
        "p": "{:.2g}".format,
    }


def _between(spell: Callable[[float], str], ends: tuple[float, float]) -> str:
    return "–" if None in ends else " to ".join(map(spell, ends))


def _show_subjects(evaluation: Json) -> None:
    if not (rows := [row for row in evaluation["rows"] if row["score"] is not None]):
        return
    metric, methods = evaluation["metric"], [method["method"] for method in evaluation["methods"]]
    title, note = (
        wording.MEASURES[metric],
        "Whether each method's one answer for a person is right.",
    )
    if metric != "accuracy":  # By person that is 0 or 1, which makes no figure.
        scores = {
            method: [(row["subject"], row["score"]) for row in rows if row["method"] == method]
            for method in methods
        }
        chart = strips(scores, title)
        show_figure(f"{title} of each subject", "score-by-subject", chart)
        note = "A star marks a score above chance, after Holm's correction over the whole table."
        if all(row["p_chance"] is None for row in rows):
            note = "A subject with one label cannot be tested against chance alone."
        if metric == "r2" and evaluation["protocol"] == "cross-subject":
            note += " Each R² is against the variance over all subjects."
    table: dict[str, Json] = {}
    for row in rows:
        blank = {"Subject": row["subject"], **dict.fromkeys(methods)}
        table.setdefault(row["subject"], blank)[row["method"]] = _cell(row, metric)
    show_table(
        "By subject",
        "subjects",
        list(table.values()),
        dict.fromkeys(methods, str),
        note=note,
        csv=lambda: rows,
    )


def _cell(row: Json, metric: str) -> str:
    if metric == "accuracy":
        return "right" if row["score"] else "wrong"
    return ("* " if row["above_chance"] else "") + wording.scale_of(metric).score(row["score"])
