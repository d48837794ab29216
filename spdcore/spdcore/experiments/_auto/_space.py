"""The networks that enter the race."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count, cycle
from typing import TypeVar

import numpy as np

from spdcore.data import PreparedData
from spdcore.errors import LimitError, SettingsError
from spdcore.experiments._auto._genes import (
    CHOICES,
    DEFAULT,
    SIMPLE,
    Genes,
    network_from,
    training_from,
)
from spdcore.experiments._cell_draws import Mixtures, draw_cells
from spdcore.experiments._transfer import DESCRIBING_KEYS
from spdcore.learners import Problem
from spdcore.search import Supernet
from spdcore.spec import (
    Architecture,
    Cell,
    CellKind,
    NetworkSettings,
    Origin,
    Recipe,
    SignalSettings,
)

Cells = dict[CellKind, Cell]
_Option = TypeVar("_Option")

_CELL_GENES = {"depth": "two cells", "width": 4}
# SPDNet and SPDNetBN have one channel, and would end undertrained at the default's pace.
_NARROW_GENES = {"rate": 3.0, "length": 2.0}
_LEADERS = 4
# The share of the default's choices that a new network draws afresh. Few survive drawing them all.
_REDRAWN = 0.5
# So many draws in a row that give nothing new mean that the space is used up.
_PATIENCE = 50


@dataclass(frozen=True, eq=False)
class Proposal:
    architecture: Architecture
    parameters: int
    origin: Origin
    genes: Genes | None = None
    name: str | None = None
    """Of a baseline."""


class Space:
    """Draws proposals from one seeded stream. None comes twice, and all keep to the size limit."""

    def __init__(self, problem: Problem, data: PreparedData) -> None:
        self._problem, self._settings = problem, problem.settings
        self._rng = np.random.default_rng([problem.settings.seed, 6])
        self._choices = CHOICES | {"head": problem.settings.race.heads}
        self._default = DEFAULT | {"head": problem.settings.race.heads[0]}
        self._recipe = _data_recipe(data, problem)
        self._mixtures: Mixtures | None = None
        self._derived: Cells = {}
        self._seen: set[str] = set()

    def default(self) -> Proposal:
        if (proposal := self._fitting(self._default, "simple")) is None:
            smallest = self._smallest()  # This raises if it is the memory that rules all out.
            raise SettingsError(
                f"max_parameters is {self._settings.max_parameters:,}, but the smallest network "
                f"for this data and these settings has {smallest:,}"
            )
        self._is_new(proposal)
        return proposal

    def given(self, architecture: Architecture) -> Proposal:
        return Proposal(architecture, self._problem.parameters(architecture), "simple")

    def reference(self, name: str, architecture: Architecture) -> Proposal:
        genes = self._default | ({} if architecture.cells else _NARROW_GENES)
        train = training_from(genes, len(self._problem.fitted), self._settings.train)
        recipe = self._recipe.model_copy(update={"train": train})
        architecture = architecture.model_copy(update={"recipe": recipe})
        return replace(self.given(architecture), origin="baseline", name=name)

    def random_cell_shape(self) -> NetworkSettings:
        return network_from(self._default | _CELL_GENES, self._problem.size, self._settings.network)

    def supernet_shape(self) -> NetworkSettings | None:
        """None if the settings leave no room for a cell."""
        proposal = self._fitting(self._default | _CELL_GENES, "supernet", keep_depth=True)
        if proposal is None or not proposal.architecture.network.cells:
            return None
        return proposal.architecture.network

    def follow(self, supernet: Supernet) -> None:
        self._mixtures, self._derived = supernet.edges(), supernet.derive().cells

    def proposals(self) -> Iterator[Proposal]:
        """The derived cells and simple networks, then in turn plain blocks and drawn cells."""
        if self._settings.race.proposals == "random":
            return self._new(self._fitting(self._drawn(), "random") for _ in count())
        return self._new(self._guided())

    def _guided(self) -> Iterator[Proposal | None]:
        origin: Origin = "random" if self._mixtures is None else "supernet"
        yield self._fitting(self._default | _CELL_GENES, origin, self._derived)
        for change in SIMPLE:
            if change.get("head", self._default["head"]) in self._choices["head"]:
                yield self._fitting(self._default | change, "simple")
        for depth in cycle(("two blocks", "block", "two blocks", "cell", "block", "two cells")):
            redrawn = {k: v for k, v in self._drawn().items() if self._rng.random() < _REDRAWN}
            genes = self._default | redrawn | {"depth": depth}
            yield self._fitting(genes, origin if "cell" in depth else "random")

    def variations(self, ranked: Sequence[Proposal]) -> Iterator[Proposal]:
        """The leaders, each with two choices moved to a neighbour or taken from another leader."""
        # How far the first stream got depends on the clock, and a resumed run must draw the same.
        self._rng = np.random.default_rng([self._settings.seed, 7])
        leaders = [proposal for proposal in ranked if proposal.genes is not None][:_LEADERS]
        return self._new(self._varied(leader, leaders) for leader in cycle(leaders))

    def _varied(self, leader: Proposal, leaders: Sequence[Proposal]) -> Proposal | None:
        genes, other = dict(leader.genes or {}), self._pick(leaders).genes or {}
        for key in self._rng.choice(list(self._choices), 2, replace=False):
            options = self._choices[key]
            step = options.index(genes[key]) + self._pick((-1, 1))
            neighbour = options[min(max(step, 0), len(options) - 1)]
            genes[key] = other[key] if other[key] != genes[key] else neighbour
        return self._fitting(genes, "variation", leader.architecture.cells)

    def _drawn(self) -> Genes:
        return {key: self._pick(options) for key, options in self._choices.items()}

    def _pick(self, options: Sequence[_Option]) -> _Option:
        return options[int(self._rng.integers(len(options)))]

    def _new(self, stream: Iterator[Proposal | None]) -> Iterator[Proposal]:
        misses = 0
        for proposal in stream:
            if proposal is not None and self._is_new(proposal):
                misses = 0
                yield proposal
            elif (misses := misses + 1) == _PATIENCE:
                return

    def _is_new(self, proposal: Proposal) -> bool:
        text = proposal.architecture.model_dump_json()
        known = text in self._seen
        self._seen.add(text)
        return not known

    def _fitting(
        self, genes: Genes, origin: Origin, cells: Cells | None = None, keep_depth: bool = False
    ) -> Proposal | None:
        """The proposal of these genes, or of the nearest smaller ones that the limit allows."""
        for smaller in _shrinking(genes, keep_depth):
            with suppress(LimitError):
                proposal = self._built(smaller, origin, cells or {})
                if self._problem.allows(proposal.parameters):
                    return proposal
        return None

    def _smallest(self) -> int:
        *_, genes = _shrinking(self._default, keep_depth=False)
        return self._built(genes, "simple", {}).parameters

    def _built(self, genes: Genes, origin: Origin, cells: Cells) -> Proposal:
        problem, settings = self._problem, self._settings
        network = network_from(genes, problem.size, settings.network)
        drawn = draw_cells(network, self._rng, self._mixtures, settings.search.extra_operations)
        train = training_from(genes, len(problem.fitted), settings.train)
        architecture = Architecture(
            cells={kind: cells.get(kind, cell) for kind, cell in drawn.items()},
            network=network,
            matrix_size=problem.size,
            recipe=self._recipe.model_copy(update={"train": train}),
        )
        return Proposal(architecture, problem.parameters(architecture), origin, genes)


def _shrinking(genes: Genes, keep_depth: bool) -> Iterator[Genes]:
    """The genes, then ever smaller ones: narrower and smaller in turn, and at last shallower."""
    yield genes
    for _ in range(len(CHOICES["size_share"])):
        for key in ("width", "entry_width", "entry_share", "size_share"):
            if place := CHOICES[key].index(genes[key]):
                genes = genes | {key: CHOICES[key][place - 1]}
                yield genes
    if not keep_depth:
        yield genes | {"depth": "block", "batch_norm": "none"}


def _data_recipe(data: PreparedData, problem: Problem) -> Recipe:
    record = data.preprocessor._record
    signal = None
    if record.layout.kind == "signals":
        signal = SignalSettings(**record.settings.signal.model_dump(exclude=DESCRIBING_KEYS))
    return Recipe(train=problem.settings.train, shrinkage=record.settings.shrinkage, signal=signal)
