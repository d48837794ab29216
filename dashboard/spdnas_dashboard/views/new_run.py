"""The form for a search or a training run."""

import json
from itertools import product
from typing import Any

import streamlit as st

from spdnas_dashboard import wording
from spdnas_dashboard.client import Json, RefusedError
from spdnas_dashboard.exports import as_curl
from spdnas_dashboard.parts.problems import show_problem, warn_without_workers
from spdnas_dashboard.parts.settings_form import ask, ask_by_section
from spdnas_dashboard.parts.text import show_title
from spdnas_dashboard.settings import Setting, flattened, nested, settings_in
from spdnas_dashboard.site import Site

_MOST_LISTED = 200
_MOST_SEEDS = 10
_UP_FRONT = ("preset", "budget_seconds", "seed")
_SEARCH_ONLY = ("search",)
_DECIDED_BY_AUTO = ("search", "train", "network", "data.signal")
_RELAXATIONS = ("softmax", "sigmoid", "sparsemax")
_KINDS = {"search": "Search for an architecture", "train": "Train a given architecture"}
_PUBLISHED = {"radar": "The paper's RADAR cells", "hdm05": "The paper's HDM05 cells"}
_FROM_FILE = "file"


def show(site: Site) -> None:
    """The link may name the `data`, a run whose `architecture` to train, or a run to be `like`."""
    show_title("New run")
    query = st.query_params.to_dict()
    like = site.api.job(query["like"]) if query.get("like") else None
    # Another link is another form, which starts afresh.
    form = "-".join(["new", *query.values()])
    dataset = _choose_data(site, query.get("data") or (like or {}).get("dataset_id"), form)
    if dataset is None:
        st.info("There is no data yet. Upload a file or take a demo first.")
        site.link("data", "Add data")
        return
    source = site.api.job(query["architecture"]) if query.get("architecture") else like
    trains = "architecture" in query or bool(like and like["kind"] == "train")
    kind = st.radio(
        "What to do",
        list(_KINDS),
        index=int(trains),
        format_func=_KINDS.__getitem__,
        horizontal=True,
        key=f"{form}-kind",
    )
    architecture = _choose_architecture(site, source, form) if kind == "train" else {}
    variations = _ask_settings(site, kind, form, _carried_over(like, dataset))
    bodies = [
        {"dataset_id": dataset["id"], **(architecture or {}), "settings": nested(settings)}
        for settings in variations
    ]
    _offer_start(site, kind, bodies, ready=architecture is not None)
    st.markdown("**The same from a terminal**")
    url, with_token = f"{site.api.public_url}/jobs/{kind}", site.api.token is not None
    commands = [as_curl(url, body, with_token=with_token) for body in bodies]
    st.code("\n".join(commands), language=None, wrap_lines=True)


def _carried_over(like: Json | None, dataset: Json) -> Json:
    """An earlier run's settings, without those that come with the data anyway."""
    inherited = flattened(dataset["settings"], "data.")
    earlier = flattened(like["settings"]) if like else {}
    return {key: value for key, value in earlier.items() if inherited.get(key) != value}


def _choose_data(site: Site, wanted: str | None, form: str) -> Json | None:
    listed = [site.api.dataset(wanted)] if wanted else []
    listed += site.api.datasets(limit=_MOST_LISTED)["items"]
    datasets = {dataset["id"]: dataset for dataset in listed}
    if not datasets:
        return None

    def describe(dataset_id: str) -> str:
        dataset = datasets[dataset_id]
        samples = wording.counted(dataset["report"]["samples"], "sample")
        return f"{dataset['name']} · {samples} · {wording.short_id(dataset)}"

    return datasets[st.selectbox("Data", list(datasets), format_func=describe, key=f"{form}-set")]


def _choose_architecture(site: Site, source: Json | None, form: str) -> Json | None:
    """The request's part that names the architecture, once there is one."""
    offers = _architectures(site, source)
    labels = {key: label for key, (label, _) in offers.items()}
    choice = st.selectbox(
        "Architecture", list(labels), format_func=labels.__getitem__, key=f"{form}-cells"
    )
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
        return f"From run {wording.short_id(job)} on {job['dataset_name']}", {"from_job": job["id"]}

    offers = {}
    if source and source["state"] == "succeeded":
        offers[source["id"]] = found_by(source)
    elif source and source["architecture"]:
        label = f"As given to run {wording.short_id(source)}"
        offers[source["id"]] = label, {"architecture": source["architecture"]}
    offers |= {name: (label, {"architecture": name}) for name, label in _PUBLISHED.items()}
    offers[_FROM_FILE] = "From an architecture.json", {}
    jobs = site.api.jobs(state="succeeded", limit=_MOST_LISTED)["items"]
    return offers | {job["id"]: found_by(job) for job in jobs}


def _ask_settings(site: Site, kind: str, form: str, filled: Json) -> list[Json]:
    """The settings of each run that is to start, by dotted key."""
    settings = {setting.key: setting for setting in settings_in(site.api.schemas())}
    with st.grid(4, min_column_width=200):
        given = ask([settings[key] for key in _UP_FRONT], form, filled)
        seeds = st.number_input(
            "Seeds to run",
            min_value=1,
            max_value=_MOST_SEEDS,
            key=f"{form}-seeds",
            help="One run for each seed, counting up. Compare then gives their mean and spread.",
        )
    st.caption(f"{settings['preset'].description} {settings['budget_seconds'].description}")
    each_relaxation = kind == "search" and st.checkbox(
        "Search once with each of softmax, sigmoid and sparsemax", key=f"{form}-each"
    )
    rest = [s for key, s in settings.items() if key not in _UP_FRONT and _applies(s, kind)]
    with st.expander("All settings", expanded=bool(filled.keys() - set(_UP_FRONT))):
        st.caption(
            "A blank field is left to the preset. Under `auto`, a value that you give is pinned, "
            "and what you leave blank may be searched."
        )
        is_auto = given.get("preset", settings["preset"].default) == "auto"
        given |= ask_by_section(rest, form, filled, _DECIDED_BY_AUTO if is_auto else ())
    first = given.get("seed", settings["seed"].default)
    choices: dict[str, Any] = {}
    if each_relaxation:
        choices["search.relaxation"] = _RELAXATIONS
    if seeds > 1 and isinstance(first, int):
        choices["seed"] = range(first, first + seeds)
    return [given | dict(zip(choices, picks, strict=True)) for picks in product(*choices.values())]


def _applies(setting: Setting, kind: str) -> bool:
    return kind == "search" or setting.section not in _SEARCH_ONLY


def _offer_start(site: Site, kind: str, bodies: list[Json], *, ready: bool) -> None:
    warn_without_workers(site.api)
    label = "Start the run" if len(bodies) == 1 else f"Start {len(bodies)} runs"
    if not st.button(label, type="primary", icon=":material/play_arrow:", disabled=not ready):
        return
    started: list[str] = []
    try:
        for body in bodies:
            started.append(site.api.submit(kind, body)["id"])
    except RefusedError as error:
        what = f"Only {len(started)} of the runs" if started else "Nothing"
        show_problem(f"{what} started. Mend what is named below, and start again.", error)
    else:
        site.go("run" if len(started) == 1 else "compare", id=started)
