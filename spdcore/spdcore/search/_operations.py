"""The candidate operations of the paper's Table 1."""

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from spdcore.linalg import floor_eigenvalues, logm
from spdcore.nn import BatchNorm, BiMap, WeightedPooling
from spdcore.nn._pooling import average_pool, max_pool
from spdcore.search._deferred import Deferred, finish
from spdcore.search._layout import CellLayout
from spdcore.search._node import Node, Shape
from spdcore.spec import NetworkSettings


class Operation(nn.Module):
    """Maps a node of shape `source` to a batch of shape `target`."""

    def __init__(self, source: Shape, target: Shape, settings: NetworkSettings) -> None:
        super().__init__()
        self.source, self.target, self.settings = source, target, settings
        self.build()

    def build(self) -> None:
        """Creates the layers."""

    def start(self, node: Node) -> Tensor | Deferred:
        """The result, or what is left to do for it."""
        raise NotImplementedError

    def forward(self, node: Node) -> Tensor:
        return finish([self.start(node)])[0]

    def new_bimap(self, size: int) -> BiMap:
        return BiMap(self.source.size, size, self.source.channels, self.target.channels)

    def new_batch_norm(self) -> BatchNorm:
        return BatchNorm(self.target.size, karcher_steps=self.settings.karcher_steps)


def _identities(x: Tensor, shape: Shape) -> Tensor:
    identity = torch.eye(shape.size, dtype=x.dtype, device=x.device)
    return identity.expand(x.shape[0], shape.channels, -1, -1)


class NoConnection(Operation):
    """The identity matrix, which is the manifold's zero."""

    def start(self, node: Node) -> Tensor:
        return node.derive(_identities, self.target).value


class Skip(Operation):
    def start(self, node: Node) -> Tensor:
        return node.value


class SkipReduced(Operation):
    """The block diagonal of two BiMaps. The paper's two SVDs cancel when it is multiplied out."""

    def build(self) -> None:
        self.upper = self.new_bimap((self.target.size + 1) // 2)
        self.lower = self.new_bimap(self.target.size // 2)

    def start(self, node: Node) -> Tensor:
        upper, lower = self.upper.forward(node.value), self.lower.forward(node.value)
        before, after = upper.shape[-1], lower.shape[-1]
        return pad(upper, (0, after, 0, after)) + pad(lower, (before, 0, before, 0))


class BiMap0(Operation):
    """BiMap, batch norm."""

    def build(self) -> None:
        self.bimap = self.new_bimap(self.target.size)
        self.norm = self.new_batch_norm()

    def start(self, node: Node) -> Deferred:
        return Deferred(node.value, self.norm, self.bimap.weight)


class BiMap1(BiMap0):
    """BiMap, batch norm, ReEig."""

    def start(self, node: Node) -> Deferred:
        return Deferred(node.value, self.norm, self.bimap.weight, self.settings.reeig_floor)


class BiMap2(BiMap0):
    """ReEig, BiMap, batch norm."""

    def start(self, node: Node) -> Deferred:
        return super().start(node.derive(floor_eigenvalues, self.settings.reeig_floor))


class ChannelPooling(Operation):
    """Weighted Riemannian pooling, batch norm."""

    def build(self) -> None:
        self.pool = WeightedPooling(
            self.source.channels,
            self.target.channels,
            self.settings.mean,
            self.settings.karcher_steps,
        )
        self.norm = self.new_batch_norm()

    def start(self, node: Node) -> Deferred:
        return Deferred(self.pool.forward(node.value), self.norm)


class AveragePooling(Operation):
    """LogEig, average pooling, ExpEig, batch norm."""

    pool = staticmethod(average_pool)

    def build(self) -> None:
        self.norm = self.new_batch_norm()

    def start(self, node: Node) -> Deferred:
        return Deferred(node.derive(logm).derive(self.pool, self.target.size).value, self.norm)


class MaxPooling(AveragePooling):
    """LogEig, max pooling, ExpEig, batch norm."""

    pool = staticmethod(max_pool)


OPERATIONS: dict[str, type[Operation]] = {
    "none": NoConnection,
    "skip": Skip,
    "skip_reduced": SkipReduced,
    "bimap_0": BiMap0,
    "bimap_1": BiMap1,
    "bimap_2": BiMap2,
    "weighted_pooling": ChannelPooling,
    "average_pooling": AveragePooling,
    "max_pooling": MaxPooling,
}


def build_operation(
    name: str, cell: CellLayout, source: int, settings: NetworkSettings
) -> Operation:
    """An operation for the edge that leaves node `source` of a cell."""
    return OPERATIONS[name](cell.source_shape(source), cell.inner, settings)
