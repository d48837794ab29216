"""A study's page, below its heading: the table so far, and its runs."""

from functools import partial

import streamlit as st

from spdnas_dashboard import wording
from spdnas_dashboard.client import Json
from spdnas_dashboard.figures.scores import accuracy_by_method
from spdnas_dashboard.parts.panels import heading, offer_file, show_figure
from spdnas_dashboard.parts.run_list import show_runs
from spdnas_dashboard.parts.text import Formats, show_lead, show_list, show_rows
from spdnas_dashboard.site import Site

_TABLE_FILES = {"csv": "CSV", "md": "Markdown", "tex": "LaTeX"}
_MOST_ERRORS = 5
_FORMATS: Formats = {
    "Test accuracy": wording.percent,
    "Spread": wording.spread,
    "Difference": wording.points,
    "95% interval": lambda ends: " to ".join(map(wording.points, ends)),
    "Parameters": "{:,.0f}".format,
    "Took": wording.duration,
}


def show(site: Site, job: Json, result: Json) -> None:
    scored = [run for run in result["runs"] if run["accuracy"] is not None]
    count = f"{len(scored)} of {wording.counted(len(result['runs']), 'run')} succeeded"
    show_lead(f"{count}{'' if job['finished_at'] else ' so far'}. {_leader(result['rows'])}")
    _show_table(site, job, result["rows"])
    with st.container():
        if scored:
            show_figure(
                "Test accuracy of each run",
                "accuracy-by-method",
                accuracy_by_method(result),
                "The tick is the mean, and the band one standard deviation to each side.",
                csv=lambda: result["runs"],
            )
        errors = [f"{run['method']}: {run['error']}" for run in result["runs"] if run["error"]]
        if errors:
            st.warning("Some runs failed. Once the study has ended, **Resume** tries them again.")
            show_list(list(dict.fromkeys(errors))[:_MOST_ERRORS])
    st.subheader("Its runs", anchor=False)
    show_runs(site, study_id=job["id"])


def is_complete(result: Json) -> bool:
    return all(run["accuracy"] is not None for run in result["runs"])


def _leader(rows: list[Json]) -> str:
    scored = [row for row in rows if row["accuracy"] is not None]
    if len(scored) < 2:
        return ""
    best = max(scored, key=lambda row: row["accuracy"])
    sentence = f"The highest mean is {wording.percent(best['accuracy'])}, of “{best['method']}”"
    if (interval := best["difference_interval"]) is None:
        return f"{sentence}."
    noise = "within" if interval[0] <= 0 <= interval[1] else "beyond"
    lead = f"{wording.points(best['difference'])} points against “{rows[0]['method']}”"
    return f"{sentence}: {lead}, which is {noise} the noise between runs."


def _show_table(site: Site, job: Json, rows: list[Json]) -> None:
    with st.container(key="table-study", gap="xsmall"):
        with heading("Methods"):
            for extension, label in _TABLE_FILES.items():
                offer_file(
                    label, f"study.{extension}", partial(site.api.table, job["id"], extension)
                )
        show_rows(list(map(_table_row, rows)), _FORMATS)
        st.caption(
            "Means over each method's runs, and their standard deviation in points. The difference "
            "is to the first method, over the seeds and folds that both have finished. Runs share "
            "training data, so its interval says nothing of other data sets."
        )


def _table_row(row: Json) -> Json:
    return {
        "Method": row["method"],
        "Test accuracy": row["accuracy"],
        "Spread": row["accuracy_sd"],
        "Difference": row["difference"],
        "95% interval": row["difference_interval"],
        "Parameters": row["parameters"],
        "Took": row["seconds"],
        "Runs": row["runs"],
        "Failed": row["failed"],
        "Returned": ", ".join(f"{name} ({count})" for name, count in row["returned"].items()),
    }
