"""Adding data: a file, with any questions that it raises, or a demo."""

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from spdnas_dashboard.client import Json, RefusedError
from spdnas_dashboard.parts.problems import show_problem
from spdnas_dashboard.parts.settings_form import ask_by_section
from spdnas_dashboard.settings import nested, settings_in
from spdnas_dashboard.site import Site

_FORMATS = (
    "Matrices or signals with their labels: `.npz`, `.npy`, `.mat`, `.h5`, `.csv`, `.tsv`, "
    "`.xlsx`, `.ts` or `.fif`. Recordings: `.edf`, `.bdf`, `.gdf` or `.set`. Folders, and "
    "BrainVision's three files, as a `.zip`. The plainest is an `.npz` with `X` and `y`."
)
_EVENTS = "data.epochs.events"


def show(site: Site) -> None:
    own, demos = st.columns([3, 2], gap="large")
    with own:
        file = st.file_uploader("Upload a file")
        st.caption(_FORMATS)
    with demos:
        _offer_demos(site)
    outcome = st.container()
    with st.expander("How to read the file"):
        st.caption("Most files need none of this. Runs on the data start from these settings.")
        fields = settings_in(site.api.schemas())
        options = ask_by_section([s for s in fields if s.key.startswith("data.")], "upload", {})
    if file:
        with outcome:
            _take(site, file, options)


def _offer_demos(site: Site) -> None:
    st.markdown(":small[Or take a demo]")
    for demo in site.api.demos():
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            if st.button(demo["name"].capitalize(), width=90):
                site.go("data", id=site.api.add_demo(demo["name"])["id"])
            st.caption(demo["description"])


def _take(site: Site, file: UploadedFile, options: Json) -> None:
    """Send the file, unless it was just refused with the same settings."""
    answers = st.session_state.setdefault(f"answers-{file.file_id}", {})
    settings = nested(answers | options).get("data", {})
    tried, refusal = st.session_state.get("refused-upload", (None, None))
    if tried != (file.file_id, settings):
        try:
            with st.spinner("Reading the file"):
                dataset = site.api.upload(file.name, file, settings)
        except RefusedError as error:
            refusal = error
            st.session_state["refused-upload"] = (file.file_id, settings), error
        else:
            site.go("data", id=dataset["id"])
    if refusal.setting:
        (_ask_markers if refusal.setting == _EVENTS else _ask)(refusal, answers)
        return
    show_problem(
        "The file was not taken. Mend it and upload it again, or, if the reason names a setting, "
        "give that under **How to read the file**.",
        refusal,
    )
    st.button("Try again", on_click=_forget, args=(answers,))


def _forget(answers: Json) -> None:
    answers.clear()
    del st.session_state["refused-upload"]


def _ask(refusal: RefusedError, answers: Json) -> None:
    with st.container(border=True):
        st.info("This file can be read in more than one way. Which is right?")
        st.text(str(refusal))
        with st.container(horizontal=True, vertical_alignment="bottom"):
            choice = st.selectbox(
                f"Your answer for `{refusal.setting}`", refusal.choices, index=None, width=400
            )
            if st.button("Read it so", type="primary", disabled=choice is None):
                answers[str(refusal.setting)] = choice
                st.rerun()


def _ask_markers(refusal: RefusedError, answers: Json) -> None:
    with st.form("markers"):
        st.info(
            "This is a continuous recording. Name a class for each marker that starts a sample."
        )
        st.text(str(refusal).partition(". Which start")[0])
        classes = {}
        for place, marker in enumerate(refusal.choices):
            with st.container(horizontal=True, vertical_alignment="center"):
                st.text(marker, width=200)
                label = f"Class of marker {place + 1}"
                classes[marker] = st.text_input(
                    label, placeholder="not used", label_visibility="collapsed", width=240
                ).strip()
        with st.container(horizontal=True):
            start = st.number_input("From, in seconds after the marker", value=0.0, width=240)
            stop = st.number_input("To", value=None, placeholder="its annotation's end", width=240)
        if st.form_submit_button("Cut it so", type="primary") and any(classes.values()):
            events = {marker: name for marker, name in classes.items() if name}
            answers.update({_EVENTS: events, "data.epochs.start": start, "data.epochs.stop": stop})
            st.rerun()
