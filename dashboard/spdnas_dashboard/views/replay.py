"""The Replay tab of a run or a stored model: a recording, with the answers over its signal."""

from functools import partial
from itertools import pairwise

import streamlit as st

from spdnas_dashboard import wording
from spdnas_dashboard.client import Api, Json, ModelRef
from spdnas_dashboard.figures import replay as figures
from spdnas_dashboard.parts.adapted_models import about_answers, choose_model
from spdnas_dashboard.parts.controls import ask_steady
from spdnas_dashboard.parts.held_file import hold_file
from spdnas_dashboard.parts.panels import show_figure
from spdnas_dashboard.parts.text import show_list


def suits(api: Api, job: Json) -> bool:
    """Whether a run's model may take signals. Only its data can tell that it does not."""
    return not job["dataset_id"] or api.dataset(job["dataset_id"])["report"]["kind"] == "signals"


def show(api: Api, base: ModelRef) -> None:
    name = f"replay-{base.id}"
    held = hold_file("Replay a recording through the model", name)
    model = choose_model(api, base)
    if model is None or held is None or held.upload is None:
        st.caption(
            "Windows slide over the signal, and each gets an answer. The file is not stored."
        )
        return
    form = f"{name}-{held.token}"  # A place in one file means nothing in the next.
    fields = st.container(horizontal=True, vertical_alignment="bottom")
    with fields:
        options = _ask_stretch(form) | ask_steady(name)
    if recording := st.session_state.get(f"{form}-recording"):
        options["recording"] = recording
    advice = "The model cannot replay this."
    send = partial(api.replay, model, options)
    if reply := held.reply(send, doing="Replaying", advice=advice, to=(model, options)):
        if len(reply["recordings"]) > 1:
            key = f"{form}-recording"
            fields.selectbox(
                "Recording", reply["recordings"], key=key, width=200, persist_state="session"
            )
        _show_replay(reply, held.upload.name, about_answers(base, model, held.upload.name))


def _ask_stretch(form: str) -> Json:
    def ask(label: str, option: str, least: float, value: float | None, step: float) -> Json:
        given = st.number_input(
            label,
            least,
            value=value,
            step=step,
            key=f"{form}-{option}",
            placeholder="automatic",
            width=200,
            persist_state="session",
        )
        return {} if given is None else {option: given}

    return (
        ask("From second", "start", 0.0, 0.0, 30.0)
        | ask("Seconds shown", "seconds", 0.1, 60.0, 30.0)
        | ask("Seconds between answers", "hop", 0.001, None, 0.05)
    )


def _show_replay(reply: Json, file_name: str, about: str) -> None:
    answers, shown = reply["answers"], len(reply["traces"])
    counts = [wording.counted(len(answers["labels"]), "answer")]
    if answers["classes"]:
        changes = sum(a != b for a, b in pairwise(filter(None, answers["labels"])))
        counts.append(wording.counted(changes, "change") + " of label")
    if "unknown" in answers:
        counts.append(f"{sum(map(bool, answers['unknown'])):,} unknown")
    place = "Seconds {start:g} to {stop:g} of {seconds:g}".format(**reply)
    st.text(f"{place}: {', '.join(counts)}.")
    note = (
        f"Each answer is for the {reply['window_seconds']:.3g} s before it. Each channel has a "
        "scale of its own."
    )
    if "unknown" in answers:
        note += " Unknown means unlike the training data."
    if shown < reply["channels"]:
        note += f" These are the first {shown} of {reply['channels']} channels."
    rows = partial(_rows, reply)
    show_figure(f"Replay of {file_name}", "replay", figures.replay(reply), note, rows, about)
    if not answers["classes"]:
        show_figure(
            "Values", "replay-values", figures.values(reply), "With 90% intervals.", about=about
        )
    if answers["notices"]:
        show_list(answers["notices"])


def _rows(reply: Json) -> list[Json]:
    answers = reply["answers"]
    columns = {
        "time": answers["times"],
        "label": answers["labels"] if answers["classes"] else None,
        "value": answers.get("values"),
        "unknown": answers.get("unknown"),
        "in the file": reply["truth"],
        "warning": answers["warnings"],
    }
    present = {name: cells for name, cells in columns.items() if cells}
    return [dict(zip(present, row, strict=True)) for row in zip(*present.values(), strict=True)]
