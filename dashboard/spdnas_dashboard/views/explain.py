"""The Explain tab of a run or a stored model."""

from functools import partial

import streamlit as st

from spdnas_dashboard.client import Api, Json, ModelRef, RefusedError
from spdnas_dashboard.figures import explanation as figures
from spdnas_dashboard.figures.data import bars
from spdnas_dashboard.parts.panels import show_figure
from spdnas_dashboard.parts.problems import show_problem
from spdnas_dashboard.parts.questions import Sending, forget_sending, sending
from spdnas_dashboard.parts.tasks import follow_task
from spdnas_dashboard.parts.text import show_lead, show_list

_RANKINGS = {
    "channels": "Channels",
    "channel_groups": "Groups of channels",
    "bands": "Bands",
    "times": "Times",
    "views": "Views",
}
_OF_A_RUN = (
    " The report includes the outcome, and other samples never replace that of the test part."
)
_ADVICE = "The model cannot be explained on these samples."
_PARTS = {"test": "the run's test part", "other": "other data than the run's"}


def show(api: Api, model: ModelRef) -> None:
    task, found = api.last_task(model, "explain"), api.explanation(model)
    with st.container():
        if task and task["finished_at"] is None:
            follow_task(api, model, task, "Explaining. You can leave this page.", "Stop explaining")
    with st.expander("Explain on other samples") if found else st.container():
        st.caption(
            "Channels, bands, times and views are taken away in turn, and the loss shows what the "
            "model rests on. That can take a few minutes."
            + (_OF_A_RUN if model.collection == "jobs" else "")
        )
        _offer_explaining(api, model, task)
    if found and task and task["result"] not in (None, found):
        choices = ["The other samples", "The one in the report"]
        if st.radio("Explanation", choices, key=task["id"], horizontal=True) == choices[0]:
            found = task["result"]
    if found:
        _show_explanation(found)


def _offer_explaining(api: Api, model: ModelRef, task: Json | None) -> None:
    """Only a file that is in view is ever sent."""
    name, has_test_part = f"explain-{model.id}", model.collection == "jobs"
    label = "Labelled samples, in place of the test part" if has_test_part else "Labelled samples"
    file = st.file_uploader(label, key=name, on_change=forget_sending, args=(name,))
    is_ready = bool(file or has_test_part) and not (task and task["finished_at"] is None)
    is_pressed = st.button("Explain the model", type="primary", disabled=not is_ready) and is_ready
    if is_pressed or file is None:
        forget_sending(name)
    if held := sending(name, file if is_pressed else None):
        if task and task["problem"] and task["id"] == _task_of(held):
            held.outcome = RefusedError(422, task["problem"])  # which may be a question to ask
        before = _task_of(held)
        started = held.reply(partial(api.explain, model), doing="Sending", advice=_ADVICE)
        if started and started["id"] != before:
            st.rerun()
    elif is_pressed:
        try:
            api.explain(model, None)
        except RefusedError as error:
            show_problem(_ADVICE, error)
        else:
            st.rerun()
    elif task and task["problem"]:
        show_problem("The last explanation failed.", task["problem"]["detail"])


def _task_of(held: Sending) -> str | None:
    return held.outcome["id"] if isinstance(held.outcome, dict) else None


def _show_explanation(found: Json) -> None:
    if data := ": ".join(filter(None, [_PARTS.get(found["part"]), found["data_name"]])):
        st.text(f"This explanation is of {data}.")
    about = (
        "test part" if found["part"] == "test" else (found["data_name"] or "").rpartition(".")[0]
    )
    show_lead(found["summary"])
    for warning in found["warnings"]:
        show_problem("The model may not read what you think it does.", warning)
    with st.grid(2, gap="large"):
        for key in filter(found.get, _RANKINGS):
            _show_ranking(key, found[key], about)
    if found["patterns"]:
        st.subheader("Spatial patterns", anchor=False)
        st.caption(
            "The covariance of the data with each score, which shows where its source lies. A "
            "pattern's sign is arbitrary."
        )
    with st.grid(3, gap="large"):
        for place, pattern in enumerate(p for p in found["patterns"] if p["is_reliable"]):
            values = dict(zip(found["channel_names"], pattern["values"], strict=True))
            with st.container(gap="xsmall"):
                chart = (
                    figures.scalp_map(values, found["positions"])
                    if found["positions"]
                    else bars(values, "channel", "Pattern", ".2f")
                )
                title, name = f"Pattern {place + 1}", f"pattern-{place + 1}"
                show_figure(title, name, chart, about=f"{about} {pattern['name']}")
                st.text("{name}: {kind}, reliability {reliability:.2f}".format(**pattern))
    if names := ", ".join(p["name"] for p in found["patterns"] if not p["is_reliable"]):
        show_list([f"Unreliable, and so not drawn: the pattern of {names}."])
    if found["notices"]:
        show_list(found["notices"])


def _show_ranking(key: str, items: list[Json], about: str) -> None:
    note = "The rise of the loss without each, ± its standard error. Blue is beyond noise."
    if len(items) > figures.MOST_BARS:
        note += f" These are the first {figures.MOST_BARS} of {len(items)}; the CSV has all."
    show_figure(
        _RANKINGS[key], f"importance-{key}", figures.importances(items), note, lambda: items, about
    )
