"""Runs side by side. The link lists their ids."""

import streamlit as st

from spdnas_dashboard import wording
from spdnas_dashboard.client import Api, Json, RefusedError
from spdnas_dashboard.figures import alphas, learning, scores
from spdnas_dashboard.parts.controls import show_state
from spdnas_dashboard.parts.panels import CELL_KINDS, show_figure, show_table
from spdnas_dashboard.parts.problems import explaining_errors, warn_if_degraded
from spdnas_dashboard.parts.text import Formats, show_title
from spdnas_dashboard.settings import spelled
from spdnas_dashboard.site import Site
from spdnas_dashboard.variants import Run, Variant, differences, variants_of

_MOST_RUNS = 30
_REFRESH_SECONDS = 3
_CURVES = {
    ("search", "val_loss"): "Search: validation loss",
    ("train", "train_loss"): "Training loss",
}


def show(site: Site) -> None:
    show_title("Compare")
    jobs = _choose(site.api)
    if not jobs:
        st.info("Choose runs above, or tick them in the list of runs. Seeds are pooled.")
        site.link("new", "Start several seeds or relaxations at once")
        return
    if going := [job["id"] for job in jobs if job["finished_at"] is None]:
        _show_waiting(site, going)
    if lost := [wording.title_of(j) for j in jobs if j["state"] in ("failed", "cancelled")]:
        st.warning("These are left out, as they failed or were cancelled.")
        st.text(", ".join(lost))
    runs = [Run(job, site.api.result(job["id"])) for job in jobs if job["state"] == "succeeded"]
    if not runs:
        return
    if cut := [wording.title_of(run.job) for run in runs if run.is_incomplete]:
        st.warning(
            "These runs are incomplete, so their scores may be too low. They are not pooled with "
            "complete ones."
        )
        st.text(", ".join(cut))
    variants = variants_of(runs)
    _show_scores(variants)
    _show_alphas(variants)
    _show_curves(variants)
    _show_runs(site, variants)


def _choose(api: Api) -> list[Json]:
    linked = list(dict.fromkeys(st.query_params.get_all("id")))
    if len(linked) > _MOST_RUNS:
        st.warning(f"At most {_MOST_RUNS} runs can be compared, so these are the first.")
    jobs = {job["id"]: job for job in api.finished_runs()}
    chosen = []
    for job_id in linked[:_MOST_RUNS]:
        try:
            job = jobs.get(job_id) or api.job(job_id)
        except RefusedError:
            st.warning("A run in this link is no longer stored, and is left out.")
            continue
        if job["kind"] == "study":
            st.warning("A study in this link is left out. Its own page compares its runs.")
        elif job["id"] not in chosen:
            jobs[job["id"]] = job
            chosen.append(job["id"])

    def relink() -> None:
        st.query_params["id"] = st.session_state["compared"]

    st.session_state["compared"] = chosen
    st.multiselect(
        "Runs",
        list(jobs),
        format_func=lambda job_id: wording.option_for(jobs[job_id]),
        key="compared",
        on_change=relink,
        max_selections=_MOST_RUNS,
    )
    return [jobs[job_id] for job_id in chosen]


@st.fragment(run_every=_REFRESH_SECONDS)
def _show_waiting(site: Site, job_ids: list[str]) -> None:
    with explaining_errors(site):
        jobs = [site.api.job(job_id) for job_id in job_ids]
        if any(job["finished_at"] for job in jobs):
            st.rerun()
        st.info(f"Still to end: {wording.counted(len(jobs), 'run')}. Each joins in when it has.")
        warn_if_degraded(site.api)
        with st.container(horizontal=True, vertical_alignment="center"):
            for job in jobs:
                site.link("run", wording.short_id(job), id=job["id"])
                show_state(job)


def _show_scores(variants: list[Variant]) -> None:
    differing, title = differences(variants), _title(variants)
    note = (
        "Runs that differ only in their seed form a variant. Figures are means over its seeds, and "
        "the spread is their standard deviation."
    )
    for repeats in (runs for variant in variants for runs in variant.by_seed if len(runs) > 1):
        ids = " and ".join(wording.short_id(run.job) for run in repeats)
        note += f" The runs {ids} share a seed, and count once, with their mean."
    if "data" in differing:
        note += " **These runs are on different data, so their scores may not compare.**"
    show_table(
        "Scores over seeds",
        "variants",
        [_score_row(variant, title) for variant in variants],
        _formats(title),
        note=note,
    )
    with st.grid(2 if len(variants) <= 4 else 1, gap="large"):
        if differing:
            rows = [
                {"Setting": key}
                | {
                    variant.name: "none" if value is None else spelled(value)
                    for variant, value in zip(variants, values, strict=True)
                }
                for key, values in differing.items()
            ]
            show_table("Settings that differ", "differences", rows)
        show_figure(
            f"{title} of each seed",
            "accuracy-by-variant",
            scores.accuracy_by_variant(variants),
            "The tick is the mean, and the band one standard deviation to each side.",
        )


def _title(variants: list[Variant]) -> str:
    return wording.score_title(variant.runs[0].result["test"] for variant in variants)


def _formats(title: str) -> Formats:
    scale = wording.scale_of(title)
    return {
        title: scale.score,
        "Spread": scale.spread,
        "Balanced": wording.percent,
        "Spread, balanced": wording.spread,
        "Parameters": "{:,.0f}".format,
        "Took": wording.duration,
    }


def _score_row(variant: Variant, title: str) -> Json:
    has_classes = bool(variant.runs[0].result["classes"])
    accuracy, spread = variant.mean_and_spread("test", "accuracy" if has_classes else "r2")
    balanced, balanced_spread = (
        variant.mean_and_spread("test", "balanced_accuracy") if has_classes else (None, None)
    )
    return {
        "Variant": variant.name,
        "Data": variant.runs[0].job["dataset_name"],
        "Seeds": len(variant.by_seed),
        title: accuracy,
        "Spread": spread,
        "Balanced": balanced,
        "Spread, balanced": balanced_spread,
        "Parameters": variant.mean_and_spread("parameters")[0],
        "Took": variant.mean_and_spread("timing", "total_seconds")[0],
    }


def _show_alphas(variants: list[Variant]) -> None:
    searches = [(v, run) for v in variants for run in v.runs if run.searched_cells]
    if not searches:
        return
    st.subheader("Alphas at the end of the search", anchor=False)
    seeds = sorted({run.seed for _, run in searches})
    if len(variants) > 1 and len(seeds) > 1:
        seed = st.segmented_control("Seed", seeds, default=seeds[0], required=True)
        searches = [(variant, run) for variant, run in searches if run.seed == seed]
    top = alphas.darkest_weight(run.result["alphas"][-1] for _, run in searches)
    for kind in CELL_KINDS:
        with st.grid(3, gap="medium", min_column_width=300):
            for variant, run in searches:
                if kind in (record := run.result["alphas"][-1])["edges"]:
                    show_figure(
                        f"{variant.name}, {run.label}: {kind} cell",
                        f"alphas-{wording.short_id(run.job)}-{kind}",
                        alphas.heat_map(record, kind, top, narrow=True),
                    )


def _show_curves(variants: list[Variant]) -> None:
    with st.grid(2, gap="large"):
        for (phase, field), title in _CURVES.items():
            histories = {
                (variant.name, run.label): [r for r in run.result["history"] if r["phase"] == phase]
                for variant in variants
                for run in variant.runs
            }
            if any(histories.values()):
                show_figure(title, f"{phase}-curves", learning.compared_curves(histories, field))


def _show_runs(site: Site, variants: list[Variant]) -> None:
    runs = [(variant.name, run) for variant in variants for run in variant.runs]
    rows = [
        {
            "Variant": name,
            "Run": wording.short_id(run.job),
            "Seed": run.seed,
            "Returned model": run.result["returned"],
            _title(variants): wording.score_of(run.result["test"]),
            "Balanced": run.result["test"].get("balanced_accuracy"),
            "Parameters": run.result["parameters"],
            "Took": run.result["timing"]["total_seconds"],
        }
        for name, run in runs
    ]
    show_table("Each run", "runs", rows, _formats(_title(variants)))
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption("Open", width="content")
        for _, run in runs:
            site.link("run", wording.short_id(run.job), id=run.job["id"])
