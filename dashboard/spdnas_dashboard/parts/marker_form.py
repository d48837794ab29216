"""A field for the class of each of a recording's markers."""

from collections.abc import Mapping

import streamlit as st

from spdnas_dashboard.client import Json


def ask_classes(titles: Mapping[str, str], form: str, filled: Json) -> dict[str, str]:
    """The class of each marker that was given one. `titles` has what to show for each marker."""
    classes = {}
    with st.grid(4, min_column_width=150):
        for place, (marker, title) in enumerate(titles.items(), start=1):
            st.session_state.setdefault(key := _key(form, marker), str(filled.get(marker, "")))
            with st.container(gap="xxsmall"):
                st.text(title)
                classes[marker] = st.text_input(
                    f"Class of marker {place}",
                    key=key,
                    placeholder="not used",
                    label_visibility="collapsed",
                    persist_state="session",
                ).strip()
    return {marker: name for marker, name in classes.items() if name}


def name_classes_after(markers: list[str], form: str) -> None:
    """For a button's callback. It fills the fields that are blank."""
    for marker in markers:
        key = _key(form, marker)
        st.session_state[key] = st.session_state.get(key) or marker


def _key(form: str, marker: str) -> str:
    return f"{form}-class-{marker.encode().hex()}"
