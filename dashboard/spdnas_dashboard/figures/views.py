"""Figures of the views' weights."""

from collections.abc import Sequence

from spdnas_dashboard.client import Json
from spdnas_dashboard.figures import grammar as g

_MOST_STEPS = 60
_HALF_THE_WIDTH = {"expr": "min(480, (containerSize()[0] || 960) / 2)"}
_NAMES = {"labelLimit": _HALF_THE_WIDTH, "labelOverlap": False, "ticks": False, "domain": False}


def weight_table(records: Sequence[Json]) -> list[Json]:
    return [
        {"step": record["step"], "view": view["name"], "alpha": alpha, "weight": view["weight"]}
        for record in records
        for view, alpha in zip(record["views"], record["alphas"], strict=True)
    ]


def weights_over_steps(records: Sequence[Json]) -> Json:
    """A row for each view, the heaviest on top. A blank is a weight of zero."""
    latest = sorted(records[-1]["views"], key=lambda view: -view["weight"])
    order = list(dict.fromkeys(view["name"] for view in latest))
    rows = weight_table(g.thinned(records, _MOST_STEPS))
    top = max(row["weight"] for row in rows)
    encoding = {
        "x": g.name("step", "Step", axis={"labelAngle": 0, "labelOverlap": True, "ticks": False}),
        "y": g.name("view", axis=_NAMES, scale={"domain": order, "paddingInner": 0.1}),
        "fillOpacity": g.shaded("weight", top, {"title": "Weight", "symbolFillColor": g.BLUE}),
        "tooltip": g.tooltip("view", "step", weight=".3f", alpha=".3f"),
    }
    tiles = g.layer("rect", encoding, "datum.weight > 0", color=g.BLUE)
    return g.chart(rows, 20 * len(order) + 60, **tiles)
