"""Parts of more than one page."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

import streamlit as st

from spdnas_dashboard.client import Api, Json, RefusedError, UnreachableError

_STATE_COLOURS: dict[str, Literal["gray", "blue", "green", "red", "orange"]] = {
    "queued": "gray",
    "running": "blue",
    "succeeded": "green",
    "failed": "red",
    "cancelled": "orange",
}


def show_state(job: Json) -> None:
    state, progress = job["state"], job["progress"]
    done = f" {progress['fraction']:.0%}" if state == "running" and progress else ""
    st.badge(state + done, color=_STATE_COLOURS[state])


def warn_without_workers(api: Api) -> None:
    if not api.has_workers():
        st.warning("No worker is running, so jobs wait. Start one with `spdnas worker`.")


@contextmanager
def explaining_api_errors(api: Api) -> Iterator[None]:
    try:
        yield
    except UnreachableError:
        st.error("The API does not answer. Start it with `spdnas serve`; this page keeps trying.")
        st.text(f"Tried {api.url}")
    except RefusedError as error:
        st.error("The API cannot show this.")
        st.text(str(error))
