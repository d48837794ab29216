"""The list of jobs."""

import math

import streamlit as st

from spdnas_dashboard import wording
from spdnas_dashboard.client import Api, Json
from spdnas_dashboard.views.common import explaining_api_errors, show_state, warn_without_workers

_PAGE_SIZE = 15
_COLUMNS = {
    "Job": 3.0,
    "Kind": 1.3,
    "Data": 4.0,
    "State": 2.0,
    "Test accuracy": 2.0,
    "Parameters": 1.8,
    "Submitted": 1.8,
}


def show_jobs(api: Api, home: st.Page) -> None:
    st.header("Jobs", anchor=False)
    _show_list(api, home)


@st.fragment(run_every=2)
def _show_list(api: Api, home: st.Page) -> None:
    with explaining_api_errors(api):
        page_number = st.session_state.get("page", 1)
        page = api.jobs(limit=_PAGE_SIZE, offset=(page_number - 1) * _PAGE_SIZE)
        warn_without_workers(api)
        if not page["total"]:
            _show_first_steps(api)
            return
        with st.container(gap="xsmall"):
            for column, heading in zip(st.columns(list(_COLUMNS.values())), _COLUMNS, strict=True):
                column.caption(heading)
            for job in page["items"]:
                _show_row(job, home)
        if page["total"] > _PAGE_SIZE or page_number > 1:
            st.pagination(math.ceil(page["total"] / _PAGE_SIZE), key="page")


def _show_row(job: Json, home: st.Page) -> None:
    columns = st.columns(list(_COLUMNS.values()), vertical_alignment="center")
    link, kind, data, state, accuracy, parameters, submitted = columns
    link.page_link(home, label=f":primary[{job['id']}]", query_params={"job": job["id"]})
    kind.text(job["kind"])
    data.text(job["dataset_name"])
    with state:
        show_state(job)
    if job["summary"]:
        accuracy.text(wording.percent(job["summary"]["test_accuracy"]))
        parameters.text(f"{job['summary']['parameters']:,}")
    submitted.text(wording.age(job["created_at"]))


def _show_first_steps(api: Api) -> None:
    st.info("No jobs yet. Upload data and start a search; it shows up here at once.")
    st.code(
        f"curl -F file=@data.npz {api.url}/datasets\n"
        f"curl -H 'Content-Type: application/json' -d '{{\"dataset_id\": \"ID\"}}' "
        f"{api.url}/jobs/search",
        language="bash",
        wrap_lines=True,
    )
    st.caption("With no data at hand, start the service with `spdnas serve --demo`.")
