"""The ready-made studies, most of them after the tables of Sukthanker et al. (IJCAI 2021)."""

import math
from collections.abc import Callable
from typing import NamedTuple

from spdcore.errors import SettingsError
from spdcore.spec._architecture import Architecture
from spdcore.spec._data_report import DataReport
from spdcore.spec._network import NetworkSettings
from spdcore.spec._study import Method, Overrides, StudyName

_LEAST_CSP_RATE = 16
_FEWEST_STEPS = 8
# About the largest model that a search returns by itself.
_MOST_PARAMETERS = 2_500_000


class Given(NamedTuple):
    """What a ready-made study adapts to."""

    data: DataReport
    architecture: Architecture | str | None
    has_classes: bool
    window: float | None
    """The setting `data.epochs.window`."""


_EUCLIDEAN: Overrides = {"family": "euclidean", "channels": [8, 16]}
_DARTS_OPTIMISER: Overrides = {"momentum": 0.9, "weight_decay": 3e-4, "schedule": "cosine"}
_FAIR: Overrides = {"relaxation": "fair_sigmoid", "alpha_learning_rate": 5e-3}


def _darts(name: str, search: Overrides) -> Method:
    search = _DARTS_OPTIMISER | search
    return Method(
        name=name, settings={"network": _EUCLIDEAN, "search": search, "train": _DARTS_OPTIMISER}
    )


def _methods(given: Given) -> list[Method]:
    return [
        Method(name="SPDNetNAS"),
        Method(name="SPDNet", architecture="spdnet"),
        Method(name="SPDNetBN", architecture="spdnetbn"),
        *[Method(name="ManifoldNet", architecture="manifoldnet")] * (given.data.channels > 1),
        Method(name="random cell", settings={"search": {"epochs": 0}}),
        _darts("DARTS", {"relaxation": "softmax"}),
        _darts("FairDARTS", _FAIR),
        Method(name="auto", settings={"preset": "auto", "baselines": "classical"}),
    ]


def _matched_size(given: Given) -> list[Method]:
    """ManifoldNet has a few weights for each channel, and no width that would get it there."""
    return [
        method.model_copy(update={"settings": method.settings | {"match_size": True}})
        for method in _methods(given)
        if method.name != "ManifoldNet"
    ]


def _varied(section: str, key: str, values: dict[str, str | int]) -> list[Method]:
    return [Method(name=name, settings={section: {key: value}}) for name, value in values.items()]


def _shrunk(given: Given, *sizes: int) -> list[int]:
    """The paper's sizes, which start from 93, in proportion."""
    return [max(2, round(size * given.data.matrix_size / 93)) for size in sizes]


def _reductions(given: Given) -> list[Method]:
    one, first, second, last = _shrunk(given, 30, 70, 50, 24)
    stepwise: Overrides = {"stem_sizes": [first, second], "reduced_size": last}
    return [
        Method(name=f"cell to {one}", settings={"network": {"reduced_size": one}}),
        Method(
            name=f"blocks to {first} and {second}, cell to {last}", settings={"network": stepwise}
        ),
    ]


def _stacking(given: Given) -> list[Method]:
    pair, sizes = ["reduction", "normal"], _shrunk(given, 46, 22)
    return [
        Method(
            name=", ".join(cells),
            architecture=given.architecture or "hdm05",
            settings={
                "network": {
                    "cells": [*cells],
                    "channels": [*NetworkSettings(cells=cells).cell_widths],
                    "stem_sizes": [],
                    "reduced_size": [*sizes[: cells.count("reduction")]],
                }
            },
        )
        for cells in (pair, ["normal", *pair], pair * 2)
    ]


def _data_share(given: Given) -> list[Method]:
    networks = {
        "SPDNetNAS": given.architecture or "radar",
        "SPDNet": "spdnet",
        "SPDNetBN": "spdnetbn",
    }
    return [
        Method(
            name=f"{name}, {percent}% of the data",
            architecture=architecture,
            settings={"data": {"split": {"train_share": percent / 100}}},
        )
        for name, architecture in networks.items()
        for percent in (100, 80, 33, 10)
    ]


def _transfer(given: Given) -> list[Method]:
    brought = Method(name="given architecture", architecture=given.architecture)
    return [
        Method(name="searched on this data"),
        *[brought] * (given.architecture is not None),
        Method(name="RADAR cell", architecture="radar"),
        Method(name="HDM05 cell", architecture="hdm05"),
        Method(name="SPDNet", architecture="spdnet"),
        Method(name="SPDNetBN", architecture="spdnetbn"),
    ]


def _rivals(given: Given) -> list[Method]:
    """The networks get `auto`'s optimiser, which needs far fewer epochs than the paper's."""
    linear = "tangent space + logistic" if given.has_classes else "tangent space + ridge"
    alone: Overrides = {"preset": "auto", "baselines": "none"}
    has_rhythms = (given.data.sampling_rate or 0) > _LEAST_CSP_RATE
    of_signals = [
        Method(name="xDAWN + tangent space", rival="xdawn"),
        *[Method(name="filter-bank CSP", rival="filter_bank_csp")] * has_rhythms,
        Method(name="template correlation", rival="templates"),
    ]
    return [
        Method(name="spdnas", settings={"preset": "auto"}),
        Method(name=linear, rival="tangent_space"),
        *[Method(name="minimum distance to mean", rival="minimum_distance")] * given.has_classes,
        *of_signals * (given.has_classes and given.data.kind == "signals"),
        Method(name="SPDNet", architecture="spdnet", settings=alone),
        Method(name="SPDNetBN", architecture="spdnetbn", settings=alone),
    ]


def _searches(rows: dict[str, Overrides]) -> list[Method]:
    return [Method(name=name, settings={"preset": "auto"} | row) for name, row in rows.items()]


def _limited(key: str, limits: dict[str, int | None]) -> list[Method]:
    return _searches({name: {key: limit} for name, limit in limits.items()})


def _channels(given: Given) -> list[Method]:
    """All, and then at most five powers of two, down to the fewest that the data allows."""
    total, fewest = given.data.rows or 0, 1 if given.data.kind == "signals" else 2
    counts = [2**power for power in range(6, -1, -1) if fewest <= 2**power < total][:5]
    if not counts:
        raise SettingsError(f"the study channels needs data with more than {fewest} of them")
    named = {f"{count} channel{'s' * (count > 1)}": count for count in counts}
    return _limited("max_channels", {f"all {total} channels": None, **named})


def _window(given: Given) -> list[Method]:
    """The whole, and its half, quarter and eighth: sliding windows, or else each sample's start."""
    span, rate = given.data.span, given.data.sampling_rate
    if not span or not rate:
        raise SettingsError("the study window needs signals and their data.signal.sampling_rate")
    start, steps = span[0], round((span[1] - span[0]) * rate) + 1
    if steps < 2 * _FEWEST_STEPS:
        raise SettingsError(f"the study window needs {2 * _FEWEST_STEPS} time steps or more")
    rows: dict[str, Overrides] = {f"{steps / rate:.3g} s": {}}
    for count in (steps // parts for parts in (2, 4, 8) if steps // parts >= _FEWEST_STEPS):
        cut: Overrides = {"start": start, "stop": start + (count - 1) / rate}
        cut = {"window": count / rate} if given.window else cut
        rows[f"{count / rate:.3g} s"] = {"data": {"epochs": cut}}
    return _searches(rows)


def _model_size(given: Given) -> list[Method]:
    """Even steps in the logarithm, from a kernel machine's size down to a linear model's."""
    data = given.data
    width = data.channels * (data.matrix_size + 1) * (data.matrix_size + 2) // 2
    least = width * max(1, len(data.classes))
    ratio = max(8, min(_MOST_PARAMETERS, data.samples * width) / least)
    sizes = (least * ratio ** (step / 4) for step in (3, 2, 1, 0))
    units = ((size, 10 ** int(math.log10(size))) for size in sizes)
    limits = [math.ceil(size / unit) * unit for size, unit in units]
    named = {f"up to {limit:,} parameters": limit for limit in limits}
    return _limited("max_parameters", {"no limit": None, **named})


READY_MADE: dict[StudyName, Callable[[Given], list[Method]]] = {
    "methods": _methods,
    "matched_size": _matched_size,
    "relaxations": lambda _: _varied(
        "search", "relaxation", {name: name for name in ("sparsemax", "softmax", "sigmoid")}
    ),
    "reductions": _reductions,
    "nodes": lambda _: _varied("network", "nodes", {"2 inner nodes": 2, "3 inner nodes": 3}),
    "stacking": _stacking,
    "means": lambda _: _varied(
        "network", "mean", {"Karcher flow": "karcher", "recursive mean": "recursive"}
    ),
    "data_share": _data_share,
    "transfer": _transfer,
    "rivals": _rivals,
    "channels": _channels,
    "window": _window,
    "model_size": _model_size,
}
