"""The step between files and a data set: see the signal, say how to cut it, and confirm."""

from dataclasses import replace

import streamlit as st

from spdnas_dashboard.client import Json, RefusedError, Source
from spdnas_dashboard.parts.data_summary import show_balance, show_summary, show_target
from spdnas_dashboard.parts.draft import EVENTS, Draft
from spdnas_dashboard.parts.label_form import ask_questions
from spdnas_dashboard.parts.marker_form import ask_classes, name_classes_after
from spdnas_dashboard.parts.problems import show_problem
from spdnas_dashboard.parts.settings_form import ask, ask_by_section
from spdnas_dashboard.parts.signal_panel import ask_stretch, show_signal
from spdnas_dashboard.settings import Setting, flattened, nested, settings_in, spelled
from spdnas_dashboard.site import Site

_CUTS = tuple(f"data.epochs.{name}" for name in ("start", "stop", "window", "hop"))
_BLANKS = {"start": "0", "stop": "its end", "window": "no windows", "hop": "a whole window"}
_TASKS = {
    "auto": "As the labels show",
    "classification": "Classification",
    "regression": "Regression",
}
_FRESH = {"settings": {}, "task": "auto"}


def show(site: Site, source: Source, draft: Draft, stored: Json = _FRESH) -> None:
    """The fields start from the `stored` data set, if its file is the source."""
    _open_if_stored(site, source, draft)
    if draft.previewed is None:
        with st.spinner("Reading"):
            draft.preview(site.api, source, {k: stored[k] for k in ("settings", "task")}, {})
    offered = draft.markers, draft.signals, draft.questions
    # Each part has a container, so that what comes and goes in one does not redraw the others.
    with st.container():
        fields = _ask_how_to_read(site, draft, stored)
    status = st.container()
    with st.container():
        choice = ask_stretch(draft.signals, draft.token)
    with st.container(), st.spinner("Reading"):
        preview = draft.preview(site.api, source, fields, choice)
    if offered != (draft.markers, draft.signals, draft.questions):
        st.rerun()
    with status:
        _show_what_is_missing(preview)
    with st.container():
        if preview["signal"]:
            show_signal(preview)
    with st.container():
        _show_samples(preview)
    _offer_storing(site, source, draft, fields, ready=bool(preview["report"]))


def _ask_how_to_read(site: Site, draft: Draft, stored: Json) -> Json:
    """The `settings` and the `task`. Each setting has one field, so none overrules another."""
    form, filled = draft.token, flattened(stored["settings"], "data.")
    settings = [s for s in settings_in(site.api.schemas()) if s.key.startswith("data.")]
    up_front = {*(_CUTS if draft.signals else ()), *([EVENTS] if draft.markers else ())}
    questions = st.container()
    with st.container():
        given = _ask_cuts(draft, [s for s in settings if s.key in _CUTS], filled)
    task = st.radio(
        "Task",
        list(_TASKS),
        list(_TASKS).index(stored["task"]),
        _TASKS.__getitem__,
        f"{form}-task",
        horizontal=True,
        persist_state="session",
    )
    with st.expander("How to read the file"):
        st.caption("Most files need none of this. Runs on the data start from these settings.")
        rest = ask_by_section([s for s in settings if s.key not in up_front], form, filled)
    if rest:  # The fields may be folded away, or in another tab.
        st.text("Also set: " + ", ".join(f"{key} = {spelled(rest[key])}" for key in rest))
    with questions:
        asked = {"questions": draft.questions.values()}
        given |= rest | ask_questions(asked, rest, form, "Choose how to read this.")
    return {"settings": nested(given).get("data", {}), "task": task}


def _ask_cuts(draft: Draft, cuts: list[Setting], filled: Json) -> Json:
    if not draft.signals:
        return {}
    form, events = draft.token, {}
    st.subheader("How to cut it", anchor=False)
    if draft.markers:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown("Name a class for each marker that starts a sample.")
            arguments = list(draft.markers), form
            st.button("Use the markers' names", on_click=name_classes_after, args=arguments)
        titles = {name: f"{name} ({count:,}×)" for name, count in draft.markers.items()}
        # A stored class may go by a marker's code, or by a marker that other settings gave.
        known = [*draft.events, *(filled.get(EVENTS) or ())]
        titles |= {name: name for name in known if name not in titles}
        events = ask_classes(titles, form, draft.events)
    with st.grid(4, min_column_width=150):
        given = ask([replace(cut, default=_BLANKS[cut.name]) for cut in cuts], form, filled)
    st.caption(
        "From and To count from the marker, or from a sample's start. With a Window, each stretch "
        "is cut into sliding windows, one every Hop."
    )
    return given | ({EVENTS: events} if events else {})


def _show_samples(preview: Json) -> None:
    if report := preview["report"]:
        st.subheader("The samples that this gives", anchor=False)
        show_summary(report)
        with st.grid(2, gap="large"):
            show_balance(report["classes"], "class", "Class balance")
            show_target(preview["target"], report)
            show_balance(report["groups"], "group", "Group balance")


def _show_what_is_missing(preview: Json) -> None:
    if (preview["question"] or {}).get("setting") == EVENTS:
        st.info("There are no samples yet. Name the markers' classes, or give a window.")
    elif preview["problem"]:
        advice = "This gives no samples. Change the setting that is named below, or mend the file."
        show_problem(advice, preview["problem"])


def _offer_storing(site: Site, source: Source, draft: Draft, fields: Json, *, ready: bool) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input(
            "Name",
            max_chars=120,
            placeholder="optional",
            key=f"{draft.token}-name",
            width=400,
            persist_state="session",
        )
        # A click may arrive together with a value that was just typed, whose samples nobody has
        # seen. With the settings in its key, that click is for a button that is gone.
        key = f"store-{draft.key(fields)}"
        if st.button("Store this data set", key, type="primary", disabled=not ready):
            draft.confirmed = fields | {"name": name}
    _open_if_stored(site, source, draft)
    if isinstance(draft.outcome, RefusedError):
        show_problem("Nothing was stored.", draft.outcome)


def _open_if_stored(site: Site, source: Source, draft: Draft) -> None:
    with st.container(), st.spinner("Storing"):
        dataset = draft.store(site.api, source)
    if dataset:
        site.go("data", id=dataset["id"])
