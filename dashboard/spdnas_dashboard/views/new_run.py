"""The form for a search, a training run or a study."""

import hashlib
import json
from contextlib import suppress
from itertools import product
from typing import Any

import streamlit as st

from spdnas_dashboard import wording
from spdnas_dashboard.client import MOST_LISTED, Json, RefusedError
from spdnas_dashboard.exports import as_curl
from spdnas_dashboard.parts.architecture_choice import choose_architecture
from spdnas_dashboard.parts.controls import choose
from spdnas_dashboard.parts.keeping import Form, kept_form
from spdnas_dashboard.parts.label_form import DETECTION_KEYS, ask_detection, ask_questions
from spdnas_dashboard.parts.once import pressed_once
from spdnas_dashboard.parts.problems import show_problem, warn_if_degraded
from spdnas_dashboard.parts.settings_form import ask, ask_by_section, with_labels
from spdnas_dashboard.parts.study_form import ask_protocol, ask_study
from spdnas_dashboard.parts.text import show_title
from spdnas_dashboard.settings import (
    Setting,
    flattened,
    nested,
    settings_in,
    settings_on,
    stored_with,
)
from spdnas_dashboard.site import Site

_MOST_SEEDS = 10
_UP_FRONT = ("budget_seconds", "max_channels", "data.recenter", "preset")
_SEARCH_ONLY = ("search",)
_DECIDED_BY_AUTO = ("search", "train", "network", "data.signal")
_RELAXATIONS = ("softmax", "sigmoid", "sparsemax")
_KINDS = {
    "search": "Search for a model",
    "train": "Train a given architecture",
    "study": "Compare methods in a study",
    "evaluation": "Evaluate subject by subject",
}
_DECIDED_BY_A_STUDY = ("preset", "baselines", "rival")
_NO_DATA: Json = {
    "id": "",
    "settings": {},
    "task": "auto",
    "report": {"classes": {}, "groups": {}, "questions": [], "labels_by_person": False},
}
_STUDY_NOTES = {
    "study": "Each method, seed and fold is a run of its own. Networks train as long as in the "
    "paper, so for a first look give each fewer epochs under **All settings**.",
    "evaluation": "The search and the usual rivals run to their end on each fold. A time limit "
    "holds for each run, and one that it ends early is marked as incomplete.",
}


def show(site: Site) -> None:
    """The link may name the `data`, the `kind`, a run to be `like`, or one's `architecture`."""
    show_title("New run")
    query = {name: value for name, value in st.query_params.to_dict().items() if name != "form"}
    form = kept_form((site.visit.number, query))
    like = _linked_run(site, query.get("like"), form)
    dataset = _choose_data(site, query.get("data"), like, form.name)
    source = _linked_run(site, query.get("architecture"), form) or like
    trains = "architecture" in query or bool(like and like["kind"] == "train")
    kind = st.radio(
        "What to do",
        list(_KINDS),
        index=list(_KINDS).index(query["kind"]) if query.get("kind") in _KINDS else int(trains),
        format_func=_KINDS.__getitem__,
        horizontal=True,
        key=f"{form.name}-kind",
        persist_state="page",
    )
    filled = _carried_over(site, like, form)
    name = st.text_input(
        "Name", max_chars=120, placeholder="optional", key=f"{form.name}-name", persist_state="page"
    ).strip()
    if kind in _STUDY_NOTES:
        particulars = (
            ask_study(site, source, form.name)
            if kind == "study"
            else ask_protocol(dataset, form.name)
        )
        st.caption(_STUDY_NOTES[kind])
        kind, variations = "study", [_ask_shared_settings(site, dataset, form, filled)]
    else:
        particulars = choose_architecture(site, source, form.name) if kind == "train" else {}
        variations = _ask_settings(site, dataset, kind, form, filled)
    form.copy_to_link()
    common = {
        "dataset_id": dataset["id"],
        **({"name": name} if name else {}),
        **(particulars or {}),
    }
    bodies = [common | {"settings": nested(settings)} for settings in variations]
    _offer_start(
        site, dataset, kind, bodies, ready=particulars is not None and dataset is not _NO_DATA
    )
    st.markdown("**The same from a terminal**")
    url, with_token = f"{site.api.public_url}/jobs/{kind}", site.api.token is not None
    commands = [as_curl(url, body, with_token=with_token) for body in bodies]
    st.code("\n".join(commands), language=None, wrap_lines=True)


def _linked_run(site: Site, job_id: str | None, form: Form) -> Json | None:
    """None once it is deleted, if the form has something to lose."""
    if not job_id:
        return None
    return site.api.job_if_stored(job_id) if form.filled else site.api.job(job_id)


def _carried_over(site: Site, like: Json | None, form: Form) -> Json:
    """An earlier run's settings, without those that came with its data.

    They are kept as a field of the form, which outlasts that run and that data.
    """
    key = f"{form.name}-carried"
    if like and key not in st.session_state:
        dataset = site.api.dataset(like["dataset_id"]) if like["dataset_id"] else _NO_DATA
        inherited, earlier = stored_with(dataset), flattened(like["settings"])
        st.session_state[key] = {k: v for k, v in earlier.items() if inherited.get(k) != v}
    return dict(st.session_state.get(key, {}))


def _choose_data(site: Site, linked: str | None, like: Json | None, form: str) -> Json:
    """No other data ever stands in for data that is gone: `_NO_DATA` does."""
    listed = site.api.datasets(limit=MOST_LISTED)["items"]
    datasets: dict[str | None, Json] = {item["id"]: item for item in listed}
    start = linked or (like["dataset_id"] or "deleted" if like else next(iter(datasets), None))
    key = f"{form}-data"
    if (wanted := st.session_state.get(key) or start) and wanted not in datasets:
        with suppress(RefusedError):
            found = site.api.dataset(wanted)
            datasets[wanted := found["id"]] = found
    st.session_state[key] = wanted

    def describe(dataset: Json) -> str:
        samples = wording.counted(dataset["report"]["samples"], "sample")
        return f"{dataset['name']} · {samples} · {wording.short_id(dataset)}"

    choose("Data", {item["id"]: describe(item) for item in datasets.values()}, key, wanted)
    with st.container():  # So that the fields below keep their place.
        if wanted is None:
            st.info("There is no data yet. Upload a file or take a demo first.")
            site.link("data", "Add data")
        elif wanted not in datasets:
            st.warning("This data has been deleted. Upload it again, or choose other data.")
    return datasets.get(wanted, _NO_DATA)


def _ask_settings(site: Site, dataset: Json, kind: str, form: Form, filled: Json) -> list[Json]:
    """The settings of each run that is to start, by dotted key."""
    settings = {setting.key: setting for setting in settings_on(dataset, site.api.schemas())}
    with st.grid(5, min_column_width=200):
        given = ask([settings[key] for key in _UP_FRONT], form.name, filled)
        seeds = st.number_input(
            "Seeds to run",
            min_value=1,
            max_value=_MOST_SEEDS,
            key=f"{form.name}-seeds",
            persist_state="page",
            help="One run for each seed, counting up. Compare then gives their mean and spread.",
        )
    st.caption(f"{settings['preset'].description} {settings['budget_seconds'].description}")
    report, about_labels = dataset["report"], st.container()
    up_front = {*_UP_FRONT, *(DETECTION_KEYS if report["classes"] else ())}
    rest = [s for key, s in settings.items() if key not in up_front and _applies(s, kind)]
    with st.expander("All settings", expanded=any(s.key in filled | form.restored for s in rest)):
        st.caption(
            "A blank field is left to the preset. Under `auto`, a value that you give is pinned, "
            "and what you leave blank may be searched. On signals, networks race only if you ask "
            "for them, as with **Networks** under **race**."
        )
        is_auto = given.get("preset", settings["preset"].default) == "auto"
        given |= ask_by_section(rest, form.name, filled, _DECIDED_BY_AUTO if is_auto else ())
        each_relaxation = kind == "search" and st.checkbox(
            "Search once with each of softmax, sigmoid and sparsemax",
            key=f"{form.name}-each",
            persist_state="page",
        )
    with about_labels:  # Last, since what is typed under "All settings" may settle a question.
        given |= ask_questions(report, given, labels_form := f"{form.name}-{dataset['id']}")
        if report["classes"]:
            given |= ask_detection(settings, report, given, labels_form, filled)
    first = given.get("seed", settings["seed"].default)
    choices: dict[str, Any] = {}
    if each_relaxation:
        choices["search.relaxation"] = _RELAXATIONS
    if seeds > 1 and isinstance(first, int):
        choices["seed"] = range(first, first + seeds)
    return [given | dict(zip(choices, picks, strict=True)) for picks in product(*choices.values())]


def _ask_shared_settings(site: Site, dataset: Json, form: Form, filled: Json) -> Json:
    settings = settings_on(dataset, site.api.schemas())
    settings = [s for s in settings if s.key not in _DECIDED_BY_A_STUDY]
    with st.grid(4, min_column_width=200):
        given = ask([s for s in settings if s.key in _UP_FRONT], form.name, filled)
    rest = [s for s in settings if s.key not in _UP_FRONT]
    questions = st.container()
    with st.expander("All settings", expanded=any(s.key in filled | form.restored for s in rest)):
        given |= ask_by_section(rest, form.name, filled)
    with questions:
        return given | ask_questions(dataset["report"], given, f"{form.name}-{dataset['id']}")


def _applies(setting: Setting, kind: str) -> bool:
    return kind == "search" or setting.section not in _SEARCH_ONLY


def _offer_start(site: Site, dataset: Json, kind: str, bodies: list[Json], *, ready: bool) -> None:
    warn_if_degraded(site.api)
    one = "Start the study" if kind == "study" else "Start the run"
    label = one if len(bodies) == 1 else f"Start {len(bodies)} runs"
    started: list[str] = []

    def start(token: str) -> list[str]:
        for body in bodies:
            # After a refusal halfway, those that did start and have not changed do not start again.
            key = f"{token}-{hashlib.sha256(json.dumps(body).encode()).hexdigest()}"
            started.append(site.api.submit(kind, body, key)["id"])
        return started

    style = {"type": "primary", "icon": ":material/play_arrow:", "disabled": not ready}
    try:
        if ids := pressed_once(label, "start", start, **style):
            site.go("run" if len(ids) == 1 else "compare", id=ids)
    except RefusedError as error:
        asked = dataset["report"]["questions"]
        cause = with_labels(str(error), settings_in(site.api.schemas()))
        if error.setting and site.api.dataset(dataset["id"])["report"]["questions"] != asked:
            st.rerun()  # The API has renewed an older release's report, and now it has questions.
        what = f"Only {len(started)} of the runs" if started else "Nothing"
        show_problem(f"{what} started. Mend what is named below, and start again.", cause)
