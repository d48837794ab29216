"""A run's Result tab: its models against each other, and the returned one in depth."""

import streamlit as st

from spdnas_dashboard import wording
from spdnas_dashboard.client import Json
from spdnas_dashboard.figures import scores as figures
from spdnas_dashboard.figures.data import bars
from spdnas_dashboard.parts import findings
from spdnas_dashboard.parts.panels import show_figure, show_table
from spdnas_dashboard.parts.text import Formats, show_list
from spdnas_dashboard.site import Site

_FORMATS: Formats = {
    **dict.fromkeys(
        ["Test accuracy", "Balanced", "Validation", "Recall", "Precision", "Accuracy"],
        wording.percent,
    ),
    **dict.fromkeys(["People right", "People, balanced"], wording.percent),
    **dict.fromkeys(["Fit", "One prediction"], wording.duration),
    **dict.fromkeys(["AUC", "Test R²", "R² by person", "Validation loss"], wording.decimals),
    **dict.fromkeys(["MAE", "RMSE"], wording.rounded),
    "Its 95% interval": lambda ends: "{:.3f} to {:.3f}".format(*ends),
    "95% interval": wording.percent_range,
}
_BY_PERSON = {
    "accuracy": "People right",
    "balanced_accuracy": "People, balanced",
    "r2": "R² by person",
}


def show(site: Site, job: Json) -> None:
    result = site.api.result(job["id"])
    _show_people(result["test"])
    _show_leaderboard(result)
    findings.show_continuity(result)
    findings.show_detection(result)
    with st.grid(2, gap="large"):
        if result["architecture"]:
            show_figure(
                f"{'Accuracy' if result['classes'] else 'R²'} against size",
                "accuracy-against-size",
                figures.accuracy_against_size(result["leaderboard"]),
                "On the test samples, with 95% intervals. The dashed line is the Pareto front: no "
                "model here is both smaller and more accurate than one on it.",
            )
        if result["classes"]:
            _show_confusion(result, job)
        else:
            _show_errors(result)
    if result["classes"]:
        _show_parts(result["test"])
    findings.show_lone_calibration(result)
    if result["notices"]:
        st.subheader("What the run did on its own", anchor=False)
        show_list(result["notices"])


def _show_people(test: Json) -> None:
    if not (people := test.get("per_person")):
        return
    rows = [
        {"Scored by": unit, "Count": scores["samples"], **_scores(scores)}
        for unit, scores in {"person": people, "sample": test}.items()
    ]
    note = (
        "Each person has one label, and gets one answer from the mean over their samples. The "
        "model has learned from none of these people."
    )
    show_table("The returned model on new people", "people", rows, _FORMATS, marked=0, note=note)


def _show_leaderboard(result: Json) -> None:
    models, people = result["leaderboard"], result["test"].get("per_person")
    by_person = people and _BY_PERSON[wording.leading_measure(people)]
    validation = (
        {"Validation": "val_accuracy"} if result["classes"] else {"Validation loss": "val_loss"}
    )
    rows = [
        {
            "Model": model["name"],
            "Role": model["role"],
            **({by_person: model["person_score"]} if by_person else {}),
            **_scores(model),
            **{title: model[key] for title, key in validation.items()},
            # The usual pipelines record neither their size nor their latency.
            "Parameters": model["parameters"] or None,
            "Fit": model["fit_seconds"],
            "One prediction": model["latency_seconds"] or None,
            **({"Remark": _remark(model)} if any(map(_remark, models)) else {}),
        }
        for model in models
    ]
    show_table(
        "Accuracy and size" if result["classes"] else "Errors and size",
        "leaderboard",
        rows,
        _FORMATS,
        marked=[model["name"] for model in models].index(result["returned"]),
        note="The marked model is the one in model.safetensors. "
        * bool(result["architecture"])
        + "The "
        f"{wording.counted(result['test']['samples'], 'test sample')} took no part in choosing it. "
        f"The validation scores did, so they flatter. {_about_intervals(result)}",
        csv=lambda: [
            {**row, "Description": model["description"]}
            for row, model in zip(rows, models, strict=True)
        ],
    )


def _about_intervals(result: Json) -> str:
    if "calibration" not in result:  # It came with the intervals that follow groups.
        return "This older run's intervals take the samples to be independent."
    return (
        "The intervals are of the score by sample, and allow for samples that share a group or a "
        "stretch of signal."
    )


def _remark(model: Json) -> str:
    marks = {"cut_short": "cut short", "near_chance": "near chance"}
    return ", ".join(text for key, text in marks.items() if model.get(key))


def _scores(model: Json) -> Json:
    if model.get("accuracy") is None:
        return {
            "Test R²": model["r2"],
            "Its 95% interval": tuple(model["r2_interval"]),
            "MAE": model["mae"],
            "RMSE": model["rmse"],
        }
    return {
        "Test accuracy": model["accuracy"],
        "95% interval": tuple(model["accuracy_interval"]),
        "Balanced": model["balanced_accuracy"],
        **({} if model.get("auc") is None else {"AUC": model["auc"]}),
    }


def _show_errors(result: Json) -> None:
    test, answers, note = result["test"], result["predictions"], ""
    if test["half_width"] is not None:
        width, coverage = wording.rounded(test["half_width"]), wording.percent(test["coverage"])
        note = f"The 90% intervals cover {coverage} of the test samples. Their median is ±{width}."
    samples = zip(answers["indices"], answers["truth"], answers["predicted"], strict=True)
    rows = [dict(zip(("sample", "true", "predicted"), row, strict=True)) for row in samples]
    show_figure(
        "Predicted against true",
        "against-truth",
        figures.against_truth(answers, residuals=False),
        note,
        csv=lambda: rows,
    )
    show_figure("Residuals", "residuals", figures.against_truth(answers, residuals=True))
    groups = [
        {
            "Group": name,
            "Test samples": group["samples"],
            # A group with one target has no variance to explain.
            **({} if test.get("per_person") else {"Test R²": group["r2"]}),
            "MAE": group["mae"],
        }
        for name, group in test["per_group"].items()
    ]
    if groups:
        show_table("Scores per group", "scores-per-group", groups, _FORMATS)


def _show_confusion(result: Json, job: Json) -> None:
    people = result["test"].get("per_person")
    classes, confusion = result["classes"], (people or result["test"])["confusion"]
    units = "people" if people else "samples"
    key = f"all-classes-{job['id']}"
    worst = figures.most_confused(confusion) if len(classes) > figures.MOST_NAMED_CLASSES else []
    whole = not worst or st.session_state.get(key, False)
    places = range(len(classes)) if whole else worst
    with st.container(gap="xsmall"):
        show_figure(
            "Confusion matrix"
            if whole
            else f"Confusion of the {len(places)} most confused classes",
            "confusion",
            figures.confusion_matrix(classes, confusion, places, units),
            f"Test {units}, shaded by their share of the true class.",
            csv=lambda: [
                {"true class": true, "predicted": predicted, units: count}
                for true, counts in zip(classes, confusion, strict=True)
                for predicted, count in zip(classes, counts, strict=True)
            ],
        )
        if worst:
            st.toggle(f"Show all {len(classes)} classes", key=key)


def _show_parts(scores: Json) -> None:
    classes = [
        {
            "Class": name,
            "Test samples": part["samples"],
            "Recall": part["recall"],
            "Precision": part["precision"],
        }
        for name, part in scores["per_class"].items()
    ]
    groups = [
        {"Group": name, "Test samples": part["samples"], "Accuracy": part["accuracy"]}
        for name, part in scores["per_group"].items()
    ]
    with st.grid(2, gap="large"):
        show_table("Scores per class", "scores-per-class", classes, _FORMATS)
        if groups:
            accuracies = {group["Group"]: group["Accuracy"] for group in groups}
            with st.container():
                chart = bars(accuracies, "group", "Test accuracy", ".1~%")
                show_figure("Accuracy per group", "accuracy-per-group", chart)
                show_table("Scores per group", "scores-per-group", groups, _FORMATS)
