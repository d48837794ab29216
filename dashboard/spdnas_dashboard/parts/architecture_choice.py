"""The choice of an architecture: a published one, a run's, or a file's."""

import json

import streamlit as st

from spdnas_dashboard import wording
from spdnas_dashboard.client import Json
from spdnas_dashboard.parts.controls import choose
from spdnas_dashboard.parts.problems import show_problem
from spdnas_dashboard.site import Site

_PUBLISHED = {
    "radar": "The paper's RADAR cells",
    "hdm05": "The paper's HDM05 cells",
    "spdnet": "SPDNet",
    "spdnetbn": "SPDNetBN",
    "manifoldnet": "ManifoldNet",
}
_FROM_FILE = "file"


def choose_architecture(site: Site, source: Json | None, form: str) -> Json | None:
    """The request's part that names the architecture, once there is one."""
    offers = _architectures(site, source)
    titles = {key: title for key, (title, _) in offers.items()}
    choice = choose("Architecture", titles, f"{form}-architecture", next(iter(titles)))
    if choice not in offers:
        st.warning("The run whose architecture you chose has been deleted. Choose another.")
        return None
    if choice != _FROM_FILE:
        return offers[choice][1]
    if file := st.file_uploader("architecture.json", type="json", max_upload_size=1):
        try:
            content = json.loads(file.getvalue())
            json.dumps(content, allow_nan=False)
        except ValueError as error:
            show_problem("This is not JSON. Take the architecture.json of a finished run.", error)
        else:
            return {"architecture": content}
    return None


def _architectures(site: Site, source: Json | None) -> dict[str, tuple[str, Json]]:
    """Labels with their part of the request. That of the `source` run comes first."""

    def found_by(job: Json) -> tuple[str, Json]:
        return f"From {wording.option_for(job)}", {"from_job": job["id"]}

    offers = {}
    if source and source["state"] == "succeeded":
        offers[source["id"]] = found_by(source)
    elif source and source["architecture"]:
        label = f"As given to {wording.title_of(source)}"
        offers[source["id"]] = label, {"architecture": source["architecture"]}
    offers |= {name: (label, {"architecture": name}) for name, label in _PUBLISHED.items()}
    offers[_FROM_FILE] = "From an architecture.json", {}
    return offers | {job["id"]: found_by(job) for job in site.api.finished_runs(with_model=True)}
