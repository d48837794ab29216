"""A figure, a graph or a table under its title, with its downloads.

`name` is the stem of the downloaded file, and must be unique on its page. `about` joins it in the
file's name, and says which model, class or epoch the panel shows.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import streamlit as st

from spdnas_dashboard.client import Json
from spdnas_dashboard.exports import as_csv, as_svg
from spdnas_dashboard.figures.cells import cell_graph, network_graph
from spdnas_dashboard.parts.downloads import offer_file, saved_name
from spdnas_dashboard.parts.text import Formats, show_label, show_rows

CELL_KINDS = ("reduction", "normal")

Rows = Callable[[], Sequence[Json]]
"""Called only when the file is asked for."""


def show_figure(
    title: str, name: str, chart: Json, note: str = "", csv: Rows | None = None, about: str = ""
) -> None:
    with st.container(key=f"figure-{name}", gap="xsmall"):
        with heading(title):
            if csv:
                offer_csv(name, csv, about=about)
            offer_file("SVG", f"{name}.svg", lambda: as_svg(chart), about)
        st.vega_lite_chart(spec=chart, alt=title)
        if note:
            st.caption(note)


def show_table(
    title: str,
    name: str,
    rows: Sequence[Json],
    formats: Formats | None = None,
    *,
    marked: int | None = None,
    note: str = "",
    csv: Rows | None = None,
    about: str = "",
) -> None:
    """`csv` gives the file's rows, where they are more than the page's."""
    with st.container(key=f"table-{name}", gap="xsmall"):
        with heading(title):
            offer_csv(name, csv or (lambda: rows), about=about)
        show_rows(rows, formats or {}, marked)
        if note:
            st.caption(note)


def show_network(architecture: Json, name: str, about: str = "") -> None:
    """Its stages, then the cells that it uses, if any."""
    show_graph("Stages", f"{name}-stages", network_graph(architecture), about)
    show_cells(
        {kind: architecture["cells"][kind] for kind in architecture["network"]["cells"]},
        name,
        about,
    )


def show_cells(cells: Json, name: str, about: str) -> None:
    """Side by side while they are small enough to read so."""
    with st.grid(2 if all(len(nodes) <= 2 for nodes in cells.values()) else 1, gap="large"):
        for kind in kinds_in(cells):
            show_graph(
                f"{kind.capitalize()} cell", f"{name}-{kind}", cell_graph(cells[kind]), about
            )


def show_graph(title: str, name: str, source: str, about: str) -> None:
    with st.container(key=f"graph-{name}", gap="xsmall"):
        with heading(title):
            saved = saved_name(f"{name}.svg", about)
            link = f'<a class="spd-download spd-save-graph" href="#" download="{saved}">SVG</a>'
            st.html(link, width="content")
        st.graphviz_chart(source, alt=title)


def kinds_in(by_kind: Json) -> list[str]:
    return [kind for kind in CELL_KINDS if kind in by_kind]


def offer_csv(name: str, rows: Rows, label: str = "CSV", about: str = "") -> None:
    offer_file(label, f"{name}.csv", lambda: as_csv(rows()), about)


@contextmanager
def heading(title: str) -> Iterator[None]:
    with st.container(horizontal=True, vertical_alignment="center"):
        show_label(title)
        yield
