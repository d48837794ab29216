"""Tables as CSV, figures as SVG, and requests as shell commands."""

import csv
import io
import json
import re
import shlex
from collections.abc import Sequence
from typing import Any

from spdnas_dashboard.client import Json

_FORMULA_START = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")
_PAPER_WIDTH = 560
_PAPER_STYLE = {
    "font": "Helvetica, Arial, sans-serif",
    "axis": {"labelFontSize": 11, "titleFontSize": 12, "gridColor": "#ebebeb"},
    "legend": {"labelFontSize": 11, "titleFontSize": 12},
    "view": {"stroke": None},
}


def as_csv(rows: Sequence[Json]) -> bytes:
    """A pair, such as an interval, takes two columns. The mark makes Excel read UTF-8."""
    flat = [dict(cell for item in row.items() for cell in _spread(*item)) for row in rows]
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(map(_inert, flat[0]))
    writer.writerows(map(_inert, row.values()) for row in flat)
    return text.getvalue().encode("utf-8-sig")


def _spread(column: str, value: Any) -> list[tuple[str, Any]]:
    if isinstance(value, tuple):
        return [(f"{column}, low", value[0]), (f"{column}, high", value[1])]
    return [(column, value)]


def _inert(value: Any) -> Any:
    """A spreadsheet would run `=1+1`, quoted or not. The class `-1` is harmless and stays."""
    if isinstance(value, str) and _FORMULA_START.match(value) and not _NUMBER.fullmatch(value):
        return f"'{value}"
    return value


def as_svg(chart: Json) -> str:
    """Dark on white, whatever the page's theme."""
    import vl_convert  # It holds a JavaScript engine, which most visits never need.

    size = {} if "facet" in chart else {"width": _PAPER_WIDTH}
    on_paper = {**size, **chart, "config": _PAPER_STYLE, "background": "white"}
    svg = vl_convert.vegalite_to_svg(on_paper, allowed_base_urls=[])
    return svg.replace('fill="currentColor"', 'fill="#222"')


def as_curl(url: str, body: Json, *, with_token: bool) -> str:
    words = [f"curl {shlex.quote(url)}", "-H 'Content-Type: application/json'"]
    if with_token:
        words.append('-H "Authorization: Bearer $SPDNAS_TOKEN"')
    words.append(f"-d {shlex.quote(json.dumps(body, ensure_ascii=False))}")
    return " \\\n  ".join(words)
