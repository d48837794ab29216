"""Hands tensors to the native kernels, and joins their backward passes to autograd."""

from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

import numpy as np
import torch
from torch import Tensor

Array = np.ndarray[Any, Any]
PullBack = Callable[[Array, Sequence[bool], int], Sequence[Array | None]]


def _array(x: Tensor) -> Array:
    """x's memory. Only the batch axes may be strided, which lets slices and broadcasts pass."""
    if not x.is_contiguous() and x.stride()[-2:] != (x.shape[-1], 1):
        x = x.contiguous()
    return x.numpy(force=True)


class _Recorded(torch.autograd.Function):
    """Makes a kernel's finished result depend on its arguments."""

    @staticmethod
    def forward(ctx: Any, result: Array, pull_back: PullBack, *arguments: Tensor) -> Tensor:
        ctx.pull_back = pull_back
        return torch.from_numpy(result)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        if torch.is_grad_enabled():
            raise RuntimeError("spdcore's kernels have no second derivative")
        found = ctx.pull_back(_array(gradient), ctx.needs_input_grad[2:], torch.get_num_threads())
        return None, None, *[None if array is None else torch.from_numpy(array) for array in found]


_record: Callable[..., Tensor] = _Recorded.apply


def _as_batch(x: Tensor) -> Tensor:
    return x if x.ndim == 4 else x.reshape(-1, 1, *x.shape[-2:])


def eigh(kernels: ModuleType, x: Tensor) -> tuple[Tensor, Tensor]:
    values, rows = kernels.eigh(_array(_as_batch(x)), torch.get_num_threads())
    vectors = rows.reshape(x.shape).swapaxes(-1, -2)
    return torch.from_numpy(values.reshape(x.shape[:-1])), torch.from_numpy(vectors)


def exceeds(kernels: ModuleType, x: Tensor, floor: float) -> bool:
    return bool(kernels.exceeds(_array(_as_batch(x)), floor, torch.get_num_threads()))


def spectral(kernels: ModuleType, x: Tensor, name: str, parameter: float) -> Tensor:
    batch = _as_batch(x)
    y = _record(*kernels.spectral(_array(batch), name, parameter, torch.get_num_threads()), batch)
    return y if batch is x else y.view(x.shape)


def midpoint(kernels: ModuleType, x: Tensor, y: Tensor) -> Tensor:
    return _record(*kernels.midpoint(_array(x), _array(y), torch.get_num_threads()), x, y)


def karcher_step(kernels: ModuleType, inputs: Sequence[Tensor], weights: Tensor) -> Tensor:
    mean, pull_back = kernels.mixture(
        _array(weights), [_array(x) for x in inputs], torch.get_num_threads()
    )
    # The weights' gradient comes for each matrix, and autograd sums it down to their shape.
    return _record(mean, pull_back, weights if weights.ndim == 1 else weights[:, None], *inputs)


def bimap(kernels: ModuleType, x: Tensor, weight: Tensor) -> Tensor:
    return _record(*kernels.bimap(_array(x), _array(weight), torch.get_num_threads()), x, weight)


def batch_norm(
    kernels: ModuleType, x: Tensor, bias: Tensor, running_mean: Tensor, momentum: float
) -> Tensor:
    running = _array(running_mean) if momentum else None
    y, pull_back, updated = kernels.batch_norm(
        _array(x), _array(bias), running, momentum, torch.get_num_threads()
    )
    if momentum:
        running_mean.copy_(torch.from_numpy(updated))
    return _record(y, pull_back, x, bias)
