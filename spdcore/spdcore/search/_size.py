"""How many parameters the networks in a supernet have, and how a search keeps to a limit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self, cast

import torch
from torch import Tensor, nn

from spdcore.declarative import project_within_cost
from spdcore.errors import SettingsError
from spdcore.search._cell import CellNetwork
from spdcore.search._derivation import EDGES_PER_NODE, derive_cell
from spdcore.spec import CELL_INPUTS, Cell, CellKind, EdgeAlphas

Edges = Mapping[CellKind, Sequence[EdgeAlphas]]

# Prices of the largest operation, in alpha. The last outweighs any preference.
_PRICES = (0.0, *(2.0**power for power in range(-10, 30)))


def count_parameters(module: nn.Module) -> int:
    return sum(parameter.numel() for parameter in module.parameters())


@dataclass(frozen=True)
class Sizes:
    fixed: int
    """The parameters outside the edges."""
    operations: dict[CellKind, Tensor]
    """Those of each operation (edges, operations), summed over the cells of a kind."""
    kept: Tensor
    """For each edge, the share of its node's edges that derivation keeps."""

    @classmethod
    def of(
        cls, network: CellNetwork, kinds: Sequence[CellKind], links: Sequence[tuple[int, int]]
    ) -> Self:
        tables: dict[CellKind, Tensor] = {}
        for kind, cell in zip(kinds, network.cells, strict=True):
            edges = cast(Sequence[Sequence[nn.Module]], cell.edges)
            table = torch.tensor([list(map(count_parameters, edge)) for edge in edges])
            tables[kind] = table + tables.get(kind, 0)
        fixed = count_parameters(network) - sum(int(table.sum()) for table in tables.values())
        return cls(fixed, tables, torch.tensor([EDGES_PER_NODE / target for _, target in links]))

    def bounded(self, weights: Tensor, scores: Tensor, limit: int) -> Tensor:
        """`weights` if their expected size is within the limit, or else `scores` projected."""
        costs = torch.cat([self.kept[:, None] * table for table in self.operations.values()])
        costs = costs.to(weights)
        if self.fixed + float((costs * weights.detach()).sum()) <= limit:
            return weights
        return project_within_cost(scores, costs, limit - self.fixed)


def derive_within(edges: Edges, sizes: Sizes, limit: int) -> dict[CellKind, Cell]:
    """Derivation, after charging operations for their parameters at the lowest price that fits."""
    largest = max(int(table.max()) for table in sizes.operations.values())
    for price in _PRICES:
        cells, total = {}, sizes.fixed
        for kind, table in sizes.operations.items():
            counted = list(zip(edges[kind], table.tolist(), strict=True))
            cell = derive_cell([_charged(edge, row, price / largest) for edge, row in counted])
            counts = {
                (edge.target, edge.source, name): count
                for edge, row in counted
                for name, count in zip(edge.operations, row, strict=True)
            }
            cells[kind] = cell
            total += sum(
                counts[target, edge.source, edge.operation]
                for target, node in enumerate(cell, start=CELL_INPUTS)
                for edge in node
            )
        if total <= limit:
            return cells
    raise SettingsError(
        f"max_parameters is {limit:,}, but the smallest network of this shape has {total:,}; "
        "lower network.reduced_size or network.channels"
    )


def _charged(edge: EdgeAlphas, counts: Sequence[int], price: float) -> EdgeAlphas:
    weights = [weight - price * count for weight, count in zip(edge.weights, counts, strict=True)]
    return edge.model_copy(update={"weights": weights})
