"""Figures of how a run went: epoch by epoch, and trial by trial."""

from collections.abc import Mapping, Sequence
from itertools import accumulate

from spdnas_dashboard.client import Json
from spdnas_dashboard.figures import grammar as g

_MOST_EPOCHS = 400
_PARTS = {"train": "training part", "val": "validation part"}
_ORIGINS = ("baseline", "simple", "supernet", "variation", "random")
_TRIAL_HINT = g.tooltip(
    "number", "description", "folds", val_loss=".4f", val_accuracy=".1%", parameters=",d"
)


def curves(records: Sequence[Json], measure: str) -> Json:
    """`loss` or `accuracy` over the epochs of one phase."""
    lines = {
        label: [(record["epoch"], record[f"{part}_{measure}"]) for record in records]
        for part, label in _PARTS.items()
    }
    return _lines([(label, label, points) for label, points in lines.items()], measure)


def compared_curves(histories: Mapping[tuple[str, str], Sequence[Json]], field: str) -> Json:
    """One field of one phase's records, by variant and run. A variant without any is listed too,
    so that the others have the colours that they have elsewhere."""
    lines = [
        (variant, f"{variant}, {run}", [(r["epoch"], r[field]) for r in records])
        for (variant, run), records in histories.items()
    ]
    return _lines(lines, field.partition("_")[2])


def _lines(lines: list[tuple[str, str, list[tuple[int, float | None]]]], measure: str) -> Json:
    """Each line has the name of its colour, its own name, and its points."""
    rows = [
        {"colour": colour, "line": line, "epoch": epoch, measure: value}
        for colour, line, points in lines
        for epoch, value in g.thinned(points, _MOST_EPOCHS)
        if value is not None
    ]
    value = g.share if measure == "accuracy" else g.number
    drawn = list(dict.fromkeys(row["colour"] for row in rows))
    encoding = {
        "x": g.epochs(1, rows),
        "y": value(measure, measure.capitalize(), scale={"zero": False}),
        "color": g.colour("colour", (line[0] for line in lines), columns=2, values=drawn),
        "detail": {"field": "line"},
        "tooltip": g.tooltip("line", "epoch", **{measure: ".4f"}),
    }
    few = all(len(points) <= 30 for _, _, points in lines)
    return g.chart(rows, 300, **g.layer("line", encoding, point=few, strokeWidth=1.8))


def _trial_rows(trials: Sequence[Json]) -> list[Json]:
    return [{key: trial[key] for key in trial if key != "architecture"} for trial in trials]


def _by_origin(trials: Sequence[Json]) -> Json:
    seen = {trial["origin"] for trial in trials}
    origins = [*_ORIGINS, *sorted(seen - set(_ORIGINS))]
    colours = dict(zip(origins, g.PALETTE, strict=False))
    shown = [origin for origin in origins if origin in seen]
    return g.colour("origin", shown, [colours[origin] for origin in shown])


def _loss(field: str = "val_loss") -> Json:
    """Close losses have long labels, which would push the title out of the figure."""
    axis, scale = {"minExtent": 56}, {"zero": False, "padding": 8}
    return g.number(field, "Validation loss", axis=axis, scale=scale)


def race_over_time(trials: Sequence[Json]) -> Json:
    """The first rung, which every trial runs, with the best score so far."""
    rows = sorted(_trial_rows([t for t in trials if t["rung"] == 0]), key=lambda t: t["at_seconds"])
    for row, best in zip(rows, accumulate((row["val_loss"] for row in rows), min), strict=True):
        row["best"] = best
    best_so_far = {"y": _loss("best")}
    scores = {"y": _loss(), "color": _by_origin(trials), "tooltip": _TRIAL_HINT}
    layers = [
        g.layer("line", best_so_far, interpolate="step-after", color=g.GREY),
        g.layer("circle", scores, size=70, opacity=0.9),
    ]
    clock = g.number("at_seconds", "Seconds into the run", axis={"tickCount": 8})
    clock["scale"] = {"zero": False, "padding": 8}
    return g.chart(rows, 320, encoding={"x": clock}, layer=layers)


def race_by_rung(trials: Sequence[Json]) -> Json:
    """A line for each trial, which ends where the trial dropped out."""
    encoding = {
        "x": {"field": "rung", "type": "ordinal", "title": "Rung", "axis": {"labelAngle": 0}},
        "y": _loss(),
        "color": _by_origin(trials),
        "detail": {"field": "number"},
        "tooltip": _TRIAL_HINT,
    }
    layers = [g.layer("line", strokeWidth=1.2, opacity=0.6), g.layer("circle", size=55)]
    return g.chart(_trial_rows(trials), 320, encoding=encoding, layer=layers)
