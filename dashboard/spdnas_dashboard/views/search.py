"""A run's Search tab: the supernet's mixtures at any epoch, and the cells that they give."""

import streamlit as st

from spdnas_dashboard.client import Api, Json
from spdnas_dashboard.figures import alphas as figures
from spdnas_dashboard.parts.panels import kinds_in, offer_csv, show_cells, show_figure
from spdnas_dashboard.site import Site

_LATEST = "latest"


def show(site: Site, job: Json) -> None:
    records = _records(site.api, job)
    if not (records and records[0]["edges"]):
        coming = job["finished_at"] is None and not records
        st.info("The alphas appear as the search starts." if coming else "No cell was searched.")
        return
    record = _choose_epoch(records, job)
    kinds, top = kinds_in(record["edges"]), figures.darkest_weight([record, records[-1]])
    with st.grid(2, gap="large"):
        for kind in kinds:
            title = f"{kind.capitalize()} cell: weights after epoch {record['epoch']}"
            show_figure(title, f"alphas-{kind}", figures.heat_map(record, kind, top))
    st.caption(
        "Each row is an edge from one node to another, and mixes its operations with these "
        "weights. The framed ones make up the cells below."
    )
    show_cells(record["derived"], "derived")
    if len(records) > 1:
        for kind in kinds:
            title = f"{kind.capitalize()} cell: each edge's weights over time"
            show_figure(title, f"weights-{kind}", figures.weights_over_time(records, kind))


def _records(api: Api, job: Json) -> list[Json]:
    """A long search has megabytes of these, so a live page asks only for the new ones."""
    if job["state"] == "succeeded":
        return list(api.result(job["id"])["alphas"])
    attempt = job["id"], job["attempt"]
    held_for, held = st.session_state.get("alphas", (None, []))
    held = held if held_for == attempt else []
    records = [*held, *api.alphas(job["id"], after=held[-1]["epoch"] if held else None)]
    st.session_state["alphas"] = attempt, records
    return records


def _choose_epoch(records: list[Json], job: Json) -> Json:
    """The slider ends in a stop for the latest epoch, so that only the user ever moves it.

    A browser that lags sends back its old value, which would pass for a choice.
    """
    stops = {str(record["epoch"]): record for record in records[:-1]} | {_LATEST: records[-1]}
    stop = _LATEST
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        if len(stops) > 1:
            key = f"epoch-{job['id']}"
            stop = st.select_slider("Epoch", list(stops), stop, key=key, persist_state="session")
        offer_csv("alphas", lambda: figures.weight_table(records), "CSV of all epochs")
    return stops[stop]
