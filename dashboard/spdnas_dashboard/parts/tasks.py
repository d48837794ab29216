"""An export or an explanation under way. The API knows how it stands, so it outlasts the page."""

from contextlib import suppress

import streamlit as st

from spdnas_dashboard.client import Api, Json, ModelRef, RefusedError, UnreachableError

_POLL_SECONDS = 1


@st.fragment(run_every=_POLL_SECONDS)
def follow_task(api: Api, model: ModelRef, task: Json, doing: str, stop: str) -> None:
    """Says what it is `doing`, and draws the page anew when it has ended."""
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(doing, width="content")
        is_stopped = st.button(stop, key=f"stop-{task['id']}", icon=":material/stop:")
    with suppress(UnreachableError, RefusedError):  # If the model is gone, the page will say so.
        if is_stopped:
            api.cancel_task(task["id"])
        if (latest := api.last_task(model, task["kind"])) and latest["finished_at"] is None:
            return
    st.rerun()
