"""Cells, and the network that stacks them. The supernet and derived networks differ in edges only."""

from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from spdcore.nn import LogLinearHead
from spdcore.nn._mixing import Mixer
from spdcore.search._layout import CellLayout, plan
from spdcore.search._node import Node, Shape
from spdcore.search._operations import BiMap0, BiMap2
from spdcore.spec import NetworkSettings

Wiring = Sequence[Sequence[tuple[int, nn.Module]]]
"""For each inner node, its edges as (source, module)."""


class Cell(nn.Module):
    """Each inner node is the Frechet mean of its edges (Eq. 6); the output concatenates them."""

    def __init__(self, layout: CellLayout, wiring: Wiring, settings: NetworkSettings) -> None:
        super().__init__()
        self.kind = layout.kind
        self.entries = nn.ModuleList(
            BiMap2(shape, layout.entry, settings) for shape in layout.inputs
        )
        self.edges = nn.ModuleList(module for edges in wiring for _, module in edges)
        self._sources = [[source for source, _ in edges] for edges in wiring]
        self._mixer = Mixer(settings.mean, settings.karcher_steps)

    def forward(self, inputs: Sequence[Node], mixtures: Sequence[Any] | None) -> Node:
        """`mixtures` has the second argument of each edge, for edges that take one."""
        nodes = [Node(entry(node)) for entry, node in zip(self.entries, inputs, strict=True)]
        edges = enumerate(self.edges)
        for sources in self._sources:
            arriving = [
                edge(nodes[source]) if mixtures is None else edge(nodes[source], mixtures[index])
                for source, (index, edge) in zip(sources, edges, strict=False)
            ]
            nodes.append(Node(self._mixer.unweighted(arriving)))
        return Node(torch.cat([node.value for node in nodes[len(inputs) :]], dim=1))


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
        layout = plan(settings, source)
        reductions = [BiMap2(before, after, settings) for before, after in pairwise(layout.stem)]
        self.stem = nn.ModuleList([BiMap0(source, source, settings), *reductions])
        self.cells = nn.ModuleList(Cell(cell, wire(cell), settings) for cell in layout.cells)
        channels, size = layout.cells[-1].output
        self.head = LogLinearHead(size, channels, classes)

    def forward(self, x: Tensor, mixtures: Mapping[Any, Sequence[Any]] | None = None) -> Tensor:
        """Class scores (batch, classes) for x (batch, channels, n, n)."""
        newer = Node(x)
        for layer in self.stem:
            newer = Node(layer(newer))
        older = newer
        for cell in self.cells:
            older, newer = newer, cell((older, newer), mixtures and mixtures[cell.kind])
        return self.head.forward(newer.value)
