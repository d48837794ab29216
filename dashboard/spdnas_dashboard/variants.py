"""Runs grouped into variants, within which only the seed differs."""

import json
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import getitem
from typing import Any

from spdnas_dashboard.client import Json
from spdnas_dashboard.settings import flattened


@dataclass(frozen=True)
class Run:
    job: Json
    result: Json

    @property
    def seed(self) -> int:
        return int(self.result["settings"]["seed"])

    @property
    def searched_cells(self) -> bool:
        return any(record["edges"] for record in self.result["alphas"])


@dataclass(frozen=True)
class Variant:
    name: str
    traits: Json
    """The kind, the data, and the settings that were given."""
    runs: tuple[Run, ...]
    """One for each seed. A seed that ran twice would understate the spread."""

    def mean_and_spread(self, *path: str) -> tuple[float, float | None]:
        """Of one figure in the results. The spread is the sample standard deviation."""
        values: list[Any] = [reduce(getitem, path, run.result) for run in self.runs]
        return statistics.fmean(values), statistics.stdev(values) if len(values) > 1 else None


def variants_of(runs: Sequence[Run]) -> list[Variant]:
    groups: dict[str, tuple[Json, dict[int, Run]]] = {}
    for run in runs:
        traits = _traits(run)
        _, by_seed = groups.setdefault(json.dumps(traits, sort_keys=True), (traits, {}))
        by_seed.setdefault(run.seed, run)
    return [
        Variant(_letters(place), traits, tuple(by_seed[seed] for seed in sorted(by_seed)))
        for place, (traits, by_seed) in enumerate(groups.values())
    ]


def _traits(run: Run) -> Json:
    job = run.job
    traits = {
        "kind": job["kind"],
        "data": f"{job['dataset_name']} ({(job['dataset_id'] or 'deleted')[:8]})",
        **flattened(job["settings"]),
        "preset": run.result["settings"]["preset"],
    }
    traits.pop("seed", None)
    if job["kind"] == "train":  # A search's cells are its outcome, not its input.
        traits |= _traits_of(run.result["architecture"])
    return traits


def _traits_of(architecture: Json) -> Json:
    cells = {f"{kind} cell": _describe(nodes) for kind, nodes in architecture["cells"].items()}
    return cells | flattened(architecture["network"], "network.")


def _describe(nodes: list[list[Json]]) -> str:
    edges = ([f"{edge['operation']}({edge['source']})" for edge in node] for node in nodes)
    return "; ".join(map(" + ".join, edges))


def _letters(place: int) -> str:
    """A to Z, then AA."""
    return (_letters(place // 26 - 1) if place >= 26 else "") + chr(ord("A") + place % 26)


def differences(variants: Sequence[Variant]) -> dict[str, list[Any]]:
    """Each variant's value of the traits on which they disagree. None was left to the preset."""
    keys = dict.fromkeys(key for variant in variants for key in variant.traits)
    table = {key: [variant.traits.get(key) for variant in variants] for key in keys}
    return {key: row for key, row in table.items() if any(value != row[0] for value in row)}
