"""Dead ends, each with what to do next."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import streamlit as st

from spdnas_dashboard.client import Api, RefusedError, UnreachableError
from spdnas_dashboard.site import Site

_RETRY_SECONDS = 2


def show_problem(advice: str, cause: object) -> None:
    """`advice` is ours, and Markdown. `cause` may quote a user's text."""
    with st.container(gap="xsmall"):
        st.error(advice)
        st.text(str(cause))


def warn_if_degraded(api: Api) -> None:
    health = api.health()
    if problem := health.get("problem"):
        st.warning(f"Runs cannot be saved: {problem}. The server's log has the details.")
    if not health["workers"]:
        st.warning(
            "No worker is running, so runs wait. Start one with `spdnas worker`, or with "
            "`docker compose up worker`; nothing needs to be submitted again."
        )


@contextmanager
def explaining_errors(site: Site) -> Iterator[None]:
    """Around a page, and around a fragment, which runs without its page."""
    try:
        yield
    except UnreachableError as error:
        show_problem(
            "The API does not answer, or has lost its storage. Start it with `spdnas serve` or "
            "`docker compose up`. This page comes back by itself.",
            error,
        )
        _wait_for(site.api, time.monotonic())
    except RefusedError as error:
        if error.status == 401:
            advice = "The API wants a token. Start the dashboard with the API's `SPDNAS_TOKEN`."
        elif error.status == 404:
            advice = "Nothing is stored under this link. It may have been deleted."
        else:
            advice = "The API refused this, for the reason below."
        show_problem(advice, error)
        site.link("runs", "Go to the runs")


@st.fragment(run_every=_RETRY_SECONDS)
def _wait_for(api: Api, since: float) -> None:
    # Not at once: an API that is only half up would have the page reload without rest.
    if time.monotonic() - since > _RETRY_SECONDS / 2:
        with suppress(UnreachableError, RefusedError):
            api.health()
            st.rerun()
