"""The figures of a job's page."""

import streamlit as st

from spdnas_dashboard import charts
from spdnas_dashboard.client import Json
from spdnas_dashboard.graphs import cell_graph

_CELL_KINDS = ("reduction", "normal")
_PHASES = {"search": "Search", "train": "Training"}


def show_heat_maps(record: Json) -> None:
    """The mixtures of one epoch, on one colour scale for both cells."""
    st.subheader(f"Alphas after epoch {record['epoch']}", anchor=False)
    st.caption("The weight of each operation on each edge. The framed ones make up the cell.")
    weights = [w for edges in record["edges"].values() for edge in edges for w in edge["weights"]]
    for column, kind in zip(st.columns(2, gap="large"), _kinds_in(record["edges"]), strict=False):
        column.markdown(f"**{kind.capitalize()} cell**")
        column.altair_chart(
            charts.alpha_heat_map(
                record["edges"][kind], record["derived"][kind], top=max(1 / 3, *weights)
            ),
            width="stretch",
            alt=f"Weights of the operations in the {kind} cell",
        )


def show_cells(title: str, cells: Json) -> None:
    st.subheader(title, anchor=False)
    text_colour = "#dfe3e8" if st.context.theme.type == "dark" else "#31333f"
    for column, kind in zip(st.columns(2, gap="large"), _kinds_in(cells), strict=False):
        column.markdown(f"**{kind.capitalize()} cell**")
        column.graphviz_chart(cell_graph(cells[kind], text_colour), alt=f"The {kind} cell")


def _kinds_in(by_kind: Json) -> list[str]:
    return [kind for kind in _CELL_KINDS if kind in by_kind]


def show_curves(history: list[Json]) -> None:
    panels = [
        (f"{label} {measure}", records, measure)
        for phase, label in _PHASES.items()
        if (records := [record for record in history if record["phase"] == phase])
        for measure in ("loss", "accuracy")
    ]
    if not panels:
        return
    st.subheader("Loss and accuracy", anchor=False)
    colours = charts.PART_COLOURS.items()
    st.markdown("&emsp;".join(f':color[●]{{foreground="{rgb}"}} {part}' for part, rgb in colours))
    for column, (title, records, measure) in zip(
        st.columns(len(panels), gap="medium"), panels, strict=True
    ):
        column.markdown(f"**{title}**")
        column.altair_chart(charts.curves(records, measure), width="stretch", alt=title)
