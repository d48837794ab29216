"""The colours, and the pieces of Vega-Lite that the figures share."""

import itertools
import math
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

from spdnas_dashboard.client import Json

_Item = TypeVar("_Item")

BLUE, ORANGE, GREY = "#2b7bbf", "#f08c00", "#8a94a0"
PALETTE = (
    *(BLUE, ORANGE, "#3aa655", "#e0524d", "#9b6bd3"),
    *("#22b3b8", "#e377c2", "#b5a31c", "#a0705a", "#7f9cf5"),
)
INK = "currentColor"
"""The page's text colour, in either theme."""
NUMBER = ".3~g"
_PADDING = {"left": 6, "top": 6, "right": 6, "bottom": 4}
_SPACING = {
    "axis": {"labelPadding": 6, "titlePadding": 8},
    "axisX": {"labelPadding": 6, "titlePadding": 8},
    "axisY": {"labelFlush": False},
    "axisBand": {"labelFlush": False},
    "legend": {"padding": 0, "offset": 12, "rowPadding": 4, "symbolSize": 90, "labelFontSize": 13},
}


def chart(rows: Iterable[Json], height: int | None = None, **spec: Any) -> Json:
    """Named data lets the browser update a figure in place."""
    size = {} if height is None else {"height": height}
    data = {"datasets": {"rows": list(rows)}, "data": {"name": "rows"}}
    return {**data, "padding": _PADDING, "config": _SPACING, **size, **spec}


def shortened(most: int = 24) -> Json:
    """For labels that are users' names, which often differ only at their end."""
    return {"labelExpr": f"truncate(datum.label, {most}, 'center')", "labelLimit": 11 * most}


def layer(mark: str, encoding: Json | None = None, where: str = "", **style: Any) -> Json:
    """`where` is a Vega expression that picks the layer's rows."""
    picked = {"transform": [{"filter": where}]} if where else {}
    return {"mark": {"type": mark, **style}, "encoding": encoding or {}, **picked}


def number(field: str, title: str | None = None, **more: Any) -> Json:
    return {"field": field, "type": "quantitative", "title": title, **more}


def share(field: str, title: str | None = None, **more: Any) -> Json:
    return number(field, title, axis={"format": ".1~%", "tickCount": 6}, **more)


def name(field: str, title: str | None = None, **more: Any) -> Json:
    """Names in the order in which the rows have them."""
    return {"field": field, "type": "nominal", "title": title, "sort": None, **more}


def counting(first: int, last: int) -> Json:
    """An axis of whole numbers. Vega's own ticks would fall between them, and print some twice."""
    steps = (factor * 10**power for power in itertools.count() for factor in (1, 2, 5))
    step = next(step for step in steps if last - first <= 6 * step)
    values = list(range(math.ceil(first / step) * step, last + 1, step))
    return {"format": ".0f", "values": values, "tickCount": len(values) + 1}


def epochs(first: int, rows: Sequence[Json]) -> Json:
    axis = counting(first, max((row["epoch"] for row in rows), default=first))
    return number("epoch", "Epoch", axis=axis, scale={"domainMin": first, "nice": False})


def colour(
    field: str, names: Iterable[str], colours: Sequence[str] = PALETTE, **legend: Any
) -> Json:
    style = {"orient": "bottom", "symbolOpacity": 1, "title": None, **shortened()}
    scale = {"domain": list(dict.fromkeys(names)), "range": list(colours)}
    return name(field, scale=scale, legend=style | legend)


def tooltip(*names: str, **formats: str) -> list[Json]:
    numbers = [number(field, field.replace("_", " "), format=f) for field, f in formats.items()]
    return [*({"field": field, "type": "nominal"} for field in names), *numbers]


def shaded(field: str, top: float, legend: Json | None = None) -> Json:
    """One blue at varying opacity, which suits a light page and a dark one."""
    return number(field, scale={"domain": [0, top], "range": [0.07, 1]}, legend=legend)


def readable_on(field: str, top: float) -> Json:
    """The colour of text on a tile that is `shaded`."""
    return {"condition": {"test": f"datum.{field} > {0.7 * top}", "value": "white"}, "value": INK}


def thinned(items: Sequence[_Item], most: int) -> Sequence[_Item]:
    """Evenly spaced items, with the last."""
    step = max(1, math.ceil(len(items) / most))
    return [*items[:-1:step], *items[-1:]]
