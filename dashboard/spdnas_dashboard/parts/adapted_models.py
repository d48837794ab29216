"""Adapting a model, and the choice between it and those adapted from it."""

from functools import partial

import streamlit as st

from spdnas_dashboard import wording
from spdnas_dashboard.client import SHORT_ID, Api, Json, ModelRef
from spdnas_dashboard.parts.controls import choose, deleted
from spdnas_dashboard.parts.downloads import offer_file
from spdnas_dashboard.parts.held_file import show_held
from spdnas_dashboard.parts.onnx_export import offer_onnx
from spdnas_dashboard.parts.questions import forget_sending, sending
from spdnas_dashboard.parts.text import show_list


def choose_model(api: Api, base: ModelRef) -> ModelRef | None:
    """`base`, or one that was adapted from it. The choice holds in every tab."""
    key = f"model-{base.id}"
    models = {model["id"]: model for model in api.adapted_models(base)}
    if not models and st.session_state.get(key, base.id) == base.id:
        return base
    titles = {base.id: "Not adapted"} | {item: _title(model) for item, model in models.items()}
    if (chosen := choose("Model", titles, key, base.id)) == base.id:
        return base
    if chosen is None or chosen not in models:
        st.warning("The adapted model that you chose has been deleted. Choose another.")
        return None
    adapted = ModelRef("models", chosen)
    with st.container(horizontal=True):
        name, fetch = "adapted.safetensors", partial(api.model_file, adapted)
        offer_file(name, name, fetch, chosen[:SHORT_ID], is_main=True)
        offer_onnx(api, adapted, "adapted", chosen[:SHORT_ID])
        if deleted("This adapted model is removed.", partial(api.delete_model, chosen), "Remove"):
            del st.session_state[key]
            st.rerun()
    if notices := models[chosen]["adaptation"]["notices"]:
        show_list(notices)
    return adapted


def about_answers(base: ModelRef, model: ModelRef, file_name: str) -> str:
    """For the names of their downloads."""
    stem = file_name.rpartition(".")[0]
    return stem if model == base else f"adapted {model.id[:SHORT_ID]} {stem}"


def _title(model: Json) -> str:
    return f"{wording.short_id(model)}: adapted to {model['name']} ({wording.adaptation(model)})"


def offer_adapting(api: Api, base: ModelRef) -> None:
    """The adapted model becomes the chosen one."""
    st.caption(
        "Without labels it learns their centre. A few labelled samples of each class do much more, "
        "and a new label adds a class. The adapted model is kept, and the file is not."
    )
    # After each adaptation comes a fresh field, so that a second click finds no file.
    name = f"adapt-{base.id}-{st.session_state.setdefault(f'adaptations-{base.id}', 0)}"
    file = st.file_uploader(
        "One person's samples", key=name, on_change=forget_sending, args=(name,)
    )
    labels = st.checkbox(
        "Use the file's labels",
        value=True,
        key=f"{name}-labels",
        on_change=forget_sending,  # Or the next click would get the last refusal again.
        args=(name,),
        persist_state="session",
    )

    def hold() -> None:
        """In a callback, since another event may end the script's run before it gets here."""
        sending(name, file)

    st.button("Adapt", type="primary", disabled=file is None, on_click=hold)
    if (held := sending(name, None)) and held.upload:
        if file is None:
            show_held(held.upload.name, name)
        send, advice = (
            partial(api.adapt, base, labels),
            "The model cannot be adapted to this file.",
        )
        if model := held.reply(send, doing="Adapting", advice=advice):
            st.session_state[f"model-{base.id}"] = model["id"]
            st.session_state[f"adaptations-{base.id}"] += 1
            forget_sending(name)
            st.rerun()
