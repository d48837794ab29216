"""The script that Streamlit runs for each page view. Its argument is the API's address."""

import sys

import streamlit as st

from spdnas_dashboard.client import Api
from spdnas_dashboard.views.job import show_job
from spdnas_dashboard.views.jobs import show_jobs


@st.cache_resource(show_spinner=False)
def _connect(url: str) -> Api:
    return Api(url)


def _show() -> None:
    api = _connect(sys.argv[1])
    if job_id := st.query_params.get("job"):
        show_job(api, home, job_id)
    else:
        show_jobs(api, home)


st.set_page_config(page_title="spdnas", layout="wide")
st.html("<style>.stMainBlockContainer { padding-top: 4.25rem; max-width: 90rem; }</style>")
home = st.Page(_show, title="spdnas", default=True)
st.navigation([home], position="hidden").run()
