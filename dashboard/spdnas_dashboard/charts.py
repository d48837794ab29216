"""Heat maps and curves, from the API's JSON. Nothing here touches Streamlit."""

from typing import Any

import altair as alt
import pandas as pd

from spdnas_dashboard.client import Json

_ROW_PIXELS = 34
_PARTS = {"train": "training part", "val": "validation part"}
PART_COLOURS = {_PARTS["train"]: "#2f7fc1", _PARTS["val"]: "#f08c00"}


def _alpha_table(edges: list[Json], derived: list[list[Json]]) -> Any:
    """A row for each operation on each edge of one cell. `kept` marks the derived cell's."""
    first_node = min(edge["target"] for edge in edges)
    kept = {
        (edge["source"], target, edge["operation"])
        for target, node in enumerate(derived, start=first_node)
        for edge in node
    }
    return pd.DataFrame(
        {
            "edge": f"{edge['source']} → {edge['target']}",
            "operation": operation,
            "alpha": alpha,
            "weight": weight,
            "kept": (edge["source"], edge["target"], operation) in kept,
        }
        for edge in edges
        for operation, alpha, weight in zip(
            edge["operations"], edge["alphas"], edge["weights"], strict=True
        )
    )


def alpha_heat_map(edges: list[Json], derived: list[list[Json]], top: float) -> Any:
    """Edges by operations, darkest at the weight `top`. An edge lacks the blank operations."""
    table = _alpha_table(edges, derived)
    operations = alt.Axis(
        orient="top",
        labelAngle=0,
        labelExpr="split(datum.label, '_')",
        labelFontSize=11,
        labelOverlap=False,
        labelPadding=16,
    )
    base = alt.Chart(table).encode(
        x=alt.X("operation:N", title=None, sort=list(table["operation"].unique()), axis=operations),
        y=alt.Y("edge:N", title=None, sort=list(table["edge"].unique())),
        tooltip=[
            alt.Tooltip("edge:N"),
            alt.Tooltip("operation:N"),
            alt.Tooltip("weight:Q", format=".4f"),
            alt.Tooltip("alpha:Q", format=".4f"),
        ],
    )
    colours = alt.Scale(domain=[0, top], range=["#f2f7fc", "#0b4f8a"], interpolate="rgb")
    tiles = base.mark_rect().encode(color=alt.Color("weight:Q", scale=colours, legend=None))
    frames = base.transform_filter(alt.datum.kept).mark_rect(
        filled=False, stroke="#f08c00", strokeWidth=2.5
    )
    numbers = base.mark_text(fontSize=12).encode(
        text=alt.Text("weight:Q", format=".2f"),
        color=alt.when(alt.datum.weight > 0.6 * top)
        .then(alt.value("white"))
        .otherwise(alt.value("#10202f")),
    )
    chart = alt.layer(tiles, frames, numbers).properties(height=_ROW_PIXELS * len(edges) + 50)
    return chart.configure_scale(bandPaddingInner=0.08)


def curves(records: list[Json], measure: str) -> Any:
    """`loss` or `accuracy` over the epochs of one phase. The page shows one legend for all."""
    table = pd.DataFrame(
        {"epoch": record["epoch"], "part": label, measure: record[f"{part}_{measure}"]}
        for record in records
        for part, label in _PARTS.items()
        if record[f"{part}_{measure}"] is not None
    )
    number_format = ".0%" if measure == "accuracy" else ".2f"
    epochs = alt.Scale(domain=[1, max(2, records[-1]["epoch"])], nice=False)
    parts = alt.Scale(domain=list(PART_COLOURS), range=list(PART_COLOURS.values()))
    return (
        alt.Chart(table, height=220)
        .mark_line(point=len(records) <= 30)
        .encode(
            x=alt.X(
                "epoch:Q", scale=epochs, axis=alt.Axis(format="d", tickMinStep=1, titlePadding=4)
            ),
            y=alt.Y(
                f"{measure}:Q",
                title=None,
                scale=alt.Scale(zero=False),
                axis=alt.Axis(format=number_format),
            ),
            color=alt.Color("part:N", scale=parts, legend=None),
            tooltip=["epoch:Q", "part:N", alt.Tooltip(f"{measure}:Q", format=".4f")],
        )
    )
