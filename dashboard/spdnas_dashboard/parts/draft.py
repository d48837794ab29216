"""A data set in the making. The API stores nothing of it until the user confirms."""

import hashlib
import json
from dataclasses import dataclass, field

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from spdnas_dashboard.client import Api, Json, RefusedError, Source
from spdnas_dashboard.parts.once import Deed

EVENTS = "data.epochs.events"
_SLOT, _FILES = "draft", "draft-files"


@dataclass
class Draft(Deed):
    """It belongs to its files, and its `token` starts the keys of its fields.

    The `outcome` is the stored data set, or the refusal to store it.
    """

    identity: set[str] = field(default_factory=set)
    """The ids of its files, which differ even if the same ones are uploaded again."""
    markers: dict[str, int] = field(default_factory=dict)
    signals: list[str] = field(default_factory=list)
    questions: dict[str, Json] = field(default_factory=dict)
    """These three outlast a preview that fails, so that the fields which can mend it stay."""
    events: Json = field(default_factory=dict)
    """The markers' classes, as they were last previewed."""
    previewed: tuple[object, Json] | None = None
    confirmed: Json | None = None
    """The request to store it, from the click until the API has answered."""

    def preview(self, api: Api, source: Source, fields: Json, choice: Json) -> Json:
        """Asks the API only if the request has changed. A refusal becomes the `problem`."""
        with self.lock:
            if self.previewed is None or self.previewed[0] != (fields, choice):
                try:
                    preview = api.preview(source, fields, choice)
                except RefusedError as error:
                    if error.status not in (400, 413, 422, 507):
                        raise
                    preview = dict.fromkeys(("signal", "report", "question"))
                    preview["problem"] = str(error)
                self._learn_from(preview)
                self.events = fields["settings"].get("epochs", {}).get("events") or {}
                self.previewed, self.outcome = ((fields, choice), preview), self._stored()
            return self.previewed[1]

    def _learn_from(self, preview: Json) -> None:
        if preview["signal"]:
            self.markers, self.signals = preview["markers"], preview["signals"]
        asked = preview["report"]["questions"] if preview["report"] else [preview["question"]]
        # The task and the markers have fields of their own.
        self.questions = self.questions | {
            question["setting"]: question
            for question in filter(None, asked)
            if question["setting"] not in ("task", EVENTS)
        }

    def _stored(self) -> Json | None:
        return self.outcome if isinstance(self.outcome, dict) else None

    def store(self, api: Api, source: Source) -> Json | None:
        """The data set, once it is confirmed. After a lost reply, the same request goes again."""
        with self.lock:
            if self.confirmed is not None and not self._stored():
                try:
                    self.outcome = api.add_dataset(source, self.confirmed, self.key(self.confirmed))
                except RefusedError as error:
                    self.outcome, self.confirmed = error, None
            return self._stored()

    def key(self, content: object) -> str:
        digest = hashlib.sha256(json.dumps([sorted(self.identity), content]).encode())
        return f"{self.token}-{digest.hexdigest()[:24]}"


def draft_of(identity: set[str]) -> Draft:
    """A visitor has one draft. What was typed for it stays as long as one of its files does."""
    draft: Draft = st.session_state.get(_SLOT) or Draft()
    if draft.identity != identity:
        earlier, draft = draft, Draft(identity=identity)
        if earlier.identity & identity:
            draft.token = earlier.token
        st.session_state[_SLOT] = draft
    return draft


@dataclass
class Files:
    """Those of a draft. Their field is empty after a return, so the draft holds them."""

    visit: int = 0
    shown: list[UploadedFile] = field(default_factory=list)
    held: list[UploadedFile] = field(default_factory=list)


def files_of(visit: int, shown: list[UploadedFile]) -> Files:
    """`shown` are in the field at this `visit`, and replace held files of their names."""
    files: Files = st.session_state.setdefault(_FILES, Files())
    earlier = files.held if files.visit == visit else files.held + files.shown
    names = {file.name for file in shown}
    files.visit, files.shown = visit, shown
    files.held = [file for file in earlier if file.name not in names]
    return files


def drop_draft() -> None:
    for slot in (_SLOT, _FILES):
        st.session_state.pop(slot, None)
