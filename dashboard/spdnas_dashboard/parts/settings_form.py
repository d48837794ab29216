"""Fields for settings. A blank field is not sent, so that the preset decides it."""

import re
from collections.abc import Container, Iterable, Sequence
from typing import Any

import streamlit as st

from spdnas_dashboard.client import Json
from spdnas_dashboard.settings import Setting, spelled

_LABELS = {
    "budget_seconds": "Time limit, in seconds",
    "max_channels": "Most channels",
    "data.recenter": "Recentre each subject",
    "data.epochs.start": "From, in seconds",
    "data.epochs.stop": "To, in seconds",
    "data.epochs.window": "Window, in seconds",
    "data.epochs.hop": "Hop, in seconds",
}
_BLANKS = {"budget_seconds": "none", "max_channels": "all"}


def ask_by_section(
    settings: Sequence[Setting], form: str, filled: Json, automatic: Container[str] = ()
) -> Json:
    """The values that were given, by dotted key. `filled` is what the fields start with.

    In the `automatic` sections the schema's defaults do not hold, so they are not shown.
    """
    sections = list(dict.fromkeys(setting.section for setting in settings))
    given: Json = {}
    for section, tab in zip(sections, st.tabs([s or "general" for s in sections]), strict=True):
        with tab, st.grid(4, min_column_width=200):
            shown = [setting for setting in settings if setting.section == section]
            given |= ask(shown, form, filled, "auto" if section in automatic else "")
    return given


def ask(settings: Iterable[Setting], form: str, filled: Json, blank: str = "") -> Json:
    """`blank` stands in an empty field, in place of the schema's default."""
    values = {s.key: _ask_one(s, f"{form}-{s.key}", filled.get(s.key), blank) for s in settings}
    return {key: value for key, value in values.items() if value is not None}


def with_labels(message: str, settings: Iterable[Setting]) -> str:
    """An error of the API, with the fields' labels in place of their keys."""
    by_key = {setting.key: setting for setting in settings}

    def labelled(found: re.Match[str]) -> str:
        if (setting := by_key.get(found["key"])) is None:
            return found[0]
        place = f" (under {setting.section})" if setting.section else ""
        return f"“{_label(setting)}”{place}"

    # A key of one plain word, such as `seed`, is told from prose only by its colon.
    return re.sub(r"(?<![\w.'])(?P<key>[a-z]+([._][a-z]+)+|[a-z]+(?=:))", labelled, message)


def _label(setting: Setting) -> str:
    return _LABELS.get(setting.key) or setting.name.replace("_", " ").capitalize()


def _ask_one(setting: Setting, key: str, start: Any, blank: str) -> Any:
    label = _label(setting)
    bounds = f"{setting.bounds.capitalize()}. " if setting.bounds else ""
    if setting.item_choices:
        bounds += f"Any of {', '.join(f'`{word}`' for word in setting.item_choices)}. "
    options: dict[str, Any] = {
        "key": key,
        "help": f"{setting.description}\n\n{bounds}The key is `{setting.key}`.",
        "placeholder": _placeholder(setting, blank),
        "persist_state": "session",
    }
    if setting.choices:
        if start in setting.choices:  # Not by `index`, which would make the box one to keep full.
            st.session_state.setdefault(key, start)
        return st.selectbox(label, setting.choices, index=None, format_func=spelled, **options)
    text = st.text_input(label, "" if start is None else spelled(start), **options).strip()
    return setting.parse(text) if text else None


def _placeholder(setting: Setting, blank: str) -> str:
    if setting.inherited is not None:
        return spelled(setting.inherited)
    if blank:
        return blank
    if setting.key in _BLANKS:
        return _BLANKS[setting.key]
    return "default" if setting.default in (None, []) else spelled(setting.default)
