"""Figures of what a model rests on."""

import math
from collections.abc import Mapping, Sequence

from spdnas_dashboard.client import Json
from spdnas_dashboard.figures import grammar as g

MOST_BARS = 16
_MAP_SIZE, _KEY_HEIGHT, _REACH = 330, 85, 1.15


def importances(items: Sequence[Json]) -> Json:
    rows = [
        {
            **item,
            "low": item["importance"] - item["spread"],
            "high": item["importance"] + item["spread"],
        }
        for item in items[:MOST_BARS]
    ]
    names = g.name("name", axis={**g.shortened(32), "labelOverlap": False})
    colour = {"condition": {"test": "datum.stands_out", "value": g.BLUE}, "value": g.GREY}
    length = g.number("importance", "Rise of the loss", axis={"tickCount": 5})
    layers = [
        g.layer("bar", {"x": length, "color": colour}),
        g.layer(
            "rule", {"x": g.number("low", "Rise of the loss"), "x2": {"field": "high"}}, color=g.INK
        ),
    ]
    encoding = {"y": names, "tooltip": g.tooltip("name", importance=".3f", spread=".3f")}
    return g.chart(rows, max(130, 20 * len(rows) + 50), encoding=encoding, layer=layers)


def scalp_map(values: Mapping[str, float], positions: Mapping[str, Sequence[float]]) -> Json:
    """Seen from above, with the nose up."""
    rows: list[Json] = [
        {"channel": name.rstrip("."), "x": x, "y": y, "value": values[name]}
        for name, (x, y) in positions.items()
    ]
    for step in range(61):
        angle, radius = 2 * math.pi * step / 60, 1.1 if step % 60 == 0 else 1
        rows.append({"step": step, "x": radius * math.sin(angle), "y": radius * math.cos(angle)})
    place = {
        axis: g.number(axis, axis=None, scale={"domain": [-_REACH, _REACH], "nice": False})
        for axis in "xy"
    }
    # Grey with little opacity in the middle, which suits a light page and a dark one.
    scale = {"domain": [-1, 0, 1], "range": [g.BLUE, "#8a94a018", g.ORANGE], "interpolate": "rgb"}
    key = {"orient": "bottom", "values": [-1, 0, 1], "format": "d", "gradientLength": 160}
    dots = {
        "color": g.number("value", "Pattern, with its peak at 1", scale=scale, legend=key),
        "tooltip": g.tooltip("channel", value=".2f"),
    }
    layers = [
        g.layer("line", {"order": g.number("step")}, "!datum.channel", color=g.GREY, strokeWidth=1),
        g.layer("circle", dots, "datum.channel", size=520, opacity=1),
        g.layer("text", {"text": {"field": "channel"}}, "datum.channel", fontSize=8, color=g.INK),
    ]
    return g.chart(rows, _MAP_SIZE + _KEY_HEIGHT, width=_MAP_SIZE, encoding=place, layer=layers)
