"""Figures of the supernet's mixtures."""

from collections.abc import Iterable, Sequence

from spdnas_dashboard.client import Json
from spdnas_dashboard.figures import grammar as g

_MOST_EPOCHS = 60
_MOST_EDGES_ACROSS = 9
_HINT = g.tooltip("edge", "operation", weight=".4f", alpha=".4f")


def _rows(record: Json, kind: str) -> list[Json]:
    """One for each operation on each edge. `kept` marks those of the derived cell."""
    edges = record["edges"][kind]
    first_node = min(edge["target"] for edge in edges)
    kept = {
        (edge["source"], target, edge["operation"])
        for target, node in enumerate(record["derived"][kind], start=first_node)
        for edge in node
    }
    return [
        {
            "epoch": record["epoch"],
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
    ]


def weight_table(records: Sequence[Json]) -> list[Json]:
    return [
        {"cell": kind, **row}
        for record in records
        for kind in record["edges"]
        for row in _rows(record, kind)
    ]


def darkest_weight(records: Iterable[Json]) -> float:
    """One end for the colour scale of heat maps that are seen together. It moves in steps."""
    edges = (edge for record in records for cell in record["edges"].values() for edge in cell)
    largest = max(max(edge["weights"]) for edge in edges)
    return next((top for top in (0.3, 0.5, 0.75) if largest <= top), 1.0)


def heat_map(record: Json, kind: str, top: float, *, narrow: bool = False) -> Json:
    """Edges by operations, or the other way round if `narrow`. A blank is no candidate."""
    rows, edges = _rows(record, kind), len(record["edges"][kind])
    operations = list(dict.fromkeys(row["operation"] for row in rows))
    crowded = narrow and edges > _MOST_EDGES_ACROSS
    down = {"labelOverlap": False, "ticks": False, "domain": False}
    across = {**down, "orient": "top", "labelAngle": -90 if crowded else 0, "labelFontSize": 11}
    if not narrow:
        across |= {"labelExpr": "split(datum.label, '_')", "labelPadding": 18}
    x, y = ("edge", "operation") if narrow else ("operation", "edge")
    gaps = {"paddingInner": 0.08}
    encoding = {
        "x": g.name(x, axis=across, scale=gaps),
        "y": g.name(y, axis=down, scale=gaps),
        "tooltip": _HINT,
    }
    numbers = {"text": g.number("weight", format=".2f"), "color": g.readable_on("weight", top)}
    layers = [
        g.layer("rect", {"fillOpacity": g.shaded("weight", top)}, color=g.BLUE),
        g.layer("rect", where="datum.kept", filled=False, stroke=g.ORANGE, strokeWidth=2.5),
        *([] if crowded else [g.layer("text", numbers, fontSize=12)]),
    ]
    height = 28 * len(operations) + 40 if narrow else 32 * edges + 40
    return g.chart(rows, height, encoding=encoding, layer=layers)


def weights_over_time(records: Sequence[Json], kind: str) -> Json:
    """A panel for each edge. An operation has one colour in all cells."""
    rows = [row for record in g.thinned(records, _MOST_EPOCHS) for row in _rows(record, kind)]
    everywhere = sorted({row["operation"] for row in weight_table(records[:1])})
    own = sorted({row["operation"] for row in rows})
    colours = [g.PALETTE[everywhere.index(operation) % len(g.PALETTE)] for operation in own]
    edges = list(dict.fromkeys(row["edge"] for row in rows))
    encoding = {
        "x": g.epochs(0, rows),
        "y": g.number("weight", "Weight", scale={"zero": False}, axis={"tickCount": 4}),
        "color": g.colour("operation", own, colours),
        "tooltip": [*g.tooltip("epoch"), *_HINT],
    }
    return g.chart(
        rows,
        facet=g.name("edge", header={"labelFontSize": 12}, sort=edges),
        columns=5,
        spec={"width": 205, "height": 130, **g.layer("line", encoding, strokeWidth=1.8)},
    )
