"""Small controls."""

import math
from collections.abc import Callable
from typing import Literal

import streamlit as st

from spdnas_dashboard.client import Json, RefusedError
from spdnas_dashboard.parts.problems import show_problem

STATE_COLOURS: dict[str, Literal["gray", "blue", "green", "red", "orange"]] = {
    "queued": "gray",
    "running": "blue",
    "succeeded": "green",
    "failed": "red",
    "cancelled": "orange",
}


def show_state(job: Json, width: int | Literal["content"] = "content") -> None:
    state, progress = job["state"], job["progress"]
    done = f" {progress['fraction']:.0%}" if state == "running" and progress else ""
    st.badge(state + done, color=STATE_COLOURS[state], width=width)


def deleted(warning: str, delete: Callable[[], None], label: str = "Delete") -> bool:
    """A button that asks first. True once the thing is gone."""
    with st.popover(label, icon=":material/delete:"):
        st.markdown(warning)
        if st.button("Delete for good", key=f"confirm-{label}", type="primary"):
            try:
                delete()
            except RefusedError as error:
                show_problem("It cannot be deleted yet.", error)
            else:
                return True
    return False


def fetch_page(fetch: Callable[..., Json], key: str, size: int) -> Json:
    """The page that `show_pages` has at `key`, or the last one if the list has shrunk."""
    number = st.session_state.get(key, 1)
    page = fetch(limit=size, offset=(number - 1) * size)
    if number > (last := max(1, math.ceil(page["total"] / size))):
        st.session_state[key] = last
        return fetch(limit=size, offset=(last - 1) * size)
    return page


def show_pages(total: int, key: str, size: int) -> None:
    if total > size:
        st.pagination(math.ceil(total / size), key=key, persist_state="session", width="stretch")
