"""The models that were uploaded or adapted, or the one that the link names."""

from functools import partial

import streamlit as st

from spdnas_dashboard import wording
from spdnas_dashboard.client import Json, ModelRef
from spdnas_dashboard.parts.controls import deleted, fetch_page, open_tab, show_pages
from spdnas_dashboard.parts.downloads import offer_file
from spdnas_dashboard.parts.onnx_export import offer_onnx
from spdnas_dashboard.parts.questions import sending
from spdnas_dashboard.parts.text import show_line, show_title
from spdnas_dashboard.site import Site
from spdnas_dashboard.views import explain, predict, replay

_PAGE_SIZE = 10
_TABS = {"Predict": predict.show, "Replay": replay.show, "Explain": explain.show}


def show(site: Site) -> None:
    if model_id := st.query_params.get("id"):
        _show_model(site, site.api.model(model_id))
        return
    show_title("Models")
    file = st.file_uploader("Upload a model", key=f"model-upload-{site.visit.number}")
    st.caption("A model.safetensors from any run. A run's own model is on that run's page.")
    if file and (held := sending("model-upload", file)):
        advice = "The file was not taken."
        if model := held.reply(site.api.upload_model, doing="Opening the model", advice=advice):
            site.go("models", id=model["id"])
    page = fetch_page(site.api.models, _PAGE_SIZE)
    with st.container(gap="xxsmall"):
        for item in page["items"]:
            date = wording.moment(item["created_at"], st.context.timezone_offset)
            with st.container(
                horizontal=True, vertical_alignment="center", wrap=False, gap="xsmall"
            ):
                site.opener("models", item)
                show_line(_title(item), " · ".join(_facts(item)), {"date": date})
    show_pages(page, _PAGE_SIZE)


def _title(model: Json) -> str:
    is_upload = not (model["job_id"] or model["adapted_from"])
    return str(model["name"]) if is_upload else f"Adapted to {model['name']}"


def _facts(model: Json) -> list[str]:
    facts = [f"adapted with {wording.adaptation(model)}"] if model["adaptation"] else []
    if summary := model["summary"]:
        classes, rate = len(summary["classes"]), summary["sampling_rate"]
        facts[:0] = [
            wording.counted(classes, "class", "classes") if classes else "regression",
            summary["kind"] + (f" at {rate:g} Hz" if rate else ""),
            wording.counted(summary["parameters"], "parameter"),
        ]
    return facts


def _show_model(site: Site, stored: Json) -> None:
    api, model, summary = site.api, ModelRef("models", stored["id"]), stored["summary"] or {}
    with st.container(horizontal=True, vertical_alignment="center"):
        show_title(_title(stored))
        st.space("stretch")
        if stored["job_id"]:
            site.link("run", "Its run", id=stored["job_id"])
        if deleted("The model is removed.", partial(api.delete_model, model.id)):
            site.go("models")
    lines = [f"Model {wording.short_id(stored)}: {', '.join(_facts(stored))}"]
    for title, key in (("Classes", "classes"), ("Channels", "channel_names")):
        if summary.get(key):
            lines.append(f"{title}: {', '.join(summary[key])}")
    st.text("\n".join(lines))
    with st.container(horizontal=True):
        name, fetch = "model.safetensors", partial(api.model_file, model)
        offer_file(name, name, fetch, is_main=True)
        offer_onnx(api, model)
    labels = [label for label in _TABS if label != "Replay" or summary.get("kind") != "matrices"]
    with open_tab(model.id, labels, labels[0]) as label:
        _TABS[label](api, model)
