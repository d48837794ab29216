"""Hands tensors to the native kernels, and joins their backward passes to autograd."""

from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any, NamedTuple

import torch
from torch import Tensor

from spdcore.linalg._backend import Array, as_array

Terms = tuple[Sequence[Tensor], Tensor]
"""K batches, and weights (K) that sum to one."""


class Block(NamedTuple):
    """A batch norm in training, after a BiMap if there is a weight."""

    x: Tensor
    weight: Tensor | None
    bias: Tensor
    running_mean: Tensor
    momentum: float
    karcher_steps: int = 1


class _Recorded(torch.autograd.Function):
    """Makes a kernel's finished result, or list of results, depend on its arguments."""

    @staticmethod
    def forward(
        ctx: Any, result: Array | list[Array], pull_back: object, *_: Tensor | None
    ) -> Tensor | tuple[Tensor, ...]:
        ctx.pull_back, ctx.is_list = pull_back, isinstance(result, list)
        return tuple(map(torch.from_numpy, result)) if ctx.is_list else torch.from_numpy(result)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        if torch.is_grad_enabled():
            raise RuntimeError("spdcore's kernels have no second derivative")
        given = list(map(as_array, gradients)) if ctx.is_list else as_array(gradients[0])
        found = ctx.pull_back(given, ctx.needs_input_grad[2:], torch.get_num_threads())
        return None, None, *[None if array is None else torch.from_numpy(array) for array in found]


def _record(result: Array, pull_back: object, *arguments: Tensor) -> Tensor:
    for argument in arguments:
        if argument.requires_grad:
            recorded: Tensor = _Recorded.apply(result, pull_back, *arguments)
            return recorded
    return torch.from_numpy(result)


def _as_batch(x: Tensor) -> Tensor:
    return x if x.ndim == 4 else x.reshape(-1, 1, *x.shape[-2:])


def eigh(kernels: ModuleType, x: Tensor) -> tuple[Tensor, Tensor]:
    values, rows = kernels.eigh(as_array(_as_batch(x)), torch.get_num_threads())
    vectors = rows.reshape(x.shape).swapaxes(-1, -2)
    return torch.from_numpy(values.reshape(x.shape[:-1])), torch.from_numpy(vectors)


def eigenvalues(kernels: ModuleType, x: Tensor) -> Tensor:
    values = kernels.eigenvalues(as_array(_as_batch(x)), torch.get_num_threads())
    return torch.from_numpy(values.reshape(x.shape[:-1]))


def exceeds(kernels: ModuleType, x: Tensor, floor: float) -> bool:
    return bool(kernels.exceeds(as_array(_as_batch(x)), floor, torch.get_num_threads()))


def spectral(kernels: ModuleType, x: Tensor, name: str, parameter: float) -> Tensor:
    batch = _as_batch(x)
    y = _record(*kernels.spectral(as_array(batch), name, parameter, torch.get_num_threads()), batch)
    return y if batch is x else y.view(x.shape)


def run(kernel: Callable[..., tuple[Array, object]], *arguments: Tensor) -> Tensor:
    """The one result of a kernel that takes only tensors."""
    return _record(*kernel(*map(as_array, arguments), torch.get_num_threads()), *arguments)


def mixtures(kernels: ModuleType, pending: Sequence[Terms]) -> Sequence[Tensor]:
    described = [(as_array(weights), list(map(as_array, inputs))) for inputs, weights in pending]
    arguments = [tensor for inputs, weights in pending for tensor in (weights, *inputs)]
    results: Sequence[Tensor] = _Recorded.apply(
        *kernels.mixtures(described, torch.get_num_threads()), *arguments
    )
    return results


def blocks(kernels: ModuleType, pending: Sequence[Block]) -> Sequence[Tensor]:
    described = [
        (
            as_array(block.x),
            None if block.weight is None else as_array(block.weight),
            as_array(block.bias),
            # Not through as_array: the kernel must update the tensor itself, never a copy.
            block.running_mean.numpy() if block.momentum else None,
            block.momentum,
        )
        for block in pending
    ]
    arguments = [tensor for block in pending for tensor in (block.x, block.weight, block.bias)]
    results: Sequence[Tensor] = _Recorded.apply(
        *kernels.blocks(described, torch.get_num_threads()), *arguments
    )
    return results
