"""One data set: its report, its balance and its geometry."""

from functools import partial

import streamlit as st

from spdnas_dashboard import wording
from spdnas_dashboard.client import Json
from spdnas_dashboard.figures import data as figures
from spdnas_dashboard.figures.grammar import PALETTE
from spdnas_dashboard.parts.controls import deleted
from spdnas_dashboard.parts.data_summary import show_balance, show_summary, show_target
from spdnas_dashboard.parts.panels import show_figure, show_table
from spdnas_dashboard.parts.text import show_title
from spdnas_dashboard.settings import flattened, spelled
from spdnas_dashboard.site import Site

_MEANS_AT_FIRST = 4
_SPREADS = {"scale": "Mean eigenvalue", "rank": "Rank", "condition": "Condition number"}


def show(site: Site, dataset: Json) -> None:
    report = dataset["report"]
    _show_heading(site, dataset)
    show_summary(report)
    left, right = st.columns(2, gap="large")
    with left:
        show_balance(report["classes"], "class", "Class balance")
        target = st.container()
    with left if report["groups"] else right:
        formats = dict.fromkeys(report["scale"], wording.rounded)
        show_table("The matrices, before any repair", "matrices", _spreads(report), formats)
    with right:
        show_balance(report["groups"], "group", "Group balance")
        if facts := _further_facts(dataset):
            show_table("Parts and settings", "facts", facts)
    if report["set_aside"]:
        note = f"The first {len(report['set_aside'])} of {report['set_aside_count']:,}."
        show_table("Samples set aside", "set-aside", report["set_aside"], note=note)
    with st.spinner("Looking at the matrices"):
        overview = site.api.overview(dataset["id"])
    with target:
        show_target(overview["target"], report)
    _show_geometry(overview, dataset)


def _show_heading(site: Site, dataset: Json) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        show_title(dataset["name"])
        st.space("stretch")
        labelled = len(dataset["report"]["classes"]) > 1 or dataset["report"]["target"]
        if st.button("Search on this data", type="primary", disabled=not labelled):
            site.go("new", data=dataset["id"])
        if st.button("Its runs"):
            site.go("runs", data=dataset["id"])
        if st.button("Cut again", icon=":material/content_cut:"):
            site.go("data", id=dataset["id"], cut="again")
        _offer_renaming(site, dataset)
        warning = "The file is removed. Runs that have ended keep their results."
        if deleted(warning, partial(site.api.delete_dataset, dataset["id"])):
            site.go("data")


def _offer_renaming(site: Site, dataset: Json) -> None:
    with (
        st.popover("Rename", icon=":material/edit:"),
        st.form(f"rename-{dataset['id']}", border=False),
    ):
        name = st.text_input("Name", dataset["name"][:120], max_chars=120).strip()
        if st.form_submit_button("Save", type="primary") and name:
            site.api.rename_dataset(dataset["id"], name)
            st.rerun()


def _spreads(report: Json) -> list[Json]:
    return [
        {"Over the samples": label, **report[key]} for key, label in _SPREADS.items() if report[key]
    ]


def _further_facts(dataset: Json) -> list[Json]:
    report = dataset["report"]
    facts = {f"Samples in the {part} part": count for part, count in report["split"].items()}
    if report["sampling_rate"]:
        facts["Sampling rate"] = f"{report['sampling_rate']:g} Hz"
    if dataset["task"] != "auto":
        facts["task"] = dataset["task"]
    if sessions := sum(bool(own["session"]) for own in report["sessions"]):
        facts["Sessions"] = sessions
    if report["channel_names"]:
        facts["Channels"] = ", ".join(report["channel_names"])
    facts |= flattened(dataset["settings"], "data.")
    return [{"Item": item, "Value": spelled(value)} for item, value in facts.items()]


def _show_geometry(overview: Json, dataset: Json) -> None:
    classes = [figures.label_of(own["name"]) for own in overview["classes"]]
    groups = list(dataset["report"]["groups"])
    st.subheader("Geometry", anchor=False)
    st.caption(f"From {len(overview['points']):,} samples, drawn from each class in turn.")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        chosen = _pick("Classes in colour", classes, len(PALETTE), dataset)
        by_group = bool(groups) and st.toggle("Colour the tangent space by group")
    coloured = _pick("Groups in colour", groups, len(PALETTE), dataset) if by_group else chosen
    with st.grid(2, gap="large"):
        show_figure(
            "Eigenvalue spectra",
            "spectra",
            figures.spectra(overview, chosen),
            "Each class's median and quartiles. A flat tail is rounding noise: there the matrices "
            "are singular.",
        )
        show_figure(
            "The tangent space in two dimensions",
            "tangent-space",
            figures.tangent_plane(overview, "group" if by_group else "label", coloured),
            "Principal components of the matrices' logarithms at their mean. Classes that overlap "
            "here may still part along other axes.",
            csv=lambda: overview["points"],
        )
    _show_means(overview, classes, dataset)


def _show_means(overview: Json, classes: list[str], dataset: Json) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        chosen = _pick("Means to show", classes, _MEANS_AT_FIRST, dataset)
        contrast = len(classes) > 1 and st.toggle("Less the mean of all classes", value=True)
    if chosen:
        block = overview["block"]
        show_figure(
            "Class means",
            "class-means",
            figures.class_means(overview, chosen, contrast=contrast),
            "Each matrix is first scaled to a mean eigenvalue of 1."
            + (f" A tile averages {block}×{block} entries." if block > 1 else ""),
        )


def _pick(label: str, names: list[str], at_first: int, dataset: Json) -> list[str]:
    return st.multiselect(
        label,
        names,
        names[:at_first],
        max_selections=len(PALETTE),
        wrap=True,
        key=f"{label}-{wording.short_id(dataset)}",
    )
