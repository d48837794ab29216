"""What an incomplete run got through, and the ways to run it again."""

import streamlit as st

from spdnas_dashboard import wording
from spdnas_dashboard.client import Json
from spdnas_dashboard.parts.once import pressed_once
from spdnas_dashboard.settings import flattened, nested
from spdnas_dashboard.site import Site

_ENDING_EARLY = ("budget_seconds", "rounds")


def spelled_rounds(result: Json) -> str:
    """Such as "first look 0.4 s, all views not finished"."""
    return ", ".join(f"{step['name']} {_spent(step['seconds'])}" for step in result["rounds"])


def _spent(seconds: float | None) -> str:
    """A round that was put off takes microseconds."""
    if seconds is None:
        return "not finished"
    return "under 0.1 s" if seconds < 0.1 else wording.duration(seconds)


def show_incomplete(site: Site, job: Json, result: Json) -> None:
    with st.container(key="incomplete", gap="xsmall"):
        st.warning(
            "**This run is incomplete**, so a complete one may score higher. "
            f"Its rounds: {spelled_rounds(result)}."
        )
        if not job["dataset_id"]:
            return
        given = {k: v for k, v in flattened(job["settings"]).items() if k not in _ENDING_EARLY}
        with st.container(horizontal=True):
            hint = "Starts a new run with the same settings, and nothing that ends it early."
            _offer_run(site, job, "Run it to the end", "whole", given, hint)
            if result["repeat"] is not None:
                hint = "Starts a new run that ends where this one did, and gives the same model."
                repeat = given | flattened(result["repeat"])
                _offer_run(site, job, "Repeat it exactly", "repeat", repeat, hint)


def _offer_run(site: Site, job: Json, label: str, key: str, settings: Json, hint: str) -> None:
    body = {"dataset_id": job["dataset_id"], "name": job["name"], "settings": nested(settings)}
    if job["kind"] == "train":
        body["architecture"] = job["architecture"]

    def start(token: str) -> str:
        return str(site.api.submit(job["kind"], body, f"{token}-{key}-{job['id']}")["id"])

    if started := pressed_once(label, key, start, icon=":material/replay:", help=hint):
        site.go("run", id=started)
