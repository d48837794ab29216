"""The fields of a run that depend on its data: open questions, and the class to detect."""

from dataclasses import replace

import streamlit as st

from spdnas_dashboard.client import Json
from spdnas_dashboard.parts.settings_form import ask
from spdnas_dashboard.settings import Setting, spelled

DETECTION_KEYS = ("positive_class", "specificity")
_GROUPS, _SPLIT = "data.read.groups", "data.split.method"
_PLEA = "The run needs your answer to this before it can start."
_LABELS = {"task": "What the labels call for", _GROUPS: "The column that names the people"}


def ask_questions(report: Json, given: Json, form: str, plea: str = _PLEA) -> Json:
    """The answers, by dotted key, to those of the report's questions that `given` leaves open."""
    answers: Json = {}
    for question in report["questions"]:
        setting = question["setting"]
        settling = (setting, _SPLIT) if setting == _GROUPS else (setting,)
        if all(given.get(key, "auto") == "auto" for key in settling):
            answers |= _ask(question, f"{form}-question-{setting}", plea)
    return answers


def _ask(question: Json, key: str, plea: str) -> Json:
    setting, cause = question["setting"], question["cause"]
    answers = {choice: {setting: choice} for choice in question["choices"]}
    if setting == _GROUPS:
        answers["None: the samples are independent"] = {_SPLIT: "stratified"}
        cause = cause.partition(". If they are independent")[0]
    with st.container(border=True):
        st.info(plea)
        # A cause may start with a file's name, which keeps its case.
        st.text(f"{cause[0].upper()}{cause[1:]}." if cause.partition(" ")[0].isalpha() else cause)
        label = _LABELS.get(setting, f"Your answer for `{setting}`")
        choice = st.selectbox(
            label, list(answers), None, width=400, key=key, persist_state="session"
        )
    return {} if choice is None else answers[choice]


def ask_detection(
    settings: dict[str, Setting], report: Json, given: Json, form: str, filled: Json
) -> Json:
    """The class to detect and its specificity, unless `given` makes the run a regression."""
    if given.get("task") == "regression":
        return {}
    positive, specificity = (settings[key] for key in DETECTION_KEYS)
    # With other labels than the upload's, the report's classes are not the run's.
    if not {"data.read.labels", "data.epochs.events"} & given.keys():
        positive = replace(positive, choices=tuple(report["classes"]))
    if (name := filled.get(positive.key)) is not None:
        filled = filled | {positive.key: spelled(name)}
    with st.grid(4, min_column_width=200):
        return ask([positive, specificity], form, filled)
