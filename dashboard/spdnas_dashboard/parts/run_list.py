"""A paged list of runs, from which some are ticked to be compared."""

from functools import partial

import streamlit as st

from spdnas_dashboard import wording
from spdnas_dashboard.client import Json
from spdnas_dashboard.parts.controls import STATE_COLOURS, fetch_page, show_pages, show_state
from spdnas_dashboard.site import Site

_PAGE_SIZE = 15
_WIDTHS = {"Run": 130, "Kind": 150, "Seed": 50, "State": 110}
_FIGURE_WIDTHS = {"Test score": 100, "Parameters": 90, "Took": 70, "Submitted": 100}


def show_runs(site: Site, **filters: str | None) -> None:
    # By id and apart from the boxes, so that a tick outlasts its row's move to another page.
    ticked: dict[str, None] = st.session_state.setdefault("ticked", {})
    key = "-".join(["runs", *filter(None, filters.values())])
    with st.container(horizontal=True, vertical_alignment="center"):
        state = st.segmented_control(
            "State",
            list(STATE_COLOURS),
            key=f"{key}-state",
            label_visibility="collapsed",
            persist_state="session",
        )
        st.space("stretch")
        if ticked:
            st.button("Clear", type="tertiary", on_click=ticked.clear)
        label = f"Compare {wording.counted(len(ticked), 'run')}" if ticked else "Compare"
        if st.button(label, disabled=not ticked, help="Tick runs to compare them."):
            site.go("compare", id=list(ticked))
    page = fetch_page(partial(site.api.jobs, state=state, **filters), f"{key}-page", _PAGE_SIZE)
    with st.container(gap="xxsmall", key="runs"):
        _show_headings()
        for job in page["items"]:
            _show_row(site, job, ticked)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(wording.counted(page["total"], "run"), width="content")
        show_pages(page["total"], f"{key}-page", _PAGE_SIZE)


def _show_headings() -> None:
    with st.container(horizontal=True, wrap=False):
        for heading, width in _WIDTHS.items():
            st.caption(heading, width=width)
        st.caption("Data", width="stretch")
        for heading, width in _FIGURE_WIDTHS.items():
            st.caption(heading, width=width, text_alignment="right")


def _show_row(site: Site, job: Json, ticked: dict[str, None]) -> None:
    summary = job["summary"]
    figures = ["–"] * 3
    if summary:
        figures = [
            wording.headline(summary),
            f"{summary['parameters']:,}",
            wording.duration(summary["total_seconds"]),
        ]
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        with st.container(
            horizontal=True, vertical_alignment="center", gap=None, width=_WIDTHS["Run"]
        ):
            _show_tick(job, ticked)
            site.link("run", wording.short_id(job), id=job["id"])
        st.text(_kind(job), width=_WIDTHS["Kind"])
        st.text(job["seed"], width=_WIDTHS["Seed"], wrap=False)
        show_state(job, width=_WIDTHS["State"])
        st.text(wording.subject_of(job), width="stretch", wrap=False)
        texts = [*figures, wording.age(job["created_at"])]
        for text, width in zip(texts, _FIGURE_WIDTHS.values(), strict=True):
            st.text(text, width=width, text_alignment="right")


def _kind(job: Json) -> str:
    return wording.kind_of(job) + ("" if job["kind"] == "study" else f", {job['preset']}")


def _show_tick(job: Json, ticked: dict[str, None]) -> None:
    key = f"tick-{job['id']}"

    def note() -> None:
        if st.session_state[key]:
            ticked[job["id"]] = None
        else:
            ticked.pop(job["id"], None)

    st.session_state[key] = job["id"] in ticked
    label = f"Tick {wording.short_id(job)}"
    is_study = job["kind"] == "study"
    st.checkbox(label, key=key, on_change=note, label_visibility="collapsed", disabled=is_study)
