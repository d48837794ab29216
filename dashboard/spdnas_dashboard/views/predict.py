"""The Predict tab of a run or a stored model."""

from collections import Counter
from functools import partial

import streamlit as st

from spdnas_dashboard import wording
from spdnas_dashboard.client import Api, Json, ModelRef
from spdnas_dashboard.figures.data import bars
from spdnas_dashboard.parts.adapted_models import about_answers, choose_model, offer_adapting
from spdnas_dashboard.parts.controls import ask_steady
from spdnas_dashboard.parts.held_file import hold_file
from spdnas_dashboard.parts.panels import show_figure, show_table
from spdnas_dashboard.parts.text import Formats, show_list

_MOST_ROWS = 200
_LAST = ("Subject", "Unknown")
_FORMATS: Formats = {
    "Probability": wording.percent,
    "Time": "{:.3f} s".format,
    "Unknown": lambda is_unknown: "yes" if is_unknown else "no",
    **dict.fromkeys(["Value", "Low", "High"], "{:.4g}".format),
}


def show(api: Api, base: ModelRef) -> None:
    name = f"predict-{base.id}"
    held = hold_file("Predict the samples in a file or a recording", name)
    st.caption("It needs samples like those of the training data, and no labels. It is not stored.")
    with st.expander("Adapt the model to a new person"):
        offer_adapting(api, base)
    model = choose_model(api, base)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        steady = ask_steady(name)
        label = "One answer for each person, from all their samples"
        per_person = st.checkbox(label, key=f"{name}-per-person", persist_state="session")
    if model is None or held is None or held.upload is None:
        return
    options = {"per_person": per_person} | steady
    advice = "The model cannot take this file. Mend it, and upload it again."
    if predictions := held.reply(
        partial(api.predict, model, options), doing="Predicting", advice=advice, to=(model, options)
    ):
        about = about_answers(base, model, held.upload.name)
        _show_predictions(predictions, held.upload.name, per_person, about)


def _show_predictions(predictions: Json, file_name: str, per_person: bool, about: str) -> None:
    classes, count = predictions["classes"], len(predictions["labels"])
    if predictions["notices"]:
        show_list(predictions["notices"])
    columns = {
        "Sample": None if per_person else range(count),
        "Subject": predictions.get("groups"),
        "Recording": predictions.get("recordings"),
        "Time": predictions.get("times"),
    }
    if classes:
        # Under a threshold, the label need not be the likeliest class.
        answers = zip(predictions["labels"], predictions["probabilities"], strict=True)
        columns |= {
            "Label": predictions["labels"],
            "Probability": [shares and shares[classes.index(label)] for label, shares in answers],
        }
    else:
        low, high = zip(*predictions["intervals"], strict=True)
        columns |= {"Value": predictions["values"], "Low": low, "High": high}
    columns["Unknown"] = predictions.get("unknown")
    columns["Warning"] = predictions["warnings"] if any(predictions["warnings"]) else None

    def rows(most: int) -> list[Json]:
        return [
            {name: cells[k] for name, cells in columns.items() if cells}
            for k in range(min(most, count))
        ]

    def every_row() -> list[Json]:
        """What not every file has comes last, so that the other columns lie alike."""
        return [
            {name.lower(): row[name] for name in row if name not in ("Probability", *_LAST)}
            | {f"p({name})": shares and shares[place] for place, name in enumerate(classes)}
            | {name.lower(): row[name] for name in _LAST if name in row}
            for row, shares in zip(rows(count), predictions["probabilities"], strict=True)
        ]

    unit, units = ("person", "people") if per_person else ("sample", "samples")
    with st.grid(2, gap="large"):
        show_table(
            f"Predictions for the {count:,} {unit if count == 1 else units} of {file_name}",
            "predictions",
            rows(_MOST_ROWS),
            _FORMATS,
            note=(f"The first {_MOST_ROWS}. " if count > _MOST_ROWS else "")
            + (
                f"The CSV has every {unit}, with each class's probability."
                if classes
                else "Low and high bound the 90% interval."
            )
            + (" Unknown means unlike the training data." if columns["Unknown"] else ""),
            csv=every_row,
            about=about,
        )
        if classes:
            counts: Counter[str] = Counter(predictions["labels"])
            chart = bars(
                {name: counts[name] for name in classes}, "class", units.capitalize(), ",d"
            )
            show_figure("Predicted classes", "predicted-classes", chart, about=about)
