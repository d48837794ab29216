"""A run's Predict tab."""

from collections import Counter

import streamlit as st

from spdnas_dashboard import wording
from spdnas_dashboard.client import Json, RefusedError
from spdnas_dashboard.figures.data import bars
from spdnas_dashboard.parts.panels import show_figure, show_table
from spdnas_dashboard.parts.problems import show_problem
from spdnas_dashboard.parts.text import show_list
from spdnas_dashboard.site import Site

_MOST_ROWS = 200


def show(site: Site, job: Json) -> None:
    if job["state"] != "succeeded":
        st.info("There is a model to predict with once the run has succeeded.")
        return
    file = st.file_uploader("Classify the samples in a file", key=f"predict-{job['id']}")
    st.caption("It needs samples like those of the training data, and no labels. It is not kept.")
    if file is None:
        return
    file_id, predictions = st.session_state.get("predictions", (None, None))
    if file_id != file.file_id:
        try:
            with st.spinner("Predicting"):
                predictions = site.api.predict(job["id"], file.name, file)
        except RefusedError as error:
            show_problem("The model cannot take this file. Mend it, and upload it again.", error)
            return
        st.session_state["predictions"] = file.file_id, predictions
    _show_predictions(predictions)


def _show_predictions(predictions: Json) -> None:
    classes, labels = predictions["classes"], predictions["labels"]
    samples = list(enumerate(zip(labels, predictions["probabilities"], strict=True)))
    warnings = predictions["warnings"]
    has_warnings = any(warnings)
    if predictions["notices"]:
        show_list(predictions["notices"])
    with st.grid(2, gap="large"):
        show_table(
            f"Predictions for {wording.counted(len(samples), 'sample')}",
            "predictions",
            [
                {"Sample": index, "Label": label, "Probability": shares and max(shares)}
                | ({"Warning": warnings[index]} if has_warnings else {})
                for index, (label, shares) in samples[:_MOST_ROWS]
            ],
            {"Probability": wording.percent},
            note=(f"The first {_MOST_ROWS}. " if len(samples) > _MOST_ROWS else "")
            + "The CSV has every sample, with each class's probability.",
            csv=lambda: [
                {"sample": index, "label": label}
                | {f"p({name})": shares and shares[place] for place, name in enumerate(classes)}
                | ({"warning": warnings[index]} if has_warnings else {})
                for index, (label, shares) in samples
            ],
        )
        counts: Counter[str] = Counter(labels)
        chart = bars({name: counts[name] for name in classes}, "class", "Samples", ",d")
        show_figure("Predicted classes", "predicted-classes", chart)
