"""Figures of test scores."""

import math
from collections.abc import Mapping, Sequence
from statistics import fmean, stdev

import numpy as np

from spdnas_dashboard.client import Json
from spdnas_dashboard.figures import grammar as g
from spdnas_dashboard.variants import Variant
from spdnas_dashboard.wording import scale_of, score_of, score_title

MOST_NAMED_CLASSES, _MOST_POINTS = 15, 3000
_SHAPES = {"views": "cross", "baseline": "square", "network": "circle", "ensemble": "diamond"}


def pareto_front(models: Sequence[Json]) -> list[Json]:
    """The models that no other beats in accuracy or size without losing in the other."""
    places = [(model["parameters"], -model["accuracy"]) for model in models]
    return [
        model
        for model, place in zip(models, places, strict=True)
        if not any(
            other != place and other[0] <= place[0] and other[1] <= place[1] for other in places
        )
    ]


def accuracy_against_size(leaderboard: Sequence[Json]) -> Json:
    """Without the guess at chance, which has no size and would squeeze the rest into a corner."""
    title = score_title(leaderboard)
    leaderboard = [
        model | {"accuracy": score_of(model), "accuracy_interval": score_of(model, "_interval")}
        for model in leaderboard
        if model["parameters"]
    ]
    front = pareto_front(leaderboard)
    rows = [
        {
            "model": model["name"],
            "role": model["role"],
            "parameters": model["parameters"],
            "accuracy": model["accuracy"],
            "low": model["accuracy_interval"][0],
            "high": model["accuracy_interval"][1],
            "on_front": model in front,
        }
        for model in leaderboard
    ]
    # The front goes on to the largest model, so that it shows even if one model beats all others.
    largest = max(model["parameters"] for model in leaderboard)
    best = max(model["accuracy"] for model in leaderboard)
    rows.append({"parameters": largest, "accuracy": best, "on_front": True})
    names = [model["name"] for model in leaderboard]
    colour = g.colour("model", names, columns=3, **g.shortened(28))
    shapes = {"domain": names, "range": [_SHAPES[model["role"]] for model in leaderboard]}
    spelling = scale_of(title).ticks
    ticks = {"format": spelling, "tickCount": 6}
    accuracy = g.number("accuracy", title, axis=ticks, scale={"zero": False, "padding": 8})
    points = {
        "y": accuracy,
        "color": colour,
        "shape": g.name("model", scale=shapes),
        "tooltip": [
            *g.tooltip("model", "role", parameters=",d"),
            g.number("accuracy", title, format=spelling),
        ],
    }
    interval = {"y": g.number("low", title, axis=ticks), "y2": {"field": "high"}, "color": colour}
    steps = {"interpolate": "step-after", "strokeDash": [5, 4], "color": g.GREY}
    layers = [
        g.layer("line", {"y": accuracy}, "datum.on_front", **steps),
        g.layer("rule", interval, "datum.role", opacity=0.55, strokeWidth=1.5),
        g.layer("point", points, "datum.role", filled=True, size=130, opacity=1),
    ]
    scale = {"type": "log", "padding": 24, "nice": False}
    axis = {"format": ".3~s", "tickCount": 5}
    size = g.number("parameters", "Parameters", scale=scale, axis=axis)
    return g.chart(rows, 420, encoding={"x": size}, layer=layers)


def most_confused(confusion: Sequence[Sequence[int]]) -> list[int]:
    """The places of the classes in the most frequent mix-ups, as many as can be named."""
    mistakes = np.array(confusion)
    np.fill_diagonal(mistakes, 0)
    pairs = np.argwhere(mistakes)[np.argsort(-mistakes[mistakes > 0], kind="stable")]
    return sorted(list(dict.fromkeys(pairs.ravel().tolist()))[:MOST_NAMED_CLASSES])


def confusion_matrix(
    classes: Sequence[str], confusion: Sequence[Sequence[int]], places: Sequence[int], units: str
) -> Json:
    """The classes at `places`, shaded by the share of the true class's `units`, such as people."""
    named = len(places) <= MOST_NAMED_CLASSES
    rows = [
        {
            "true class": classes[true],
            "predicted": classes[predicted],
            "count": confusion[true][predicted],
            "share": confusion[true][predicted] / max(1, sum(confusion[true])),
        }
        for true in places
        for predicted in places
        if named or confusion[true][predicted]
    ]
    names = [classes[place] for place in places]
    scale = {"domain": names, "paddingInner": 0.06 if named else 0}
    labelled = names[:: math.ceil(len(names) / MOST_NAMED_CLASSES)]
    down = {"values": labelled, "labelOverlap": False, "labelFontSize": 11, **g.shortened(22)}
    flat = len(labelled) * (max(map(len, labelled)) + 1) <= 55
    across = {**down, "labelAngle": 0 if flat else -45, **g.shortened(20)}
    encoding = {
        "x": g.name("predicted", "Predicted class", scale=scale, axis=across),
        "y": g.name("true class", "True class", scale=scale, axis=down),
        "tooltip": [
            *g.tooltip("true class", "predicted", share=".1%"),
            g.number("count", units, format=",d"),
        ],
    }
    shade = g.shaded("share", 1)
    if not named:  # A lone mistake in a tile of a few pixels must still show.
        shade["scale"]["range"] = [0.3, 1]
    layers = [g.layer("rect", {"fillOpacity": shade}, color=g.BLUE)]
    if named:
        counts = {"text": g.number("count", format="d"), "color": g.readable_on("share", 1)}
        where = "" if len(places) <= 6 else "datum.count > 0"
        layers.append(g.layer("text", counts, where, fontSize=13 if len(places) <= 8 else 11))
    return g.chart(rows, 420 if flat else 500, encoding=encoding, layer=layers)


def against_truth(predictions: Json, *, residuals: bool) -> Json:
    """A regression's test samples, with the line on which they would lie without error."""
    pairs = list(zip(predictions["truth"], predictions["predicted"], strict=True))
    rows = [
        {"true": true, "predicted": predicted, "residual": predicted - true}
        for true, predicted in g.thinned(pairs, _MOST_POINTS)
    ]
    along, across = ("predicted", "residual") if residuals else ("true", "predicted")
    axes = {
        "x": g.number(along, along.capitalize(), scale={"zero": False}),
        "y": g.number(across, across.capitalize(), scale={"zero": False}),
    }
    ideal = {"x": axes["x"], "y": {"datum": 0} if residuals else axes["y"] | {"field": "true"}}
    hint = {"tooltip": g.tooltip(true=".4~g", predicted=".4~g")}
    layers = [
        g.layer("line", ideal, color=g.GREY),
        g.layer("circle", axes | hint, color=g.BLUE, opacity=0.5),
    ]
    return g.chart(rows, 420, layer=layers)


def accuracy_by_variant(variants: Sequence[Variant]) -> Json:
    scores = {
        variant.name: [
            (f"seed {runs[0].seed}", fmean(score_of(run.result["test"]) for run in runs))
            for runs in variant.by_seed
        ]
        for variant in variants
    }
    return strips(
        scores, score_title(run.result["test"] for variant in variants for run in variant.runs)
    )


def accuracy_by_method(study: Json) -> Json:
    scores: dict[str, list[tuple[str, float]]] = {row["method"]: [] for row in study["rows"]}
    for run in study["runs"]:
        if score_of(run) is not None:
            fold = "" if run["fold"] is None else f", fold {run['fold']}"
            scores[run["method"]].append((f"seed {run['seed']}{fold}", score_of(run)))
    return strips(scores, score_title(study["runs"]))


def strips(scores: Mapping[str, Sequence[tuple[str, float]]], title: str) -> Json:
    """A dot for each run, a tick at the mean, and a band of one standard deviation around it."""
    rows: list[Json] = []
    spelling = scale_of(title).ticks
    for name, runs in scores.items():
        values = [score for _, score in runs]
        mean, spread = fmean(values or [0]), stdev(values) if len(values) > 1 else 0
        band = {"name": name, "mean": mean, "low": mean - spread, "high": mean + spread}
        rows += [
            {"run": run, "score": score, "first": place == 0, **band}
            for place, (run, score) in enumerate(runs)
        ]

    def along(field: str) -> Json:
        axis = {"format": spelling, "tickCount": 6}
        return {"x": g.number(field, title, axis=axis, scale={"zero": False, "padding": 16})}

    encoding = {
        "y": g.name("name", scale={"domain": list(scores)}, axis=g.shortened(36)),
        "color": {**g.colour("name", scores), "legend": None},
    }
    hint = {"tooltip": g.tooltip("name", "run", score=spelling, mean=spelling)}
    extent = {**along("low"), "x2": {"field": "high"}}
    layers = [
        g.layer("rule", extent, "datum.first", strokeWidth=16, opacity=0.2),
        g.layer("tick", along("mean"), "datum.first", thickness=3, size=26, opacity=1),
        g.layer("circle", along("score") | hint, size=80, opacity=0.8),
    ]
    return g.chart(rows, 42 * len(scores) + 70, encoding=encoding, layer=layers)
