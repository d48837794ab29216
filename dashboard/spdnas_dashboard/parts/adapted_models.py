"""Adapting a run's model, and the choice between it and those adapted from it."""

from functools import partial

import streamlit as st

from spdnas_dashboard import wording
from spdnas_dashboard.client import Api, Json
from spdnas_dashboard.parts.controls import deleted
from spdnas_dashboard.parts.panels import offer_file
from spdnas_dashboard.parts.questions import forget_sending, sending
from spdnas_dashboard.parts.text import show_list


def choose_model(api: Api, job: Json) -> str | None:
    """The id of an adapted model, or None for the run's own."""
    key = f"model-{job['id']}"
    with st.expander("Adapt the model to a new person"):
        _offer_adapting(api, job, key)
    models = {own["id"]: own for own in api.adapted_models(job["id"])}
    if not models:
        return None
    if st.session_state.get(key) not in models:
        st.session_state[key] = ""
    chosen = st.selectbox(
        "Model",
        ["", *models],
        format_func=lambda own: _title(models[own]) if own else "The run's own",
        key=key,
        persist_state="session",
    )
    if not chosen:
        return None
    with st.container(horizontal=True, vertical_alignment="center"):
        offer_file("Adapted model", f"{chosen}.safetensors", partial(api.adapted_file, chosen))
        if deleted("This adapted model is removed.", partial(api.delete_model, chosen), "Remove"):
            st.rerun()
    if notices := models[chosen]["adaptation"]["notices"]:
        show_list(notices)
    return chosen


def _title(model: Json) -> str:
    done = model["adaptation"]
    amounts = wording.counted(done["samples"], "sample"), wording.counted(done["labelled"], "label")
    return f"{wording.short_id(model)}: adapted to {model['name']} ({', '.join(amounts)})"


def _offer_adapting(api: Api, job: Json, key: str) -> None:
    st.caption(
        "Without labels it learns their centre. A few labelled samples of each class do much more. "
        "The adapted model is kept, and the file is not."
    )
    # After each adaptation comes a fresh field, so that a second click finds no file.
    name = f"adapt-{job['id']}-{st.session_state.setdefault('adaptations', 0)}"
    file = st.file_uploader(
        "One person's samples", key=name, on_change=forget_sending, args=(name,)
    )
    labels = st.checkbox("Use the file's labels", value=True)

    def hold() -> None:
        """In a callback, since another event may end the script's run before it gets here."""
        sending(name, file)

    st.button("Adapt", type="primary", disabled=file is None, on_click=hold)
    if held := sending(name, None):
        send, advice = (
            partial(api.adapt, job["id"], labels),
            "The model cannot be adapted to this file.",
        )
        if model := held.reply(send, doing="Adapting", advice=advice):
            st.session_state.update(
                {key: model["id"], "adaptations": st.session_state["adaptations"] + 1}
            )
            forget_sending(name)
            st.rerun()
