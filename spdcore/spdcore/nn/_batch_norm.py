"""Riemannian batch norm (Brooks et al., NeurIPS 2019)."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import ClassVar

import torch
from torch import Tensor, nn

from spdcore.geometry._manifolds import POSITIVE_DEFINITE, Manifold
from spdcore.linalg._fused import blocks, recentre
from spdcore.linalg._native import Block
from spdcore.nn._shapes import require_batch


class BatchNorm(nn.Module):
    """X ↦ G^½ M^−½ X M^−½ G^½, with a learned SPD bias G.

    In training M is the mean over samples and channels, after `karcher_steps` of Karcher flow,
    and gradients pass through it. The running mean then moves `momentum` of the way along the
    geodesic to M. In evaluation M is the running mean.
    """

    manifolds: ClassVar[dict[str, Manifold]] = {"bias": POSITIVE_DEFINITE}
    running_mean: Tensor

    def __init__(self, size: int, momentum: float = 0.1, karcher_steps: int = 1) -> None:
        super().__init__()
        self.size, self.momentum, self.karcher_steps = size, momentum, karcher_steps
        self.bias = nn.Parameter(torch.eye(size))
        self.register_buffer("running_mean", torch.eye(size))

    def forward(self, x: Tensor) -> Tensor:
        require_batch(x, None, self.size)
        if self.training:
            return blocks([self._block(x)])[0]
        return recentre(x, self.running_mean, self.bias)

    def _block(self, x: Tensor, weight: Tensor | None = None) -> Block:
        """The work of a training pass, to be run beside that of other layers."""
        return Block(x, weight, self.bias, self.running_mean, self.momentum, self.karcher_steps)

    def extra_repr(self) -> str:
        return str(self.size)


def batch_norms(network: nn.Module) -> list[BatchNorm]:
    return [module for module in network.modules() if isinstance(module, BatchNorm)]


@contextmanager
def with_momentum(layers: Sequence[BatchNorm], momentum: float) -> Iterator[None]:
    """Sets the layers' momentum for a while. Zero leaves their running means alone."""
    previous = [layer.momentum for layer in layers]
    for layer in layers:
        vars(layer)["momentum"] = momentum  # a module's own __setattr__ is slow enough to matter
    try:
        yield
    finally:
        for layer, value in zip(layers, previous, strict=True):
            vars(layer)["momentum"] = value
