"""A run's Race and Curves tabs."""

import streamlit as st

from spdnas_dashboard import wording
from spdnas_dashboard.client import Api, Json
from spdnas_dashboard.figures import learning as figures
from spdnas_dashboard.parts.panels import show_figure, show_network, show_table
from spdnas_dashboard.site import Site

_MOST_STANDINGS = 100
_PHASES = {"search": "Search", "train": "Training"}
_FORMATS = {
    "Validation loss": "{:.4f}".format,
    "Validation accuracy": wording.percent,
    "One fit": wording.duration,
}


def metrics_of(api: Api, job: Json) -> Json:
    """`history`, `trials` and `notices`, as far as the run has come."""
    return api.result(job["id"]) if job["state"] == "succeeded" else api.metrics(job["id"])


def show_curves(site: Site, job: Json) -> None:
    history = metrics_of(site.api, job)["history"]
    with st.grid(2, gap="large"):
        for phase, label in _PHASES.items():
            if records := [record for record in history if record["phase"] == phase]:
                _show_phase(phase, label, records)


def _show_phase(phase: str, label: str, records: list[Json]) -> None:
    for measure in ("loss",) if records[0]["train_accuracy"] is None else ("loss", "accuracy"):
        chart = figures.curves(records, measure)
        show_figure(f"{label} {measure}", f"{phase}-{measure}", chart, csv=lambda: records)


def show_race(site: Site, job: Json) -> None:
    trials = metrics_of(site.api, job)["trials"]
    with st.grid(2, gap="large"):
        show_figure(
            "Trials as they came in",
            "race-over-time",
            figures.race_over_time(trials),
            "Each trial's score on the first rung, and the best so far. Lower is better.",
        )
        show_figure(
            "Who went on",
            "race-by-rung",
            figures.race_by_rung(trials),
            "The best of a rung are scored on more folds. Only scores of one rung compare.",
        )
    standings = standings_of(trials)
    show_table(
        f"Standings of {wording.counted(len(standings), 'trial')}",
        "trials",
        [_table_row(trial) for trial in standings[:_MOST_STANDINGS]],
        _FORMATS,
        note="By the highest rung reached, then by loss. The CSV has every trial on every rung.",
        csv=lambda: [_table_row(trial) for trial in trials],
    )
    _show_trial(standings, job)


def standings_of(trials: list[Json]) -> list[Json]:
    """Each trial on its highest rung, the leader first."""
    highest = {trial["number"]: trial for trial in sorted(trials, key=lambda trial: trial["rung"])}
    return sorted(highest.values(), key=lambda trial: (-trial["rung"], trial["val_loss"]))


def _table_row(trial: Json) -> Json:
    return {
        "Trial": trial["number"],
        "Origin": trial["origin"],
        "Network": trial["description"],
        "Rung": trial["rung"],
        "Folds": trial["folds"],
        "Validation loss": trial["val_loss"],
        "Validation accuracy": trial["val_accuracy"],
        "Parameters": trial["parameters"],
        "One fit": trial["fit_seconds"],
    }


def _show_trial(standings: list[Json], job: Json) -> None:
    trials = {trial["number"]: trial for trial in standings}
    number = st.selectbox(
        "The network of a trial",
        sorted(trials),
        index=None,
        format_func=lambda number: f"{number}: {trials[number]['description']}",
        placeholder="The leader",
        key=f"trial-{job['id']}",
        persist_state="session",
    )
    trial = standings[0] if number is None else trials[number]
    show_network(trial["architecture"], "trial", f"number {trial['number']}")
