"""A finished run's Architecture tab."""

import streamlit as st

from spdnas_dashboard import wording
from spdnas_dashboard.architectures import describes_the_model, learners_of, networks_of
from spdnas_dashboard.client import Api, Json
from spdnas_dashboard.parts.model_graph import show_model_graph
from spdnas_dashboard.parts.panels import show_network
from spdnas_dashboard.parts.text import show_label
from spdnas_dashboard.parts.view_weights import show_view_weights
from spdnas_dashboard.site import Site


def show(site: Site, job: Json) -> None:
    result = site.api.result(job["id"])
    if channels := result.get("chosen_channels"):
        with st.container(gap="xsmall"):
            show_label(f"The {wording.counted(len(channels), 'channel')} that the model needs")
            st.text(", ".join(channels))
    _show_model(site.api, job["id"], result)
    _show_networks(result)
    if st.button("Train this architecture on other data", icon=":material/move_up:"):
        site.go("new", architecture=job["id"])


def _show_model(api: Api, job_id: str, result: Json) -> None:
    """Its branches, learners and networks with their shares. A lone network needs no such graph."""
    architecture = result["architecture"]
    is_told = bool(architecture) and describes_the_model(result)
    if is_told and (
        learners_of(architecture) or networks_of(architecture)[1:] or result.get("growth")
    ):
        show_model_graph(api, job_id, result)
    if result.get("views") and not (is_told and architecture["views"]):
        row = next(row for row in result["leaderboard"] if row["role"] == "views")
        note = f"These make the row “{row['name']}”: {row['description']}."
        title = "The best views, which were not returned" if is_told else "The chosen views"
        show_view_weights(title, "views", result["views"], note)


def _show_networks(result: Json) -> None:
    """Only those that were trained."""
    architecture, name = result["architecture"], result["best_network"]
    networks = networks_of(architecture) if architecture and describes_the_model(result) else []
    if name:
        row = next(row for row in result["leaderboard"] if row["name"] == name)
        st.subheader("The best network", anchor=False)
        standing = _standing(result, networks[0]["share"] if networks else None)
        st.text(f"The row “{name}”: {row['description']}. {standing}")
        show_network(architecture, "architecture")
    for place, network in list(enumerate(networks))[bool(name) :]:
        st.subheader(network["title"].capitalize(), anchor=False)
        st.text(f"Its share in the returned model is {wording.percent(network['share'])}.")
        show_network(network, f"network-{place + 1}")


def _standing(result: Json, share: float | None) -> str:
    if result["best_network"] == result["returned"]:
        return "It is the returned model."
    if share is None:
        return (
            f"architecture.json describes it, though the returned model is “{result['returned']}”."
        )
    if share:
        return f"Its share in the returned model is {wording.percent(share)}."
    verb = "raced" if result["kind"] == "search" else "trained"
    return f"It was {verb} but not returned, and architecture.json has it with a share of 0."
