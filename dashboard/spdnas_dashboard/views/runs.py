"""The list of runs, which is also the first page."""

from functools import partial

import streamlit as st

from spdnas_dashboard import wording
from spdnas_dashboard.client import Json
from spdnas_dashboard.parts.controls import STATE_COLOURS, fetch_page, show_pages, show_state
from spdnas_dashboard.parts.problems import explaining_errors, warn_without_workers
from spdnas_dashboard.parts.text import show_title
from spdnas_dashboard.site import Site
from spdnas_dashboard.views import upload

_PAGE_SIZE = 15
_REFRESH_SECONDS = 3
_WIDTHS = {"Run": 130, "Kind": 150, "Seed": 50, "State": 110}
_FIGURE_WIDTHS = {"Test accuracy": 100, "Parameters": 90, "Took": 70, "Submitted": 100}


def show(site: Site) -> None:
    if not site.api.jobs(limit=1)["total"]:
        _show_first_steps(site)
        return
    show_title("Runs")
    dataset_id = st.query_params.get("data")
    if dataset_id:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.text(f"On {site.api.dataset(dataset_id)['name']}")
            site.link("runs", "Show all runs")
    _show_list(site, dataset_id)


def _show_first_steps(site: Site) -> None:
    show_title("Find a small network for your covariance matrices")
    warn_without_workers(site.api)
    if site.api.datasets(limit=1)["total"]:
        st.info("No runs yet. Your data is stored, so the next step is a search.")
        site.link("new", "Start a search")
    else:
        st.info("No data yet. Upload a file, or take a demo; then search on it.")
        upload.show(site)


@st.fragment(run_every=_REFRESH_SECONDS)
def _show_list(site: Site, dataset_id: str | None) -> None:
    # By id and apart from the boxes, so that a tick outlasts its row's move to another page.
    ticked: dict[str, None] = st.session_state.setdefault("ticked", {})
    with explaining_errors(site):
        with st.container(horizontal=True, vertical_alignment="center"):
            state = st.segmented_control(
                "State",
                list(STATE_COLOURS),
                key="runs-state",
                label_visibility="collapsed",
                persist_state="session",
            )
            st.space("stretch")
            if ticked:
                st.button("Clear", type="tertiary", on_click=ticked.clear)
            label = f"Compare {wording.counted(len(ticked), 'run')}" if ticked else "Compare"
            if st.button(label, disabled=not ticked, help="Tick runs to compare them."):
                site.go("compare", id=list(ticked))
        fetch = partial(site.api.jobs, state=state, dataset_id=dataset_id)
        page = fetch_page(fetch, "runs-page", _PAGE_SIZE)
        with st.container(gap="xxsmall", key="runs"):
            warn_without_workers(site.api)
            _show_headings()
            for job in page["items"]:
                _show_row(site, job, ticked)
        with st.container(horizontal=True, vertical_alignment="center"):
            st.caption(wording.counted(page["total"], "run"), width="content")
            show_pages(page["total"], "runs-page", _PAGE_SIZE)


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
            wording.percent(summary["test_accuracy"]),
            f"{summary['parameters']:,}",
            wording.duration(summary["total_seconds"]),
        ]
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        with st.container(
            horizontal=True, vertical_alignment="center", gap=None, width=_WIDTHS["Run"]
        ):
            _show_tick(job, ticked)
            site.link("run", wording.short_id(job), id=job["id"])
        st.text(f"{wording.kind_of(job)}, {job['preset']}", width=_WIDTHS["Kind"])
        st.text(job["seed"], width=_WIDTHS["Seed"], wrap=False)
        show_state(job, width=_WIDTHS["State"])
        st.text(job["dataset_name"], width="stretch", wrap=False)
        texts = [*figures, wording.age(job["created_at"])]
        for text, width in zip(texts, _FIGURE_WIDTHS.values(), strict=True):
            st.text(text, width=width, text_alignment="right")


def _show_tick(job: Json, ticked: dict[str, None]) -> None:
    key = f"tick-{job['id']}"

    def note() -> None:
        if st.session_state[key]:
            ticked[job["id"]] = None
        else:
            ticked.pop(job["id"], None)

    st.session_state[key] = job["id"] in ticked
    label = f"Tick {wording.short_id(job)}"
    st.checkbox(label, key=key, on_change=note, label_visibility="collapsed")
