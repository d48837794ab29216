"""What a run finds beside its scores. Each part draws nothing for a result that lacks it."""

from collections import Counter
from collections.abc import Sequence

import streamlit as st

from spdnas_dashboard import wording
from spdnas_dashboard.client import Json
from spdnas_dashboard.figures import findings as figures
from spdnas_dashboard.parts.panels import show_figure, show_table
from spdnas_dashboard.parts.text import Formats, show_list

_MOST_SUSPECTS = 100
_CHANGES = {
    "accuracy": "Accuracy",
    "changes": "Changes of label",
    "false_changes": "False",
    "missed": "Missed",
    "median_delay": "Median delay",
}
_SUSPECT_COLUMNS = {
    "index": "Sample",
    "group": "Group",
    "source": "File or line",
    "time": "Second",
    "label": "Label",
    "predicted": "Predicted",
}


def show_confounds(confounds: Sequence[Json], title: str, note: str) -> None:
    """`title` names their score, and `note` says on what samples it was taken."""
    if not confounds:
        return
    rows = [
        {
            "Column": confound["name"],
            title: confound["score"],
            "Rivals the model": "yes" if confound["rivals_model"] else "no",
        }
        for confound in confounds
    ]
    show_table(
        "Other columns that may predict the label",
        "confounds",
        rows,
        {title: wording.decimals if "R²" in title else wording.percent},
        note=f"No model has read these columns. Each is scored as the only predictor, {note} A "
        "column rivals the model if it beats chance, and the model does not lead it beyond noise.",
    )


def show_continuity(result: Json) -> None:
    if not (continuity := result.get("continuity")):
        return
    kinds = {"plain": "By window", "steady": f"Steady over {continuity['steady_seconds']:g} s"}
    rows = [
        {"Answers": name} | {title: continuity[kind][key] for key, title in _CHANGES.items()}
        for kind, name in kinds.items()
    ]
    show_table(
        "On continuous data",
        "continuity",
        rows,
        {"Accuracy": wording.percent, "Median delay": "{:.3g} s".format},
        note=f"The test part has {wording.counted(continuity['true_changes'], 'true change')} of "
        "label. A delay runs from one of those to the end of the first window with its label.",
    )


def show_detection(result: Json) -> None:
    if not (found := result.get("detection")):
        return
    units, about = _units(result), found["positive_class"]
    _show_measures(found, units)
    with st.grid(3, gap="large", min_column_width=280):
        note = "The dot marks the model's answers, and the dashed line is chance."
        show_figure(
            "ROC curve", "roc", figures.roc(found), note, lambda: figures.roc_rows(found), about
        )
        show_figure(
            "Precision and recall",
            "precision-recall",
            figures.precision_recall(found),
            f"The dashed line is the share of positives among the test {units}. Where they are "
            "rarer, the precision is lower.",
            lambda: figures.precision_rows(found),
            about,
        )
        _show_calibration(result, "positive", about)


def show_lone_calibration(result: Json) -> None:
    """Of a run that detects no class."""
    if not result.get("detection"):
        with st.grid(2, gap="large"):
            _show_calibration(result, "likeliest", "")


def _show_calibration(result: Json, of_class: str, about: str) -> None:
    if len(bins := result.get("calibration", ())) > 1:
        note = (
            f"The probability of the {of_class} class, in {len(bins)} equal bins of test "
            f"{_units(result)}. True probabilities lie near the dashed line."
        )
        chart = figures.calibration(bins)
        show_figure("Calibration", "calibration", chart, note, lambda: bins, about)


def _units(result: Json) -> str:
    return "people" if result["test"].get("per_person") else "samples"


def _rule(found: Json) -> str:
    if not (threshold := found["threshold"]):
        return "The answer is the likeliest class."
    bound = threshold["for_people" if found["unit"] == "person" else "for_samples"]
    return (
        f"The answer is positive above a probability of {bound:.3f}, chosen on the validation "
        f"folds for a specificity of {wording.percent(threshold['specificity'])}. The other scores "
        "on this page are for the likeliest class."
    )


def _show_measures(found: Json, units: str) -> None:
    measures = {
        "Sensitivity": ("sensitivity", wording.percent),
        "Specificity": ("specificity", wording.percent),
        "AUC": ("auc", wording.decimals),
        "Average precision": ("average_precision", wording.decimals),
    }
    shown, saved = [], []
    for title, (key, spell) in measures.items():
        ends = found.get(f"{key}_interval")
        interval = ends and " to ".join(map(spell, ends))
        shown.append({"Measure": title, "Value": spell(found[key]), "95% interval": interval})
        low_and_high = tuple(ends or (None, None))
        saved.append({"Measure": title, "Value": found[key], "95% interval": low_and_high})
    formats: Formats = dict.fromkeys(["Value", "95% interval"], str)
    note = (
        f"Of {found['positives'] + found['negatives']:,} test {units}, {found['positives']:,} are "
        f"of this positive class. {_rule(found)}"
    )
    title = f"Detecting “{found['positive_class']}”"
    show_table(
        title,
        "detection",
        shown,
        formats,
        note=note,
        csv=lambda: saved,
        about=found["positive_class"],
    )


def show_doubtful_labels(result: Json) -> None:
    swaps, suspects = result.get("swaps"), result.get("suspects")
    if swaps or suspects:
        st.subheader("Doubtful labels", anchor=False)
    if swaps:
        sentence = "In the {unit} “{name}”, “{classes[0]}” and “{classes[1]}” look swapped."
        show_list([sentence.format(**swap) for swap in swaps])
    if not suspects:
        return
    keys = [key for key in _SUSPECT_COLUMNS if any(row[key] is not None for row in suspects)]
    rows = [{_SUSPECT_COLUMNS[key]: row[key] for key in keys} for row in suspects]
    numbers = ["Second", *([] if result["classes"] else ["Label", "Predicted"])]
    note = (
        "Their labels are at odds with models that never learned from them. They may be wrong, or "
        "only hard. The most doubtful come first, and samples count from 0."
    )
    if len(rows) > _MOST_SUSPECTS:
        note += f" These are the first {_MOST_SUSPECTS}; the CSV has all."
    show_table(
        wording.counted(len(rows), "sample"),
        "suspects",
        rows[:_MOST_SUSPECTS],
        dict.fromkeys(numbers, "{:.6g}".format),
        note=note,
        csv=lambda: rows,
    )
    if "group" in keys:
        counts = Counter(row["Group"] for row in rows).most_common()
        by_group = [{"Group": group, "Doubtful samples": count} for group, count in counts]
        show_table("By group", "suspects-by-group", by_group)


def show_learning_curve(result: Json) -> None:
    if not (curve := result.get("learning_curve")):
        return
    st.subheader("Would more people help?", anchor=False)
    st.text(curve["summary"])
    with st.grid(2, gap="large"):
        show_figure(
            "Learning curve",
            "learning-curve",
            figures.learning_curve(curve["points"]),
            "Lower is better. This is one learner, on views that were chosen with all training "
            "people, so its scores flatter.",
            lambda: curve["points"],
        )
