"""Sending a file that may raise questions: how to read it, or where to cut it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from spdnas_dashboard.client import File, Json, RefusedError
from spdnas_dashboard.parts.marker_form import ask_classes
from spdnas_dashboard.parts.once import Deed
from spdnas_dashboard.parts.problems import show_problem
from spdnas_dashboard.settings import nested

_EVENTS = "data.epochs.events"


@dataclass
class Sending(Deed):
    """One file on its way to the API. The `outcome` is the reply or the refusal."""

    upload: UploadedFile | None = None
    answers: Json = field(default_factory=dict)
    asked: object = None

    def reply(
        self,
        send: Callable[[File], Json],
        *,
        doing: str,
        advice: str,
        to: object = None,
    ) -> Json | None:
        """The file is sent again only with other settings, or `to` another place.

        Until there is a reply, this draws the question or the problem.
        """
        assert self.upload is not None
        settings = nested(self.answers).get("data", {})
        with st.spinner(doing), self.lock:
            if self.asked != (settings, to):
                self.outcome = self.asked = None
                try:
                    self.outcome = send(File(self.upload.name, self.upload.getvalue(), settings))
                except RefusedError as error:
                    self.outcome = error
                self.asked = settings, to
            outcome: Json | RefusedError = self.outcome
        if not isinstance(outcome, RefusedError):
            return outcome
        if outcome.setting:
            (self._ask_markers if outcome.setting == _EVENTS else self._ask)(outcome)
        else:
            show_problem(advice, outcome)
            st.button("Try again", key=f"again-{self.token}", on_click=self._forget)
        return None

    def _forget(self) -> None:
        self.answers, self.asked = {}, None

    def _ask(self, refusal: RefusedError) -> None:
        key = f"{self.token}-{len(self.answers)}"
        with st.container(border=True):
            st.info("This file can be read in more than one way. Which is right?")
            st.text(str(refusal))
            with st.container(horizontal=True, vertical_alignment="bottom"):
                label = f"Your answer for `{refusal.setting}`"
                choice = st.selectbox(label, refusal.choices, None, width=400, key=f"answer-{key}")
                if st.button("Read it so", f"read-{key}", type="primary", disabled=choice is None):
                    self.answers[str(refusal.setting)] = choice
                    st.rerun()

    def _ask_markers(self, refusal: RefusedError) -> None:
        with st.form(f"markers-{self.token}", enter_to_submit=False):
            st.info(
                "This is a continuous recording. Name a class for each marker that starts a sample."
            )
            st.text(str(refusal).partition(". Which start")[0])
            classes = ask_classes({name: name for name in refusal.choices}, self.token, {})
            span: dict[str, Any] = {}
            with st.container(horizontal=True):
                span["start"] = st.number_input(
                    "From, in seconds after the marker", value=0.0, width=240
                )
                span["stop"] = st.number_input(
                    "To", value=None, placeholder="its annotation's end", width=240
                )
            if not st.form_submit_button("Cut it so", type="primary"):
                return
            if classes:
                self.answers[_EVENTS] = classes
                self.answers |= {f"data.epochs.{end}": value for end, value in span.items()}
                st.rerun()
            st.warning("Name the class of at least one marker.")


def sending(name: str, upload: UploadedFile | None) -> Sending | None:
    """That of the last file which was given under this `name`. It outlasts the file's field."""
    held: Sending | None = st.session_state.get(f"sending-{name}")
    if upload and not (held and held.upload and held.upload.file_id == upload.file_id):
        held = st.session_state[f"sending-{name}"] = Sending(upload=upload)
    return held


def forget_sending(name: str) -> None:
    st.session_state.pop(f"sending-{name}", None)
