"""A file that a model is given, which stays with that model while the user is elsewhere."""

from collections.abc import Callable

import streamlit as st

from spdnas_dashboard.parts.questions import Sending, forget_sending, sending

_MOST_HELD = 8


def hold_file(label: str, name: str) -> Sending | None:
    """Draws its field. That is empty after a return, so then a line names the file."""
    upload = st.file_uploader(label, key=name, on_change=forget_sending, args=(name,))
    if (held := sending(name, upload)) is None or held.upload is None:
        return None
    names = [*(other for other in st.session_state.get("held-files", ()) if other != name), name]
    for oldest in names[:-_MOST_HELD]:
        forget_sending(oldest)
    st.session_state["held-files"] = names[-_MOST_HELD:]
    if upload is None:
        show_held(held.upload.name, name)
    return held


def show_held(file_name: str, name: str, forget: Callable[[str], None] = forget_sending) -> None:
    """For a file that its field no longer shows."""
    with st.container(horizontal=True, vertical_alignment="center"):
        st.text(f"Still in use: {file_name}")
        st.button("Put it away", f"away-{name}", on_click=forget, args=(name,), type="tertiary")
