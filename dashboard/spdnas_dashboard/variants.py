"""Runs grouped into variants, within which only the seed differs."""

import json
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import getitem
from typing import Any

from spdnas_dashboard.client import Json
from spdnas_dashboard.origins import SEARCHED, is_left_open
from spdnas_dashboard.settings import flattened, spelled
from spdnas_dashboard.wording import kind_of, short_id

_LONGEST_TRAIT = 24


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
    """That of its runs, or else what sets it apart. No two variants have the same."""
    traits: Json
    """The kind, the data, and the value used for each setting that any of the runs was given."""
    runs: tuple[Run, ...]
    """One for each seed. A seed that ran twice would understate the spread."""

    def mean_and_spread(self, *path: str) -> tuple[float, float | None]:
        """Of one figure in the results. The spread is the sample standard deviation."""
        values: list[Any] = [reduce(getitem, path, run.result) for run in self.runs]
        return statistics.fmean(values), statistics.stdev(values) if len(values) > 1 else None


def variants_of(runs: Sequence[Run]) -> list[Variant]:
    groups: dict[str, tuple[Json, dict[int, Run]]] = {}
    given = {key: None for run in runs for key in flattened(run.job["settings"]) if key != "seed"}
    for run in runs:
        traits = _traits(run, given)
        _, by_seed = groups.setdefault(json.dumps(traits, sort_keys=True), (traits, {}))
        by_seed.setdefault(run.seed, run)
    differing = _differences([traits for traits, _ in groups.values()])
    pooled = [(traits, tuple(own[seed] for seed in sorted(own))) for traits, own in groups.values()]
    titles = [" / ".join(sorted({run.job["name"] for run in own} - {""})) for _, own in pooled]
    variants: list[Variant] = []
    for title, (traits, own) in zip(titles, pooled, strict=True):
        apart = "" if title and titles.count(title) == 1 else _apart(traits, differing)
        name = ": ".join(filter(None, [title, apart])) or kind_of(own[0].job)
        if name in ("Setting", *(earlier.name for earlier in variants)):
            name += f" ({short_id(own[0].job)})"
        variants.append(Variant(name, traits, own))
    return variants


def _apart(traits: Json, differing: Iterable[str]) -> str:
    """Such as `epochs 3, softmax`. A word speaks for itself."""
    values = {key: traits[key] for key in differing if key in traits}
    texts = (
        value
        if isinstance(value, str) and value != SEARCHED
        else f"{key.rpartition('.')[2]} {spelled(value)}"
        for key, value in values.items()
    )
    return ", ".join(text[:_LONGEST_TRAIT] for text in texts)


def _traits(run: Run, given: Iterable[str]) -> Json:
    job, used = run.job, flattened(run.result["settings"])
    # Without that id, two deleted data sets may have had one name, and nothing tells them apart.
    source = job["data_id"][:8] if job["data_id"] else f"deleted; run {short_id(job)}"
    traits = {
        "kind": job["kind"],
        "data": f"{job['dataset_name']} ({source})",
        "preset": job["preset"],
        **{key: SEARCHED if is_left_open(key, job) else used.get(key) for key in given},
    }
    if job["kind"] == "train":  # A search's cells are its outcome, not its input.
        traits |= _traits_of(run.result["architecture"])
    return traits


def _traits_of(architecture: Json) -> Json:
    cells = {f"{kind} cell": _describe(nodes) for kind, nodes in architecture["cells"].items()}
    return cells | flattened(architecture["network"], "network.")


def _describe(nodes: list[list[Json]]) -> str:
    edges = ([f"{edge['operation']}({edge['source']})" for edge in node] for node in nodes)
    return "; ".join(map(" + ".join, edges))


def differences(variants: Sequence[Variant]) -> dict[str, list[Any]]:
    """Each variant's value of the traits on which they disagree."""
    return _differences([variant.traits for variant in variants])


def _differences(traits: Sequence[Json]) -> dict[str, list[Any]]:
    table = {key: [own.get(key) for own in traits] for each in traits for key in each}
    return {key: row for key, row in table.items() if any(value != row[0] for value in row)}
