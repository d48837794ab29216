"""All runs, which is also the first page."""

import streamlit as st

from spdnas_dashboard.client import Json
from spdnas_dashboard.parts.problems import explaining_errors, warn_if_degraded
from spdnas_dashboard.parts.run_list import ask_filters, show_runs
from spdnas_dashboard.parts.text import show_title
from spdnas_dashboard.site import Site
from spdnas_dashboard.views import upload

_REFRESH_SECONDS = 3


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
    filters = ask_filters()
    # A study has dozens of runs, which would bury all others. Its own page lists them.
    is_narrowed = bool(filters["search"] or filters["state"])
    _show_list(site, filters | {"dataset_id": dataset_id, "study_runs": is_narrowed})


def _show_first_steps(site: Site) -> None:
    show_title("Find a small model for your signals or covariance matrices")
    warn_if_degraded(site.api)
    if site.api.datasets(limit=1)["total"]:
        st.info("No runs yet. Your data is stored, so the next step is a search.")
        site.link("new", "Start a search")
    else:
        st.info("No data yet. Upload a file, or take a demo; then search on it.")
        upload.show(site)


@st.fragment(run_every=_REFRESH_SECONDS)
def _show_list(site: Site, filters: Json) -> None:
    with explaining_errors(site):
        with st.container():
            warn_if_degraded(site.api)
        show_runs(site, **filters)
