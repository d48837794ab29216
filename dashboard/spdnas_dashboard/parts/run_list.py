"""A list of runs to search, sort and tick. The link holds the reader's place in it."""

from functools import partial

import streamlit as st

from spdnas_dashboard import wording
from spdnas_dashboard.client import SHORT_ID, Json
from spdnas_dashboard.origins import given_to
from spdnas_dashboard.parts.controls import STATE_COLOURS, fetch_page, linked, show_pages
from spdnas_dashboard.parts.keeping import kept
from spdnas_dashboard.parts.text import show_line
from spdnas_dashboard.settings import spelled
from spdnas_dashboard.site import Site

_PAGE_SIZE = 15
_PLACE_IN_A_STUDY = {
    "seed",
    *(
        f"data.split.{key}"
        for key in ("fold", "groups", "sessions", "test_groups", "test_sessions")
    ),
}
_ORDERS = {
    "newest": "Newest first",
    "oldest": "Oldest first",
    "name": "By name",
    "score": "Best score first",
}


def ask_filters() -> Json:
    """The list's part of the API's query."""
    search = st.query_params.get("search", "")
    state, sort = (
        value if (value := st.query_params.get(name)) in options else None
        for name, options in (("state", STATE_COLOURS), ("sort", _ORDERS))
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        hint = "Search names, notes, data and ids"
        st.text_input("Search", search, 200, placeholder=hint, width=290, **linked("search"))
        order, title = list(_ORDERS).index(sort or "newest"), _ORDERS.__getitem__
        st.selectbox("Order", list(_ORDERS), order, title, width=170, **linked("sort"))
        st.segmented_control("State", list(STATE_COLOURS), default=state, **linked("state"))
    return {"search": search, "sort": sort, "state": state}


def show_runs(site: Site, **filters: str | bool | None) -> None:
    ticked = kept("tick", str(filters.get("study_id") or filters.get("dataset_id")))
    page = fetch_page(partial(site.api.jobs, **filters), _PAGE_SIZE)
    unlisted = set(ticked) - {job["id"] for job in page["items"]}
    deleted = {job_id for job_id in unlisted if not site.api.job_if_stored(job_id)}
    ticked[:] = [job_id for job_id in ticked if job_id not in deleted]
    _offer_comparison(site, ticked, page["items"])
    given = list(map(_given, page["items"]))
    with st.container(gap="xxsmall", key="runs"):
        for job, settings in zip(page["items"], given, strict=True):
            differing = {k: v for k, v in settings.items() if any(x.get(k) != v for x in given)}
            _show_row(site, job, differing, ticked)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(wording.counted(page["total"], "run"), width="content")
        show_pages(page, _PAGE_SIZE)


def _given(job: Json) -> Json:
    """The settings that may set it apart. In a study, its method stands for all but its place."""
    given = given_to(job)
    if job["method"]:
        return {key: value for key, value in given.items() if key in _PLACE_IN_A_STUDY}
    return given | (
        {} if job["kind"] == "study" else {"preset": job["preset"], "seed": job["seed"]}
    )


def _offer_comparison(site: Site, ticked: list[str], listed: list[Json]) -> None:
    names = {job["id"]: job["name"] for job in listed}
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        label = f"Compare {wording.counted(len(ticked), 'run')}" if ticked else "Compare"
        # Never disabled: the ticks may not have reached the server when it is pressed.
        if st.button(label, key="compare-ticked") and ticked:
            site.go("compare", id=list(ticked))
        text = ", ".join(names.get(job_id) or job_id[:SHORT_ID] for job_id in ticked)
        st.text(text or "Tick runs to compare them.", width="stretch", wrap=False)
        if ticked:
            st.button("Clear", type="tertiary", on_click=ticked.clear)


def _show_row(site: Site, job: Json, differing: Json, ticked: list[str]) -> None:
    settings = [f"{key} {spelled(value)}" for key, value in differing.items()]
    name = job["name"] or job["method"]
    subject = [job["dataset_name"]] if name else []
    state, summary, progress = wording.state_of(job), job["summary"], job["progress"]
    done = f" {progress['fraction']:.0%}" if state == "running" and progress else ""
    figures = {
        f"state {state}": state + done,
        "score": wording.headline(summary) if summary else "",
        "size": f"{size:,} parameters" if (size := summary and summary["parameters"]) else "",
        "took": wording.duration(summary["total_seconds"]) if summary else "",
        "date": wording.moment(job["created_at"], st.context.timezone_offset),
    }
    with st.container(horizontal=True, vertical_alignment="center", wrap=False, gap="xsmall"):
        _show_tick(job, ticked)
        site.opener("run", job)
        about = [wording.kind_of(job), *subject, *settings, job["note"]]
        show_line(name or job["dataset_name"], " · ".join(filter(None, about)), figures)


def _show_tick(job: Json, ticked: list[str]) -> None:
    key = f"tick-{job['id']}"

    def note() -> None:
        others = [job_id for job_id in ticked if job_id != job["id"]]
        ticked[:] = [*others, job["id"]] if st.session_state[key] else others

    if st.session_state.get(key, False) != (job["id"] in ticked):
        st.session_state[key] = job["id"] in ticked
    label, is_study = f"Tick {wording.short_id(job)}", job["kind"] == "study"
    st.checkbox(label, key=key, on_change=note, label_visibility="collapsed", disabled=is_study)
