"""A network's parameters as one point on a product of manifolds.

Parameters of one manifold and shape are stacked, so that a step costs a few batched calls however
many layers there are. A module names its manifolds in a class attribute `manifolds`, which
survives copying and reloading; all its other parameters are Euclidean.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch._utils import _flatten_dense_tensors, _unflatten_dense_tensors

from spdcore.errors import NonFiniteError
from spdcore.geometry import EUCLIDEAN, Manifold

Stacks = list[Tensor]
"""A point or a tangent: one tensor (count, rows, columns) for each block."""


@dataclass(frozen=True)
class ParameterGroup:
    """Parameters that stack. Each Euclidean number counts as a 1×1 matrix."""

    manifold: Manifold
    matrix_shape: tuple[int, ...]
    parameters: list[nn.Parameter]

    def stack(self, tensors: Sequence[Tensor]) -> Tensor:
        flat: Tensor = _flatten_dense_tensors(tensors)
        return flat.view(-1, *self.matrix_shape)

    def assign(self, stacked: Tensor) -> None:
        pieces = _unflatten_dense_tensors(stacked.reshape(-1), self.parameters)
        torch._foreach_copy_(tuple(self.parameters), pieces)


class Weights:
    """The parameters of a module that require gradients."""

    def __init__(self, module: nn.Module) -> None:
        groups: dict[tuple[Manifold, tuple[int, ...]], list[nn.Parameter]] = defaultdict(list)
        for path, parameter in module.named_parameters():
            owner, _, name = path.rpartition(".")
            manifold = getattr(module.get_submodule(owner), "manifolds", {}).get(name, EUCLIDEAN)
            shape = (1, 1) if manifold is EUCLIDEAN else tuple(parameter.shape[-2:])
            if parameter.requires_grad:
                groups[manifold, shape].append(parameter)
        self.blocks = [ParameterGroup(*key, parameters) for key, parameters in groups.items()]
        self.parameters = [parameter for block in self.blocks for parameter in block.parameters]

    @torch.no_grad()
    def point(self) -> Stacks:
        # Stacking a single parameter gives a view of it, and a point must not change later.
        return [block.stack(block.parameters).clone() for block in self.blocks]

    @torch.no_grad()
    def assign(self, point: Stacks) -> None:
        for block, stacked in zip(self.blocks, point, strict=True):
            block.assign(stacked)

    def gradient(self, point: Stacks, euclidean: Sequence[Tensor | None]) -> Stacks:
        """The Riemannian gradient, from autograd's for each of `parameters`. None is zero."""
        filled = (
            torch.zeros_like(parameter) if gradient is None else gradient
            for parameter, gradient in zip(self.parameters, euclidean, strict=True)
        )
        return [
            block.manifold.gradient(at, block.stack([next(filled) for _ in block.parameters]))
            for block, at in zip(self.blocks, point, strict=True)
        ]

    def carry(self, point: Stacks, tangent: Stacks) -> Stacks:
        return [
            block.manifold.carry(at, along.to(at))
            for block, at, along in zip(self.blocks, point, tangent, strict=True)
        ]

    def retract(self, point: Stacks, tangent: Stacks, step: float) -> Stacks:
        return [
            block.manifold.retract(at, step * along)
            for block, at, along in zip(self.blocks, point, tangent, strict=True)
        ]

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """Keeps these parameters out of the graph, so that no time goes on their gradients."""
        for parameter in self.parameters:
            parameter.requires_grad_(False)
        try:
            yield
        finally:
            for parameter in self.parameters:
                parameter.requires_grad_(True)


def norm(tangent: Stacks) -> float:
    """A tangent's length. It raises for NaN and infinity, which must never reach the weights."""
    length = torch.stack([stacked.norm() for stacked in tangent]).norm()
    if not length.isfinite():
        raise NonFiniteError("the gradient holds NaN or infinity")
    return float(length)


def clipping_factor(tangent: Stacks, limit: float | None) -> float:
    """What shrinks a tangent to a length of at most `limit`."""
    length = norm(tangent)
    return 1.0 if limit is None or length <= limit else limit / length
