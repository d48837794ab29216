"""The script that Streamlit runs for each page view. Its arguments are the API's addresses."""

import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import streamlit as st

from spdnas_dashboard.client import Api
from spdnas_dashboard.parts.problems import explaining_errors
from spdnas_dashboard.site import Site
from spdnas_dashboard.views import compare, data, login, new_run, run, runs

_HERE = Path(__file__).parent
_PAGES: dict[str, tuple[str, str, Callable[[Site], None]]] = {
    "data": ("Data", ":material/database:", data.show),
    "new": ("New run", ":material/add_circle:", new_run.show),
    "runs": ("Runs", ":material/list:", runs.show),
    "compare": ("Compare", ":material/compare_arrows:", compare.show),
    "run": ("Run", ":material/monitoring:", run.show),
}


@st.cache_resource(show_spinner=False)
def _connect(url: str, public_url: str) -> Api:
    return Api(url, public_url=public_url, token=os.environ.get("SPDNAS_TOKEN") or None)


def _show(view: Callable[[Site], None], site: Site) -> None:
    with explaining_errors(site):
        view(site)


def main() -> None:
    st.set_page_config(layout="wide")
    st.html(_HERE / "style.css")
    site = Site(_connect(*sys.argv[1:]), pages={})
    for name, (title, icon, view) in _PAGES.items():
        site.pages[name] = st.Page(
            partial(_show, view, site),
            title=title,
            icon=icon,
            url_path=name,
            default=name == "runs",
            visibility="hidden" if name == "run" else "visible",
        )
    admitted = login.is_admitted(site.api.token)
    # Before the login too, so that a link to a run still leads there afterwards.
    page = st.navigation(list(site.pages.values()), position="top" if admitted else "hidden")
    st.set_page_config(page_title=f"{page.title} · spdnas")
    if admitted:
        page.run()
    else:
        login.show(site.api.token or "")


main()
