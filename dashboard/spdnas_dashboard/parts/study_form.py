"""The fields that a study has and a single run has not."""

import streamlit as st

from spdnas_dashboard.client import Json
from spdnas_dashboard.parts.architecture_choice import choose_architecture
from spdnas_dashboard.site import Site

_QUESTIONS = {
    "methods": "SPDNetNAS against SPDNet, SPDNetBN, a random cell, DARTS and auto",
    "matched_size": "The same methods, at one size",
    "relaxations": "Sparsemax, softmax or sigmoid",
    "reductions": "Reducing the matrices at once or in steps",
    "nodes": "Two or three inner nodes",
    "stacking": "Two, three or four cells",
    "means": "Karcher flow or the recursive mean",
    "data_share": "10, 33, 80 or 100% of the training data",
    "transfer": "Cells from other data against a search on this data",
    "rivals": "The search against tangent space, minimum distance, xDAWN, CSP and SPDNet",
    "channels": "Accuracy against the number of channels",
    "window": "Accuracy against the length of the window",
    "model_size": "Accuracy against the size of the model",
}
_PROTOCOLS = {
    "cross-subject": "Cross-subject: test each subject, train on the others",
    "cross-session": "Cross-session: test each session, train on its subject's others",
    "within-session": "Within-session: cross-validate each session on its own",
}
_FOLDS_OF_PEOPLE = 5
_TAKING_AN_ARCHITECTURE = ("stacking", "data_share", "transfer")


def ask_study(site: Site, source: Json | None, form: str) -> Json | None:
    """The study's part of the request, once it is complete."""
    fields = site.api.schemas()["StudyRequest"]["properties"]
    [names] = [option["enum"] for option in fields["methods"]["anyOf"] if "enum" in option]
    question, seeds, folds = st.columns([2, 1, 1])
    name = question.selectbox(
        "What to compare",
        names,
        format_func=lambda n: _QUESTIONS.get(n, n),
        key=f"{form}-study",
        persist_state="page",
    )
    study = {
        "methods": name,
        "seeds": seeds.number_input(
            "Seeds",
            1,
            value=fields["seeds"]["default"],
            key=f"{form}-study-seeds",
            persist_state="page",
        ),
    }
    hint = fields["folds"]["description"]
    if count := folds.number_input(
        "Folds",
        2,
        value=None,
        placeholder="one split",
        help=hint,
        key=f"{form}-study-folds",
        persist_state="page",
    ):
        study["folds"] = count
    if name in _TAKING_AN_ARCHITECTURE and st.checkbox(
        "With an architecture of my choice", key=f"{form}-with-architecture", persist_state="page"
    ):
        architecture = choose_architecture(site, source, form)
        if architecture and _lacks_a_network(site, architecture):
            st.warning("That run trained no network, and this study compares networks.")
            return None
        return architecture and study | architecture
    return study


def _lacks_a_network(site: Site, choice: Json) -> bool:
    return "from_job" in choice and not site.api.result(choice["from_job"])["best_network"]


def ask_protocol(dataset: Json, form: str) -> Json:
    """An evaluation's part of the request."""
    left, right = st.columns([3, 1])
    protocol = left.selectbox(
        "Protocol",
        list(_PROTOCOLS),
        format_func=_PROTOCOLS.__getitem__,
        key=f"{form}-protocol",
        persist_state="page",
    )
    if protocol == "cross-session":
        return {"protocol": protocol}
    report, is_across = dataset["report"], protocol == "cross-subject"
    are_many = report["labels_by_person"] and len(report["groups"]) > 2 * _FOLDS_OF_PEOPLE
    key = f"{form}-{dataset['id']}-{protocol}-folds"
    if is_across and are_many:  # Not by `value`, which would make the field one to keep full.
        st.session_state.setdefault(key, _FOLDS_OF_PEOPLE)
    folds = right.number_input(
        "Folds",
        2,
        value=None,
        placeholder="one for each subject" if is_across else "5",
        help="Each method runs once for each fold. Across subjects, a fold holds whole subjects.",
        key=key,
        persist_state="page",
    )
    return {"protocol": protocol, **({"folds": folds} if folds else {})}
