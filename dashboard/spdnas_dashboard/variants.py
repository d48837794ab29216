"""Runs grouped into variants, within which only the seed differs."""

import json
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import getitem
from typing import Any

from spdnas_dashboard.client import Json
from spdnas_dashboard.settings import flattened, spelled
from spdnas_dashboard.wording import short_id

_LONGEST_LABEL = 24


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
    label: str
    """For figures: the name, and what sets the variant apart, if that is short."""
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
    differing = _differences([traits for traits, _ in groups.values()])
    variants = []
    for place, (traits, by_seed) in enumerate(groups.values()):
        name, own = _letters(place), [spelled(traits[key]) for key in differing if key in traits]
        label = f"{name}: {', '.join(own)}"
        label = label if own and len(label) <= _LONGEST_LABEL else name
        variants.append(Variant(name, label, traits, tuple(by_seed[s] for s in sorted(by_seed))))
    return variants


def _traits(run: Run) -> Json:
    job = run.job
    # Two deleted data sets may have had one name, and nothing else is known of them.
    source = job["dataset_id"][:8] if job["dataset_id"] else f"deleted; run {short_id(job)}"
    traits = {
        "kind": job["kind"],
        "data": f"{job['dataset_name']} ({source})",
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
    return _differences([variant.traits for variant in variants])


def _differences(traits: Sequence[Json]) -> dict[str, list[Any]]:
    table = {key: [own.get(key) for own in traits] for each in traits for key in each}
    return {key: row for key, row in table.items() if any(value != row[0] for value in row)}
