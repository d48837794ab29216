"""The pages and the way between them."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import streamlit as st

from spdnas_dashboard.client import Api
from spdnas_dashboard.parts.problems import explaining_errors
from spdnas_dashboard.site import Site, Visit
from spdnas_dashboard.views import compare, data, models, new_run, run, runs

_HERE = Path(__file__).parent
_ICON = (_HERE / "icon.svg").read_text()
_SCRIPTS = "".join(
    f"<script>{(_HERE / name).read_text()}</script>" for name in ("navigation.js", "save_graph.js")
)
_PAGES: dict[str, tuple[str, str, Callable[[Site], None]]] = {
    "data": ("Data", ":material/database:", data.show),
    "new": ("New run", ":material/add_circle:", new_run.show),
    "runs": ("Runs", ":material/list:", runs.show),
    "compare": ("Compare", ":material/compare_arrows:", compare.show),
    "models": ("Models", ":material/deployed_code:", models.show),
    "run": ("Run", ":material/monitoring:", run.show),
}


def _show(view: Callable[[Site], None], site: Site) -> None:
    with explaining_errors(site):
        view(site)


def show(api: Api) -> None:
    """Streamlit calls this for each page view."""
    # Without an icon of its own, the browser would fetch each page's from a font server.
    st.set_page_config(layout="wide", page_icon=_ICON)
    st.html(_HERE / "style.css")
    site = Site(api, pages={}, visit=st.session_state.setdefault("visit", Visit()))
    for name, (title, icon, view) in _PAGES.items():
        site.pages[name] = st.Page(
            partial(_show, view, site),
            title=title,
            icon=icon,
            url_path=name,
            default=name == "runs",
            visibility="hidden" if name == "run" else "visible",
        )
    page = st.navigation(list(site.pages.values()), position="top")
    st.set_page_config(page_title=f"{page.title} · spdnas")
    site.visit.arrive((page.url_path, st.query_params.get("id")))
    with st.container(key="frame"):
        st.html(_SCRIPTS, unsafe_allow_javascript=True)
        _redraw_on_reconnection()
        if api.token:
            st.html('<a class="spd-sign-out" href="sign-out">Sign out</a>')
    page.run()


@st.fragment(run_every="1d")
def _redraw_on_reconnection() -> None:
    """The browser asks for a page anew after a lost connection only if that page has a timer.

    Without that, its buttons would address a session that the server no longer has.
    """
