"""A run's Search tab: the views' weights, the supernet's mixtures, and the cells that they give."""

import streamlit as st

from spdnas_dashboard.client import Api, Json
from spdnas_dashboard.figures import alphas as figures
from spdnas_dashboard.figures import views as view_figures
from spdnas_dashboard.figures.data import bars
from spdnas_dashboard.parts.panels import kinds_in, offer_csv, show_cells, show_figure
from spdnas_dashboard.parts.view_weights import show_view_weights
from spdnas_dashboard.site import Site

_LATEST = "latest"


def has_any(api: Api, job: Json) -> bool:
    records, view_records = _records(api, job)
    return bool(view_records or (records and records[0]["edges"]))


def show(site: Site, job: Json) -> None:
    records, view_records = _records(site.api, job)
    if view_records:
        _show_views(view_records)
    if records and records[0]["edges"]:
        _show_supernet(records, job)
    elif not view_records:
        st.info("The weights appear here as the search starts.")


def _show_views(records: list[Json]) -> None:
    show_figure(
        f"Views: weights up to step {records[-1]['step']}",
        "view-alphas",
        view_figures.weights_over_steps(records),
        "A view is one way to make matrices of a sample. The loss on held-out samples moves their "
        "weights.",
        csv=lambda: view_figures.weight_table(records),
    )
    note = "The heaviest go on. The Architecture tab has what grew of them, once the run ends."
    show_view_weights("The views in the lead", "leading-views", records[-1]["views"], note)


def _show_supernet(records: list[Json], job: Json) -> None:
    record = _choose_epoch(records, job)
    kinds, top = kinds_in(record["edges"]), figures.darkest_weight([record, records[-1]])
    about = f"epoch {record['epoch']}"
    with st.grid(2, gap="large"):
        for kind in kinds:
            title = f"{kind.capitalize()} cell: weights after epoch {record['epoch']}"
            show_figure(title, f"alphas-{kind}", figures.heat_map(record, kind, top), about=about)
    st.caption(
        "Each row is an edge from one node to another, and mixes its operations with these "
        "weights. The framed ones make up the cells below."
    )
    show_cells(record["derived"], "derived", about)
    for choice in ("views", "heads"):
        if weights := record.get(choice):
            chart = bars(weights, choice[:-1], "Weight", ".0%")
            show_figure(f"The supernet's {choice}", f"supernet-{choice}", chart, about=about)
    if len(records) > 1:
        for kind in kinds:
            title = f"{kind.capitalize()} cell: each edge's weights over time"
            show_figure(title, f"weights-{kind}", figures.weights_over_time(records, kind))


def _records(api: Api, job: Json) -> tuple[list[Json], list[Json]]:
    """The cells' and the views'. The first can be megabytes, so a live page asks for new ones."""
    if job["state"] == "succeeded":
        result = api.result(job["id"])
        return result["alphas"], result.get("view_alphas", [])
    attempt = job["id"], job["attempt"]
    held_for, held = st.session_state.get("alphas", (None, []))
    held = held if held_for == attempt else []
    reply = api.alphas(job["id"], after=held[-1]["epoch"] if held else None)
    records = [*held, *reply["alphas"]]
    st.session_state["alphas"] = attempt, records
    return records, reply["view_alphas"]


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
