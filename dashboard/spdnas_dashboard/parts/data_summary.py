"""What a data report says of the samples, for a stored data set and for a preview."""

import streamlit as st

from spdnas_dashboard import wording
from spdnas_dashboard.client import Json
from spdnas_dashboard.figures import data as figures
from spdnas_dashboard.parts.panels import show_figure
from spdnas_dashboard.parts.text import show_list


def show_summary(report: Json) -> None:
    st.text(report["layout"])
    counts = {
        "Samples": f"{report['samples']:,}",
        "Classes": "–" if report["target"] else len(report["classes"]),
        "Groups": len(report["groups"]),
        "Matrix size": f"{report['matrix_size']}×{report['matrix_size']}",
        "Matrices each": report["channels"],
        "Set aside": f"{report['set_aside_count']:,}",
        "Duplicates": f"{report['duplicates']:,}",
    }
    with st.grid(len(counts), min_column_width=115):
        for label, value in counts.items():
            st.metric(label, value)
    if report["warnings"]:
        with st.container(border=True, gap="xsmall"):
            st.markdown(":orange[:material/warning:] **Worth knowing before a run**")
            show_list(report["warnings"])


def show_balance(counts: dict[str, int], what: str, title: str) -> None:
    if counts:
        ends = " to ".join(
            f"{end:,}" for end in sorted({min(counts.values()), max(counts.values())})
        )
        show_figure(
            title,
            f"{what}-balance",
            figures.bars(counts, what, "Samples", ",d"),
            f"Samples in a {what}: {ends}.",
            csv=lambda: [{what: name, "samples": count} for name, count in counts.items()],
        )


def show_target(histogram: Json | None, report: Json) -> None:
    if histogram and report["target"]:
        edges = histogram["edges"]
        bins = zip(edges, edges[1:], histogram["counts"], strict=False)
        rows = [{"from": low, "to": high, "samples": count} for low, high, count in bins]
        low, median, high = (wording.rounded(report["target"][k]) for k in ("min", "median", "max"))
        note = f"From {low} to {high}, with a median of {median}."
        show_figure("The target", "target", figures.histogram(rows), note, csv=lambda: rows)
