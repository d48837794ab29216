"""Cells, and the network that stacks them. A supernet differs in its edges only."""

from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise, repeat
from typing import NamedTuple

import torch
from torch import Tensor, nn

from spdcore.geometry import shrunk
from spdcore.nn import Head, require_batch
from spdcore.search._deferred import finish
from spdcore.search._families import FAMILIES
from spdcore.search._node import Node
from spdcore.search._operations import Operation
from spdcore.spec import HEADS, CellKind, CellLayout, NetworkSettings, Shape, look_up, plan

Wiring = Sequence[Sequence[tuple[int, Sequence[Operation]]]]
"""For each inner node, its edges as (source, candidate operations)."""


class Mixture(NamedTuple):
    """An edge's operations of positive weight, and those weights."""

    active: Sequence[int]
    weights: Tensor


_ONLY_OPERATION = Mixture((0,), torch.ones(1))


class Cell(nn.Module):
    """Each edge is the weighted Frechet mean of its operations (Eq. 7), and each inner node the
    plain Frechet mean of its edges (Eq. 6). The output concatenates the inner nodes.
    """

    def __init__(self, layout: CellLayout, wiring: Wiring, settings: NetworkSettings) -> None:
        super().__init__()
        self._wiring = wiring
        family = FAMILIES[settings.family]
        self._entries = [family.block(shape, layout.entry, settings) for shape in layout.inputs]
        self._mixer = family.mixer(settings)
        self.entries = nn.ModuleList(self._entries)
        self.edges = nn.ModuleList(nn.ModuleList(ops) for edges in wiring for _, ops in edges)

    def forward(self, inputs: Sequence[Node], mixtures: Sequence[Mixture] | None) -> Node:
        """`mixtures` has one entry for each edge, unless each edge has a single operation."""
        entered = [entry._start(node) for entry, node in zip(self._entries, inputs, strict=True)]
        nodes = list(map(Node, finish(entered)))
        remaining = iter(mixtures or repeat(_ONLY_OPERATION))
        for edges in self._wiring:
            arriving = [
                (nodes[source], operations, next(remaining)) for source, operations in edges
            ]
            nodes.append(Node(self._join(arriving)))
        return Node(torch.cat([node.value for node in nodes[len(inputs) :]], dim=1))

    def _join(self, edges: Sequence[tuple[Node, Sequence[Operation], Mixture]]) -> Tensor:
        started = [ops[k]._start(source) for source, ops, mixture in edges for k in mixture.active]
        outputs = iter(finish(started))
        terms = [([next(outputs) for _ in active], weights) for _, _, (active, weights) in edges]
        return self._mixer.unweighted(self._mixer.each_weighted(terms))


class CellNetwork(nn.Module):
    """Stem, cells and head."""

    def __init__(
        self,
        settings: NetworkSettings,
        source: Shape,
        classes: int,
        wire: Callable[[CellLayout], Wiring],
    ) -> None:
        super().__init__()
        self.channels, self.size = source
        self._kinds, self._shrinkage = settings.cells, settings.shrinkage
        layout, family = plan(settings, source), FAMILIES[settings.family]
        self.stem = nn.ModuleList(
            (family.block if place else family.first_block)(before, after, settings)
            for place, (before, after) in enumerate(pairwise(layout.stem))
        )
        self.cells = nn.ModuleList(Cell(cell, wire(cell), settings) for cell in layout.cells)
        channels, size = layout.cells[-1].output if layout.cells else layout.stem[-1]
        head = family.head or look_up(HEADS, settings.head)
        self.head: Head = head(size, channels, classes, settings)

    def forward(
        self, x: Tensor, mixtures: Mapping[CellKind, Sequence[Mixture]] | None = None
    ) -> Tensor:
        """Class scores (batch, classes) for x (batch, channels, n, n)."""
        require_batch(x, self.channels, self.size)
        newer = Node(shrunk(x, self._shrinkage) if self._shrinkage else x)
        for layer in self.stem:
            newer = Node(layer(newer))
        older = newer
        for kind, cell in zip(self._kinds, self.cells, strict=True):
            older, newer = newer, cell((older, newer), mixtures and mixtures[kind])
        return self.head.forward(newer.value)
