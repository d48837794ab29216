"""One job: live while it runs, and at rest once it has ended."""

import json

import streamlit as st

from spdnas_dashboard import wording
from spdnas_dashboard.client import Api, Json, RefusedError, UnreachableError
from spdnas_dashboard.views.common import explaining_api_errors, show_state, warn_without_workers
from spdnas_dashboard.views.figures import show_cells, show_curves, show_heat_maps
from spdnas_dashboard.views.result import show_result

_REFRESH_SECONDS = 1.5


def show_job(api: Api, home: st.Page, job_id: str) -> None:
    st.page_link(home, label=":primary[← All jobs]")
    live = _may_change(api, job_id)
    st.fragment(_show_body, run_every=_REFRESH_SECONDS if live else None)(api, job_id, live)


def _may_change(api: Api, job_id: str) -> bool:
    try:
        return api.job(job_id)["finished_at"] is None
    except UnreachableError:
        return True
    except RefusedError:
        return False


def _show_body(api: Api, job_id: str, live: bool) -> None:
    with explaining_api_errors(api):
        job = api.job(job_id)
        if live and job["finished_at"] is not None:
            st.rerun()  # The whole page, to stop the timer.
        _show_heading(job)
        if job["state"] == "succeeded":
            _show_succeeded(api, job)
        else:
            _show_unfinished(api, job)
        with st.expander("Settings given"):
            st.code(json.dumps(job["settings"], indent=2, ensure_ascii=False), language="json")


def _show_heading(job: Json) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        title = "Search" if job["kind"] == "search" else "Training"
        st.header(f"{title} {job['id']}", anchor=False, width="content")
        show_state(job)
        st.text(f"on {job['dataset_name']}, submitted {wording.age(job['created_at'])}")


def _show_succeeded(api: Api, job: Json) -> None:
    result = api.result(job["id"])
    show_result(api, job["id"], result)
    if result["alphas"]:
        show_heat_maps(result["alphas"][-1])
    show_cells("Cells", result["architecture"]["cells"])
    show_curves(result["history"])
    _show_notices(result["notices"])


def _show_unfinished(api: Api, job: Json) -> None:
    # Everything is fetched before anything is drawn, so that a refresh does not flicker.
    alphas, metrics = api.newest_alphas(job["id"]), api.metrics(job["id"])
    with st.container():
        _show_standing(api, job)
    if alphas:
        show_heat_maps(alphas)
        show_cells("Cells so far", alphas["derived"])
    show_curves(metrics["history"])
    _show_notices(metrics["notices"])


def _show_standing(api: Api, job: Json) -> None:
    match job["state"]:
        case "queued":
            st.info("This job waits for a free worker.")
            warn_without_workers(api)
        case "running":
            progress = job["progress"]
            st.progress(progress["fraction"] if progress else 0.0, wording.standing(progress))
            if job["attempt"] > 1:
                st.caption(f"Attempt {job['attempt']}: the job was interrupted and began again.")
        case "failed":
            st.error("This job failed for the reason below. Mend that, and submit it again.")
            st.text(job["error"])
        case "cancelled":
            st.warning("This job was cancelled, so it has no model.")


def _show_notices(notices: list[str]) -> None:
    if notices:
        st.subheader("Notices", anchor=False)
        for notice in notices:
            st.text(notice)
