"""A stretch of a signal with its markers and gaps, and the samples that are cut from it."""

from collections.abc import Sequence
from itertools import cycle, islice, pairwise
from typing import Any

from spdnas_dashboard.client import Json
from spdnas_dashboard.figures import grammar as g
from spdnas_dashboard.figures.data import label_of
from spdnas_dashboard.figures.replay import in_lanes

_LANE_PIXELS, _MOST_SAMPLE_ROWS, _RED = 28, 4, "#e0524d"
# A marker is named only where the name fits before the next, by these pixels for each letter.
_HAS_ROOM = "datum.room * width > 8 * min(length(datum.name), 12) + 8"


def signal(preview: Json, classes: Sequence[str], *, has_markers: bool) -> Json:
    """A lane for the markers, one for the samples, and one for each channel that has values.

    The samples take the colours of the `classes`, if there are any.
    """
    start, stop = preview["start"], preview["stop"]
    channels = [channel for channel in preview["channels"] if channel["low"]]
    strips = ["Markers"] * has_markers + ["Samples"] * bool(preview["samples"])
    titles = [*strips, *(_title(channel) for channel in channels)]
    unit = "Seconds" if preview["sampling_rate"] else "Time steps"
    times = {"domain": [start, stop], "nice": False, "zero": False}
    x = {"x": g.number("from", unit, scale=times, axis={"grid": False, "tickCount": 6})}

    def y(field: str) -> Json:
        return {"y": g.number(field, scale={"domain": [len(titles), 0], "nice": False}, axis=None)}

    def boxes(spans: list[Json], top: float, bottom: float) -> list[Json]:
        return [
            {"from": max(span["start"], start), "to": min(span["stop"], stop)}
            | {"name": label_of(span["name"]), "top": top, "bottom": bottom}
            for span in spans
            if span["start"] <= stop and span["stop"] >= start
        ]

    data: Json = {}
    layers: list[Json] = []

    def draw(name: str, rows: list[Json], mark: str, encoding: Json, **style: Any) -> None:
        if rows:
            data[name] = rows
            drawn = g.layer(mark, encoding, **style)
            layers.append(drawn | {"name": f"{name}_{mark}", "data": {"name": name}})

    hint = {"tooltip": g.tooltip("name", **{"from": ".2f", "to": ".2f"})}
    line = x | y("top") | {"y2": {"field": "bottom"}} | hint
    box = line | {"x2": {"field": "to"}}
    gaps = boxes(preview["gaps"], 0, len(titles))
    draw("gaps", gaps, "rect", box, color=_RED, opacity=0.22)
    draw("gaps", gaps, "rule", line, color=_RED, strokeWidth=1.5)

    markers = boxes(preview["markers"], 0.1, len(titles))
    for marker, following in zip(markers, [*markers[1:], {"from": stop}], strict=False):
        marker["room"] = (following["from"] - marker["from"]) / (stop - start)
    draw("markers", markers, "rule", line, color=g.GREY, opacity=0.7)
    names = x | y("top") | {"text": g.name("name"), "opacity": _only_if(_HAS_ROOM)}
    style: Json = {"color": g.INK, "fontSize": 12}
    draw("markers", markers, "text", names, align="left", baseline="top", dx=3, limit=96, **style)

    samples = _stacked(boxes(preview["samples"], len(strips) - 0.95, len(strips) - 0.05))
    if classes:
        colours = list(islice(cycle(g.PALETTE), len(classes)))
        shown = [name for name in classes if any(row["name"] == name for row in samples)]
        columns = {"expr": "max(1, floor(width / 160))"}
        box = box | {"color": g.colour("name", classes, colours, columns=columns, values=shown)}
    draw("samples", samples, "rect", box, color=g.BLUE, stroke="#8888", strokeWidth=0.5)

    is_faint = [not channel["is_used"] and channel["kind"] != "target" for channel in channels]
    rows = in_lanes(preview | {"traces": channels}, len(strips))
    rows = (row | {"is_used": not is_faint[row["channel"]]} for row in rows)
    trace = x | y("high") | {"y2": {"field": "low"}, "detail": g.name("channel")}
    for where, opacity in {"datum.is_used": 0.8, "!datum.is_used": 0.3}.items():
        ink: Json = {"fill": g.INK, "stroke": g.INK, "strokeWidth": 0.6}
        layers.append(g.layer("area", trace, where, opacity=opacity, **ink))
    lanes = [{"lane": title, "at": place + 0.5} for place, title in enumerate(titles)]
    labels = {"x": {"value": -8}, "text": g.name("lane")} | y("at")
    draw("lanes", lanes, "text", labels, align="right", limit=110, **style)
    chart = g.chart(rows, _LANE_PIXELS * max(len(titles), 5) + 100, layer=layers)
    chart["datasets"] |= data
    return chart


def _title(channel: Json) -> str:
    kind = channel["kind"]
    return f"{channel['name']} · {kind}" if kind not in (None, "target") else channel["name"]


def _only_if(test: str) -> Json:
    return {"condition": {"test": test, "value": 1}, "value": 0}


def _stacked(boxes: list[Json]) -> list[Json]:
    """Samples that overlap take turns in the rows of their lane."""
    if all(first["to"] <= second["from"] + 1e-9 for first, second in pairwise(boxes)):
        return boxes
    height = (boxes[0]["bottom"] - boxes[0]["top"]) / _MOST_SAMPLE_ROWS
    tops = (box["top"] + height * (k % _MOST_SAMPLE_ROWS) for k, box in enumerate(boxes))
    return [
        box | {"top": top, "bottom": top + height} for box, top in zip(boxes, tops, strict=True)
    ]
