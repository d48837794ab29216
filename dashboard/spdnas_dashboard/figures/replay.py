"""A recording's channels, with a model's answers drawn over them."""

from collections.abc import Iterator, Sequence
from itertools import cycle, groupby, islice
from typing import Any

from spdnas_dashboard.client import Json
from spdnas_dashboard.figures.grammar import (
    BLUE,
    INK,
    PALETTE,
    chart,
    colour,
    layer,
    name,
    number,
    tooltip,
)

_COLUMNS = {"expr": "max(1, floor(width / 160))"}
_LANE_PIXELS, _STRIP = 44, 0.45
"""A channel's lane is one unit high, and a strip above the channels is part of one."""


def replay(reply: Json) -> Json:
    """An answer is drawn from its window's end on, which is when a live stream would give it."""
    answers, window, hop = reply["answers"], reply["window_seconds"], reply["hop_seconds"]
    ends = [time + window for time in answers["times"]]
    strips = {}
    if answers["classes"]:
        if reply["truth"]:
            strips["In the file"] = _stretches(reply["truth"], answers["times"], window, hop)
        strips["Answer"] = _stretches(answers["labels"], ends, hop, hop)
    if "unknown" in answers:
        marks = ["unknown" if mark else None for mark in answers["unknown"]]
        strips["Unknown"] = _stretches(marks, ends, hop, hop)
    lanes = [{"lane": title, "at": _STRIP * (k + 0.5)} for k, title in enumerate(strips)]
    top, bottom = _STRIP * len(strips), _STRIP * len(strips) + len(reply["traces"])
    lanes += [
        {"lane": trace["name"], "at": top + k + 0.5} for k, trace in enumerate(reply["traces"])
    ]
    seconds = {"domain": [reply["start"], reply["stop"] + hop], "nice": False, "zero": False}
    x = {"x": number("from", "Seconds", scale=seconds, axis={"grid": False, "tickCount": 8})}

    def spanning(upper: str, lower: str) -> Json:
        scale = {"domain": [bottom, 0], "nice": False}
        return {"y": number(upper, scale=scale, axis=None), "y2": {"field": lower}}

    data: Json = {"lanes": lanes}
    layers: list[Json] = []
    truth = [label for label in reply["truth"] or () if label] if answers["classes"] else []
    classes = list(dict.fromkeys([*answers["classes"], *truth]))
    by_class = {
        "color": colour(
            "label", classes, list(islice(cycle(PALETTE), len(classes))), columns=_COLUMNS
        )
    }

    def add_boxes(rows: list[Json], upper: float, lower: float, paint: Json, **style: Any) -> None:
        if rows:
            data[key := f"boxes{len(layers)}"] = [
                row | {"upper": upper, "lower": lower} for row in rows
            ]
            told = {
                "x2": {"field": "to"},
                "tooltip": tooltip("label", **{"from": ".2f", "to": ".2f"}),
            }
            encoding = x | spanning("upper", "lower") | told | paint
            layers.append(layer("rect", encoding, **style) | {"data": {"name": key}})

    for k, (title, rows) in enumerate(strips.items()):
        paint = {"color": {"value": INK}} if title == "Unknown" else by_class
        add_boxes(rows, _STRIP * (k + 0.1), _STRIP * (k + 0.9), paint)
    add_boxes(strips.get("Answer", []), top, bottom, by_class, opacity=0.22)
    trace = x | spanning("high", "low") | {"detail": name("channel")}
    layers.append(layer("area", trace, fill=INK, stroke=INK, strokeWidth=0.6, opacity=0.75))
    titles = {"x": {"value": -8}, "y": spanning("at", "at")["y"], "text": name("lane")}
    style: Json = {"align": "right", "color": INK, "limit": 110, "fontSize": 12}
    layers.append(layer("text", titles, **style) | {"data": {"name": "lanes"}})
    drawn = chart(in_lanes(reply, top), round(_LANE_PIXELS * bottom) + 90, layer=layers)
    drawn["datasets"] |= data
    return drawn


def values(reply: Json) -> Json:
    """A regression's answers, with their intervals."""
    answers = reply["answers"]
    columns = zip(answers["times"], answers["values"], answers["intervals"], strict=True)
    rows = [
        {"second": time + reply["window_seconds"], "value": value, "low": low, "high": high}
        for time, value, (low, high) in columns
    ]
    seconds = {"domain": [reply["start"], reply["stop"] + reply["hop_seconds"]], "nice": False}
    x, free = {"x": number("second", "Seconds", scale=seconds)}, {"zero": False}
    band = x | {"y": number("low", "Value", scale=free), "y2": {"field": "high"}}
    line = x | {"y": number("value", "Value", scale=free)}
    layers = [layer("area", band, color=BLUE, opacity=0.2), layer("line", line, color=BLUE)]
    return chart(rows, 220, layer=layers)


def _stretches(
    labels: Sequence[str | None], times: Sequence[float], length: float, hop: float
) -> list[Json]:
    """Each label lasts `length` from its time. Equal neighbours are joined, but not over a gap."""
    stretches: list[Json] = []
    for label, same in groupby(zip(labels, times, strict=True), lambda pair: pair[0]):
        last = None
        for _, time in same if label is not None else ():
            if last is None or time - last > 1.5 * hop:
                stretches.append({"label": label, "from": time})
            stretches[-1]["to"], last = time + length, time
    return stretches


def in_lanes(reply: Json, top: float) -> Iterator[Json]:
    """The rows of the `traces` from `start` to `stop`. Each fills a lane, from `top` down."""
    for place, trace in enumerate(reply["traces"]):
        known = [value for value in trace["low"] + trace["high"] if value is not None] or [0]
        middle, scale = (min(known) + max(known)) / 2, 0.9 / (max(known) - min(known) or 1)
        span = (reply["stop"] - reply["start"]) / len(trace["low"])
        for step, pair in enumerate(zip(trace["low"], trace["high"], strict=True)):
            low, high = (
                None if value is None else round(top + place + 0.5 - scale * (value - middle), 3)
                for value in pair
            )
            yield {
                "channel": place,
                "from": reply["start"] + (step + 0.5) * span,
                "low": low,
                "high": high,
            }
