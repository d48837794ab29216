"""The views of a run, in plain words."""

from collections.abc import Sequence

from spdnas_dashboard import wording
from spdnas_dashboard.client import Json
from spdnas_dashboard.parts.panels import show_table

_LEAST_SHOWN = 0.005


def show_view_weights(title: str, name: str, views: Sequence[Json], note: str) -> None:
    rows = [
        {"View": view["name"], "Weight": view["weight"]}
        for view in sorted(views, key=lambda view: -view["weight"])
        if view["weight"] >= _LEAST_SHOWN
    ]
    show_table(title, name, rows, {"Weight": wording.percent}, note=note)
