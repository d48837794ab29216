"""The candidate operations of the paper's Table 1, and one beyond it."""

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from spdcore.declarative import low_rank, rank_for
from spdcore.linalg import floor_eigenvalues, logm
from spdcore.nn import (
    BatchNorm,
    BiMap,
    DispersionBatchNorm,
    WeightedPooling,
    average_pool,
    max_pool,
)
from spdcore.search._deferred import Deferred, finish
from spdcore.search._node import Node
from spdcore.spec import (
    EUCLIDEAN_OPERATIONS,
    OPERATIONS,
    CellLayout,
    NetworkSettings,
    Shape,
    look_up,
    register,
)

_LOW_RANK_SHARE = 0.5


class Operation(nn.Module):
    """An edge of a cell. `source` and `target` give the `channels` and `size` before and after.

    A subclass makes its layers in `build`, where it may read the network's `settings`, and
    computes in `transform`.
    """

    def __init__(self, source: Shape, target: Shape, settings: NetworkSettings) -> None:
        super().__init__()
        self.source, self.target, self.settings = source, target, settings
        self.build()

    def build(self) -> None:
        """Creates the layers."""

    def transform(self, x: Tensor) -> Tensor:
        """SPD matrices (batch, channels, size, size) of the target's shape."""
        raise NotImplementedError

    def forward(self, node: Node) -> Tensor:
        return finish([self._start(node)])[0]

    def _start(self, node: Node) -> Tensor | Deferred:
        """The result, or what is left to do for it. Work on the node is shared between edges."""
        return self.transform(node.value)

    def _new_bimap(self, size: int) -> BiMap:
        return BiMap(self.source.size, size, self.source.channels, self.target.channels)

    def _new_pooling(self) -> WeightedPooling:
        mean = self.settings.mean, self.settings.karcher_steps
        return WeightedPooling(self.source.channels, self.target.channels, *mean)

    def _new_batch_norm(self) -> BatchNorm | None:
        if self.settings.batch_norm == "none":
            return None
        kind = DispersionBatchNorm if self.settings.batch_norm == "dispersion" else BatchNorm
        return kind(self.target.size, karcher_steps=self.settings.karcher_steps)


def _identities(x: Tensor, shape: Shape) -> Tensor:
    identity = torch.eye(shape.size, dtype=x.dtype, device=x.device)
    return identity.expand(x.shape[0], shape.channels, -1, -1)


class NoConnection(Operation):
    """The identity matrix, which is the manifold's zero."""

    def _start(self, node: Node) -> Tensor:
        return node.derive(_identities, self.target).value


class Skip(Operation):
    def _start(self, node: Node) -> Tensor:
        return node.value


class SkipReduced(Operation):
    """The block diagonal of two BiMaps. The paper's two SVDs cancel when it is multiplied out."""

    def build(self) -> None:
        self.upper = self._new_bimap((self.target.size + 1) // 2)
        self.lower = self._new_bimap(self.target.size // 2)

    def _start(self, node: Node) -> Tensor:
        upper, lower = self.upper.forward(node.value), self.lower.forward(node.value)
        before, after = upper.shape[-1], lower.shape[-1]
        return pad(upper, (0, after, 0, after)) + pad(lower, (before, 0, before, 0))


class BiMap0(Operation):
    """BiMap, batch norm."""

    def build(self) -> None:
        self.bimap = self._new_bimap(self.target.size)
        self.norm = self._new_batch_norm()

    def _start(self, node: Node) -> Deferred:
        return Deferred(node.value, self.norm, self.bimap.weight)


class BiMap1(BiMap0):
    """BiMap, batch norm, ReEig."""

    def _start(self, node: Node) -> Deferred:
        return Deferred(node.value, self.norm, self.bimap.weight, self.settings.reeig_floor)


class BiMap2(BiMap0):
    """ReEig, BiMap, batch norm."""

    def _start(self, node: Node) -> Deferred:
        return super()._start(node.derive(floor_eigenvalues, self.settings.reeig_floor))


class LowRank(BiMap0):
    """The smaller eigenvalues levelled to their mean by IED, BiMap, batch norm."""

    def _start(self, node: Node) -> Deferred:
        return super()._start(node.derive(low_rank, rank_for(self.source.size, _LOW_RANK_SHARE)))


class ChannelPooling(Operation):
    """Weighted Riemannian pooling, batch norm."""

    def build(self) -> None:
        self.pool = self._new_pooling()
        self.norm = self._new_batch_norm()

    def _start(self, node: Node) -> Deferred:
        return Deferred(self.pool.forward(node.value), self.norm)


class AveragePooling(Operation):
    """LogEig, average pooling, ExpEig, batch norm."""

    pool = staticmethod(average_pool)

    def build(self) -> None:
        self.norm = self._new_batch_norm()

    def _start(self, node: Node) -> Deferred:
        return Deferred(node.derive(logm).derive(self.pool, self.target.size).value, self.norm)


class MaxPooling(AveragePooling):
    """LogEig, max pooling, ExpEig, batch norm."""

    pool = staticmethod(max_pool)


def register_operation(name: str, operation: type[Operation]) -> None:
    """Lets architectures and `search.extra_operations` name an operation, here and in trials."""
    register(OPERATIONS, name, operation, Operation)


def build_operation(
    name: str, cell: CellLayout, source: int, settings: NetworkSettings
) -> Operation:
    """An operation for the edge that leaves node `source` of a cell."""
    table = EUCLIDEAN_OPERATIONS if settings.family == "euclidean" else OPERATIONS
    kind: type[Operation] = look_up(table, name)
    return kind(cell.source_shape(source), cell.inner, settings)
