"""Figures of a data set."""

from collections.abc import Mapping, Sequence

import numpy as np

from spdnas_dashboard.client import Json
from spdnas_dashboard.figures import grammar as g

MOST_NAMED_BARS = 20
_OTHERS = "all others"
_DIVERGING = ["#2166ac", "#f7f7f7", "#b2182b"]


def label_of(name: str | None) -> str:
    return "no label" if name is None else name


def bars(values: Mapping[str, float], what: str, measure: str, number_format: str) -> Json:
    """Too many bars to name are sorted instead, and a tooltip names each."""
    items = list(values.items())
    many = len(items) > MOST_NAMED_BARS
    if many:
        items.sort(key=lambda item: -item[1])
    rows = [{what: name, "value": value} for name, value in items]
    ticks = g.counting(0, int(max(values.values(), default=0))) if number_format == ",d" else {}
    ticks |= {"format": number_format, "tickCount": 5}
    length = g.number("value", measure, axis=ticks)
    hint = [*g.tooltip(what), g.number("value", measure, format=number_format)]
    if many:
        names = g.name(what, f"Each {what}, from high to low", axis={"labels": False})
        names["axis"]["ticks"] = False
        encoding = {"x": names, "y": length, "tooltip": hint}
    else:
        names = g.name(what, axis={**g.shortened(), "labelOverlap": False})
        encoding = {"y": names, "x": length, "tooltip": hint}
    height = 240 if many else max(130, 20 * len(rows) + 50)
    return g.chart(rows, height, **g.layer("bar", encoding, color=g.BLUE))


def histogram(rows: Sequence[Json]) -> Json:
    """Each row has `from`, `to` and `samples`."""
    ticks = g.counting(0, max(row["samples"] for row in rows))
    encoding = {
        "x": g.number(
            "from", "Target", scale={"zero": False}, axis={"tickCount": 6, "grid": False}
        ),
        "x2": {"field": "to"},
        "y": g.number("samples", "Samples", axis=ticks),
        "y2": {"datum": 0},
        "tooltip": g.tooltip(**{"from": g.NUMBER, "to": g.NUMBER, "samples": ",d"}),
    }
    return g.chart(rows, 240, **g.layer("rect", encoding, color=g.BLUE))


def _highlight(chosen: Sequence[str], everyone: set[str], field: str) -> Json:
    """A colour for each chosen name, and grey for the rest."""
    others = [_OTHERS] if everyone - set(chosen) else []
    colours = [*g.PALETTE[: len(chosen)], g.GREY]
    return g.colour(field, [*chosen, *others], colours, columns=_legend_columns(chosen))


def _legend_columns(names: Sequence[str]) -> int:
    longest = max(map(len, names), default=0)
    return 6 if longest <= 7 else 3 if longest <= 16 else 2


def _height_with_legend(names: Sequence[str]) -> int:
    return 380 + 22 * (len(names) // _legend_columns(names))


def spectra(overview: Json, chosen: Sequence[str]) -> Json:
    rows = [
        {
            "class": (label := label_of(summary["name"])),
            "shown": label if label in chosen else _OTHERS,
            "chosen": label in chosen,
            **{"rank": rank, "low": low, "median": median, "high": high},
        }
        for summary in overview["classes"]
        for rank, (low, median, high) in zip(overview["ranks"], summary["spectrum"], strict=True)
    ]
    axis = {"format": "~e", "tickCount": 6}
    median = {"y": g.number("median", "Eigenvalue", scale={"type": "log"}, axis=axis)}
    band = {"y": g.number("low", "Eigenvalue"), "y2": {"field": "high"}}
    encoding = {
        "x": g.number(
            "rank",
            "Rank, from the largest",
            scale={"domain": [1, overview["ranks"][-1]], "nice": False},
            axis=g.counting(1, overview["ranks"][-1]),
        ),
        "color": _highlight(chosen, {row["class"] for row in rows}, "shown"),
        "detail": {"field": "class"},
        "tooltip": g.tooltip("class"),
    }
    layers = [
        g.layer("line", median, "!datum.chosen", strokeWidth=0.6, opacity=0.3),
        g.layer("area", band, "datum.chosen", opacity=0.13),
        g.layer("line", median, "datum.chosen", strokeWidth=1.8),
    ]
    return g.chart(rows, _height_with_legend(chosen), encoding=encoding, layer=layers)


def tangent_plane(overview: Json, by: str, chosen: Sequence[str]) -> Json:
    """`by` is `label` or `group`."""
    rows = [
        {
            **point,
            "shown": name if (name := label_of(point[by])) in chosen else _OTHERS,
            "chosen": name in chosen,
        }
        for point in overview["points"]
    ]
    first, second = overview["explained_variance"]
    encoding = {
        "x": g.number("x", f"First axis, {first:.0%} of the variance", axis={"tickCount": 8}),
        "y": g.number("y", f"Second axis, {second:.0%}", axis={"tickCount": 6}),
        "color": _highlight(chosen, {label_of(row[by]) for row in rows}, "shown"),
        "tooltip": g.tooltip("index", "label", "group"),
    }
    layers = [
        g.layer("circle", where="!datum.chosen", size=20, opacity=0.3),
        g.layer("circle", where="datum.chosen", size=36, opacity=0.75),
    ]
    return g.chart(rows, _height_with_legend(chosen), encoding=encoding, layer=layers)


def class_means(overview: Json, chosen: Sequence[str], *, contrast: bool) -> Json:
    """With `contrast`, each mean less the mean of all classes' means."""
    means = {
        label_of(summary["name"]): np.array(summary["mean"]) for summary in overview["classes"]
    }
    centre = np.mean(list(means.values()), axis=0) if contrast else 0
    shown = {name: means[name] - centre for name in chosen}
    # A few large entries on the diagonal would leave the rest without colour.
    top = float(np.quantile(np.abs(list(shown.values())), 0.995)) or 1.0
    block, size = overview["block"], overview["ranks"][-1]
    rows = [
        {"class": name, "row": row * block, "column": column * block, "entry": float(entry)}
        for name, matrix in shown.items()
        for (row, column), entry in np.ndenumerate(matrix)
    ]
    ticks = list(range(0, size, block))
    axis = {"values": ticks[:: max(1, len(ticks) // 4)], "labelAngle": 0, "grid": False}
    scale = {"domain": [-top, 0, top], "range": _DIVERGING, "interpolate": "lab", "clamp": True}
    encoding = {
        "x": {"field": "column", "type": "ordinal", "title": None, "axis": axis},
        "y": {"field": "row", "type": "ordinal", "title": None, "axis": axis},
        "color": g.number("entry", scale=scale, legend={"format": ".2~g", "gradientLength": 190}),
        "tooltip": g.tooltip("class", "row", "column", entry=g.NUMBER),
    }
    header = {"labelFontSize": 13, "labelLimit": 240}
    return g.chart(
        rows,
        facet=g.name("class", header=header, sort=list(chosen)),
        columns=4,
        spec={"width": 240, "height": 240, **g.layer("rect", encoding, aria=False)},
    )
