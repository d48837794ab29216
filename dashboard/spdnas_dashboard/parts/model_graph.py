"""The graph of a run's model, and of each step by which its branches grew. The API draws them."""

from collections.abc import Sequence

import streamlit as st

from spdnas_dashboard.architectures import model_table
from spdnas_dashboard.client import Api, Json
from spdnas_dashboard.parts.downloads import offer_file
from spdnas_dashboard.parts.panels import heading, offer_csv
from spdnas_dashboard.wording import counted

_RETURNED = "returned model"
_COLOURS = (
    "Fronts are violet, poolings green and SPD operations blue. Each branch ends in its weight in "
    "the distance between samples."
)


@st.fragment
def show_model_graph(api: Api, job_id: str, result: Json) -> None:
    architecture, growth = result["architecture"], result.get("growth", [])
    stops = {step["name"]: place for place, step in enumerate(growth)} | {_RETURNED: None}
    with st.container(key="graph-model", gap="xsmall"):
        top, stop = st.container(), _RETURNED
        if growth:
            key = f"growth-{job_id}"
            stop = st.radio(
                "Step of the search",
                list(stops),
                len(growth),
                key=key,
                horizontal=True,
                persist_state="session",
            )
        if (step := stops[stop]) is None:
            title, rows = "The returned model", model_table(architecture)
            note = _about_the_model(architecture)
        else:
            title, note = f"The branches after “{stop}”", _COLOURS
            rows = [{"view": x["name"], "weight": x["weight"]} for x in growth[step]["views"]]
            st.text(_about_a_step(growth, step))
        wide, narrow = (api.graph(job_id, step, is_narrow) for is_narrow in (False, True))
        with top, heading(title):
            about = "" if step is None else f"after {stop}"
            offer_csv("model", lambda: rows, about=about)
            offer_file("SVG", "model.svg", lambda: wide, about)
        # st.html drops SVG. The API has escaped the names, and Markdown leaves a div's line alone.
        st.markdown(f'<div class="spd-graph">{wide}{narrow}</div>', unsafe_allow_html=True)
        st.caption(note)


def _about_the_model(architecture: Json) -> str:
    sentences = ["architecture.json describes this model."]
    if architecture["views"]:
        sentences.append(_COLOURS)
    sentences.append("Each learner or network has its share in the score.")
    if samples := architecture["samples"]:
        sentences.append(f"It learned from about {samples:,} of the training samples.")
    return " ".join(sentences)


def _about_a_step(growth: Sequence[Json], place: int) -> str:
    step = growth[place]
    loss = f"The validation loss is {step['val_loss']:.3f}."
    if not place:
        return f"The branches grow from these views. {loss}"
    tried = f"This step tried {counted(step['tried'], 'branch', 'branches')}, and was"
    if not step["share"]:
        return f"{tried} not kept. {loss}"
    before = [(view["kind"], view["options"]) for view in growth[place - 1]["views"]]
    new = sum((view["kind"], view["options"]) not in before for view in step["views"])
    kept = "kept" if step["share"] == 1 else "kept at half weight"
    if not new:
        return f"{tried} {kept}, but it only moved the weights. {loss}"
    return f"{tried} {kept}. It added {new}, framed in orange. {loss}"
