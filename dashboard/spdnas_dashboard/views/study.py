"""A study's page, below its heading: the table so far, and its runs."""

from functools import partial

import streamlit as st

from spdnas_dashboard import wording
from spdnas_dashboard.client import Json
from spdnas_dashboard.figures.scores import accuracy_by_method
from spdnas_dashboard.parts.downloads import offer_file
from spdnas_dashboard.parts.panels import heading, show_figure
from spdnas_dashboard.parts.run_list import ask_filters, show_runs
from spdnas_dashboard.parts.text import Formats, show_lead, show_list, show_rows
from spdnas_dashboard.site import Site
from spdnas_dashboard.views import evaluation

_TABLE_FILES = {"csv": "CSV", "md": "Markdown", "tex": "LaTeX"}
_MOST_ERRORS = 5


def show(site: Site, job: Json, result: Json) -> None:
    scored = [run for run in result["runs"] if wording.score_of(run) is not None]
    count = f"{len(scored)} of {wording.counted(len(result['runs']), 'run')} succeeded"
    so_far = f"{count}{'' if job['finished_at'] else ' so far'}."
    if job["protocol"]:
        evaluation.show(site, job, so_far, result["rows"])
    else:
        show_lead(f"{so_far} {leader(result)}")
        _warn_if_incomplete(result["rows"])
        _show_table(site, job, result["rows"])
    with st.container():
        if scored and not job["protocol"]:
            show_figure(
                f"{wording.score_title(scored)} of each run",
                "accuracy-by-method",
                accuracy_by_method(result),
                "The tick is the mean, and the band one standard deviation to each side.",
                csv=lambda: result["runs"],
            )
        errors = [f"{run['method']}: {run['error']}" for run in result["runs"] if run["error"]]
        if errors:
            hint = " Once the study has ended, **Resume** tries them again."
            st.warning("Some runs failed." + (hint if job["dataset_id"] else ""))
            show_list(list(dict.fromkeys(errors))[:_MOST_ERRORS])
    st.subheader("Its runs", anchor=False)
    show_runs(site, **ask_filters(), study_id=job["id"])


def all_succeeded(result: Json) -> bool:
    return all(wording.score_of(run) is not None for run in result["runs"])


def leader(result: Json) -> str:
    """Only once no run is still to come, and among the methods that have all of theirs."""
    rows, lacking = result["rows"], [run for run in result["runs"] if wording.score_of(run) is None]
    scored = [row for row in rows if all(run["method"] != row["method"] for run in lacking)]
    if len(scored) < 2 or not all(run["error"] for run in lacking):
        return ""
    best = max(scored, key=wording.score_of)
    scale = wording.scale_of(wording.score_title(scored))
    sentence = f"The highest mean is {scale.score(wording.score_of(best))}, of “{best['method']}”"
    if lacking:
        sentence += ", among the methods without a failed run"
    if (interval := best["difference_interval"]) is None:
        return f"{sentence}."
    noise = "within" if interval[0] <= 0 <= interval[1] else "beyond"
    lead = f"{scale.gain(best['difference'])}{scale.unit} against “{rows[0]['method']}”"
    return f"{sentence}: {lead}, which is {noise} the noise between runs."


def _warn_if_incomplete(rows: list[Json]) -> None:
    if count := sum(row["incomplete"] for row in rows):
        st.warning(
            f"The means include {wording.counted(count, 'incomplete run')}. A run that was ended "
            "early may score too low."
        )


def _show_table(site: Site, job: Json, rows: list[Json]) -> None:
    with st.container(key="table-study", gap="xsmall"):
        with heading("Methods"):
            for extension, label in _TABLE_FILES.items():
                offer_file(
                    label, f"study.{extension}", partial(site.api.table, job["id"], extension)
                )
            offer_file("Report", "report.html", partial(site.api.download, job["id"], "report"))
        title, is_cut = wording.score_title(rows), any(row["incomplete"] for row in rows)
        show_rows([_table_row(row, title, is_cut) for row in rows], _formats(title))
        st.caption(
            "Means over each method's runs, and their standard deviation. The difference "
            "is to the first method, over the seeds and folds that both have finished. Runs share "
            "training data, so its interval says nothing of other data sets."
        )


def _table_row(row: Json, title: str, is_cut: bool) -> Json:
    return {
        "Method": row["method"],
        title: wording.score_of(row),
        "Spread": wording.score_of(row, "_sd"),
        "Difference": row["difference"],
        "95% interval": row["difference_interval"],
        "Parameters": row["parameters"],
        "Took": row["seconds"],
        "Runs": row["runs"],
        **({"Incomplete": row["incomplete"]} if is_cut else {}),
        "Failed": row["failed"],
        "Returned": ", ".join(f"{name} ({count})" for name, count in row["returned"].items()),
    }


def _formats(title: str) -> Formats:
    scale = wording.scale_of(title)
    return {
        title: scale.score,
        "Spread": scale.spread,
        "Difference": scale.gain,
        "95% interval": lambda ends: " to ".join(map(scale.gain, ends)),
        "Parameters": "{:,.0f}".format,
        "Took": wording.duration,
    }
