"""Small controls."""

import math
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Literal

import streamlit as st

from spdnas_dashboard.client import Json, RefusedError
from spdnas_dashboard.parts.keeping import kept
from spdnas_dashboard.parts.problems import show_problem
from spdnas_dashboard.wording import state_of

STATE_COLOURS: dict[str, Literal["gray", "blue", "green", "red", "orange"]] = {
    "queued": "gray",
    "running": "blue",
    "succeeded": "green",
    "failed": "red",
    "cancelled": "orange",
}


def show_state(job: Json) -> None:
    state, progress = state_of(job), job["progress"]
    done = f" {progress['fraction']:.0%}" if state == "running" and progress else ""
    st.badge(state + done, color=STATE_COLOURS.get(state, "orange"))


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


@contextmanager
def open_tab(item_id: str, labels: list[str], first: str) -> Iterator[str]:
    """Draws the tabs of a run or a model, and gives the block the label of the open one.

    That is `first` until the user opens another.
    """
    opened = kept("tab", item_id)
    label = next((label for label in opened if label in labels), first)
    key = "-".join(["tab", item_id, first, *labels])

    def note() -> None:
        opened[:] = [st.session_state[key]]

    if st.session_state.get(key) != label:
        st.session_state[key] = label
    with st.tabs(labels, key=key, on_change=note)[labels.index(label)]:
        yield label


def choose(label: str, titles: Mapping[str, str], key: str, start: str | None) -> str | None:
    """A select box of things by id. The choice stands even once it is none of the `titles`.

    Streamlit's own knows an option by its text, and falls back on the first when that is gone.
    """
    counts = Counter(titles.values())
    texts = {
        item: title if counts[title] == 1 else f"{title} · {item}" for item, title in titles.items()
    }
    chosen: str | None = st.session_state.setdefault(key, start)
    box = f"box-{key}-{chosen}-{zlib.crc32(texts.get(chosen or '', '').encode())}"

    def note() -> None:
        st.session_state[key] = st.session_state[box]

    place = list(texts).index(chosen) if chosen in texts else None
    st.selectbox(label, list(texts), place, texts.__getitem__, box, on_change=note)
    return chosen


def ask_steady(form: str) -> Json:
    """Its part of a request's query."""
    seconds = st.number_input(
        "Steady over, in seconds",
        0.0,
        step=0.25,
        key=f"{form}-steady",
        help="Smooths a recording's answers, from the past alone. 0 leaves them as they are.",
        width=200,
        persist_state="session",
    )
    return {"steady": seconds} if seconds else {}


def linked(name: str) -> dict[str, Any]:
    """The options of a field that writes to the link, and must be given its value from there."""
    # With the value in its key, the field follows Back, and is never overwritten while in use.
    key = f"linked-{name}-{st.query_params.get(name, '').encode().hex()}"

    def relink() -> None:
        others = (other for other in st.query_params if other not in (name, "page"))
        query = {other: st.query_params.get_all(other) for other in others}
        value = st.session_state[key]
        st.query_params.from_dict(query | ({name: [str(value)]} if value else {}))

    hidden = {} if name == "page" else {"label_visibility": "collapsed"}
    return {"key": key, "on_change": relink, **hidden}


def fetch_page(fetch: Callable[..., Json], size: int) -> Json:
    """The page that the link names, or the last one if the list has shrunk, with its `number`."""
    wanted = st.query_params.get("page", "")
    number = max(1, int(wanted)) if wanted.isdecimal() and len(wanted) < 7 else 1
    page = fetch(limit=size, offset=(number - 1) * size)
    if number > (last := max(1, math.ceil(page["total"] / size))):
        number, page = last, fetch(limit=size, offset=(last - 1) * size)
    return page | {"number": number}


def show_pages(page: Json, size: int) -> None:
    if page["total"] > size:
        count = math.ceil(page["total"] / size)
        st.pagination(count, default=page["number"], width="stretch", **linked("page"))
