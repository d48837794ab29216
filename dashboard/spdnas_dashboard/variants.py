"""Runs grouped into variants, within which only the seed differs."""

import hashlib
import json
import statistics
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import combinations, groupby
from operator import getitem
from typing import Any

from spdnas_dashboard.architectures import learners_of
from spdnas_dashboard.client import Json
from spdnas_dashboard.origins import SEARCHED, given_to, is_left_open, values_used
from spdnas_dashboard.settings import flattened, spelled
from spdnas_dashboard.wording import counted, kind_of, short_id

_LONGEST_VALUE, _MOST_TRAITS = 28, 3


@dataclass(frozen=True)
class Run:
    job: Json
    result: Json

    @property
    def seed(self) -> int:
        return int(self.result["settings"]["seed"])

    @property
    def title(self) -> str:
        return str(self.job["name"] or self.job["method"] or "")

    @property
    def label(self) -> str:
        return f"seed {self.seed}, run {short_id(self.job)}"

    @property
    def is_incomplete(self) -> bool:
        return self.result.get("complete") is False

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
    """In the order of their seeds."""

    @property
    def by_seed(self) -> list[list[Run]]:
        return [list(runs) for _, runs in groupby(self.runs, lambda run: run.seed)]

    def mean_and_spread(self, *path: str) -> tuple[float, float | None]:
        """Of one figure in the results, over the seeds. The spread is their standard deviation.

        The runs of one seed are averaged first. Counted apart, they would understate the spread.
        """
        figures: list[list[Any]] = [
            [reduce(getitem, path, run.result) for run in runs] for runs in self.by_seed
        ]
        means = list(map(statistics.fmean, figures))
        return statistics.fmean(means), statistics.stdev(means) if len(means) > 1 else None


def variants_of(runs: Sequence[Run]) -> list[Variant]:
    """Incomplete runs are never pooled with complete ones, and their variant's name says so."""
    pools = _pools(runs)
    titles = [" / ".join(sorted({run.title for run in pool} - {""})) for _, pool in pools]
    variants: list[Variant] = []
    for title, (traits, pool) in zip(titles, pools, strict=True):
        alike = [
            each for other, (each, _) in zip(titles, pools, strict=True) if title in (other, "")
        ]
        name = ": ".join(filter(None, [title, _apart(traits, alike)])) or kind_of(pool[0].job)
        name += " (incomplete)" * pool[0].is_incomplete
        if name in ("Setting", *(earlier.name for earlier in variants)):
            name += f" ({short_id(pool[0].job)})"
        variants.append(Variant(name, traits, tuple(pool)))
    return variants


def _pools(runs: Sequence[Run]) -> list[tuple[Json, list[Run]]]:
    given = {key: None for run in runs for key in given_to(run.job) if key != "seed"}
    described = [(_traits(run, given), _design(run), run) for run in runs]
    # The traits say in words how architectures differ. Where they miss it, a digest tells.
    if any(a == b and x != y for (a, x, _), (b, y, _) in combinations(described, 2)):
        for traits, design, _ in described:
            traits |= {"architecture": f"architecture {design}"} if design else {}
    pools: dict[tuple[str, bool], tuple[Json, list[Run]]] = {}
    for traits, _, run in described:
        key = json.dumps(traits, sort_keys=True), run.is_incomplete
        pools.setdefault(key, (traits, []))[1].append(run)
    return [
        (traits, sorted(pool, key=lambda run: (run.seed, run.job["id"])))
        for traits, pool in pools.values()
    ]


def _design(run: Run) -> str | None:
    """A digest of all that a training was given, but for what its views are called."""
    if run.job["kind"] != "train":
        return None
    given = run.job["architecture"]
    views = [view | {"name": None, "steps": None} for view in given.get("views", ())]
    return _digest(given | {"views": views})


def _apart(traits: Json, alike: Sequence[Json]) -> str:
    """The first traits that tell it from those `alike`, such as `epochs 3, softmax`."""
    differing = _differences(alike)
    names = Counter(key.rpartition(".")[2] for key in differing)
    rivals, words = [other for other in alike if other != traits], []
    for key in differing:
        left = [other for other in rivals if other.get(key) == traits.get(key)]
        if key in traits and len(left) < len(rivals):
            name = key.rpartition(".")[2]
            words.append(_trait(name if names[name] == 1 else key, traits[key]))
            rivals = left
    return ", ".join(words[:_MOST_TRAITS])


def _trait(name: str, value: Any) -> str:
    """A word speaks for itself. What is too long is never cut, since such values begin alike."""
    is_word = isinstance(value, str) and value != SEARCHED
    are_words = value and isinstance(value, list) and all(isinstance(word, str) for word in value)
    text = "+".join(value) if are_words else spelled(value)
    if len(text) > _LONGEST_VALUE:
        return (
            f"{len(value)} {name} ({_digest(value)})" if are_words else f"{name} {_digest(value)}"
        )
    return text if is_word else f"{name} {text}"


def _traits(run: Run, given: Iterable[str]) -> Json:
    job, used = run.job, values_used(run.result)
    # Without that id, two deleted data sets may have had one name, and nothing tells them apart.
    source = job["data_id"][:8] if job["data_id"] else f"deleted; run {short_id(job)}"
    traits = {
        "kind": job["kind"],
        "data": f"{job['dataset_name']} ({source})",
        "preset": job["preset"],
        **{key: SEARCHED if is_left_open(key, job, run.result) else used.get(key) for key in given},
    }
    if job["preset"] == "auto":  # Its search differs from one format to the next.
        traits["result format"] = run.result["format_version"]
    if job["kind"] == "train":  # A search's architecture is its outcome, not its input.
        traits |= _traits_of_learners(run) | _traits_of_network(run)
    return traits


def _traits_of_learners(run: Run) -> Json:
    """As they were given, since each seed tunes them anew."""
    given, traits = run.job["architecture"], dict[str, Any]()
    if learners := learners_of(run.result["architecture"]) and learners_of(given):
        titles = " + ".join(learner["title"] for learner in learners)
        tuning = [[part[key] for key in ("share", "sharpness", "penalty")] for part in learners]
        traits["learners"] = f"{titles} ({_digest(tuning)})"
        if views := [[view["kind"], view["options"]] for view in given["views"]]:
            weights = [learner["weights"] for learner in learners]
            traits["views"] = f"{counted(len(views), 'view')} ({_digest([views, weights])})"
    if others := given.get("other_networks"):
        traits["other networks"] = f"{counted(len(others), 'more network')} ({_digest(others)})"
    return traits | ({"samples": given["samples"]} if given.get("samples") else {})


def _traits_of_network(run: Run) -> Json:
    if not run.result["best_network"]:
        return {}
    architecture = run.result["architecture"]
    cells = {f"{kind} cell": _describe(nodes) for kind, nodes in architecture["cells"].items()}
    return cells | flattened(architecture["network"], "network.")


def _digest(value: object) -> str:
    """Tells apart what is too long to spell out."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:6]


def _describe(nodes: list[list[Json]]) -> str:
    edges = ([f"{edge['operation']}({edge['source']})" for edge in node] for node in nodes)
    return "; ".join(map(" + ".join, edges))


def differences(variants: Sequence[Variant]) -> dict[str, list[Any]]:
    """Each variant's value of the traits on which they disagree."""
    return _differences([variant.traits for variant in variants])


def _differences(traits: Sequence[Json]) -> dict[str, list[Any]]:
    table = {key: [variant.get(key) for variant in traits] for each in traits for key in each}
    return {key: row for key, row in table.items() if any(value != row[0] for value in row)}
