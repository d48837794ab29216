"""Chooses between the native kernels and PyTorch: once per process, then for each batch."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any

import numpy as np
import torch
from torch import Tensor

from spdcore.errors import SettingsError

Array = np.ndarray[Any, Any]
StandIn = Callable[[Tensor, str, float], Tensor]
"""From matrices, a function's name and its parameter."""

# Past these sizes a group of matrices outgrows the cache, and LAPACK's blocked algorithms win.
_LARGEST_SIZE = {
    "baseline": {torch.float32: 64, torch.float64: 32},
    "avx2": {torch.float32: 128, torch.float64: 100},
    "avx512": {torch.float32: 128, torch.float64: 100},
}
# A group takes as long with one lane in use as with all: about as long as LAPACK takes for one
# matrix for every 16 rows.
_ROWS_PER_MATRIX = 16
# By what torch has found the processor and the operating system to support.
_WIDER_SETS = {"AVX2": ("avx2",), "AVX512": ("avx2", "avx512")}

_forced: str | None = None
stand_in = ContextVar[StandIn | None]("stand_in", default=None)


@cache
def _load(name: str) -> ModuleType:
    return import_module(f"spdcore.linalg._kernels_{name}")


@cache
def available_backends() -> tuple[str, ...]:
    """What this installation can run on this processor, from the slowest to the fastest."""
    runnable = ("baseline", *_WIDER_SETS.get(torch.backends.cpu.get_cpu_capability(), ()))
    return ("torch", *(name for name in runnable if find_spec(f"spdcore.linalg._kernels_{name}")))


def _checked(name: str) -> str:
    if name not in available_backends():
        raise SettingsError(
            f"the kernels {name!r} cannot run here; choose from {', '.join(available_backends())}"
        )
    return name


@cache
def _default() -> str:
    return _checked(os.environ.get("SPDNAS_KERNELS") or available_backends()[-1])


def backend() -> str:
    """The kernels in use on the CPU: `native (avx2)` and the like, or `torch`."""
    name = _forced or _default()
    return name if name == "torch" else f"native ({name})"


@contextmanager
def using_backend(name: str) -> Iterator[None]:
    """Within the block the whole process uses `name`, one of `available_backends()`."""
    global _forced
    previous, _forced = _forced, _checked(name)
    try:
        yield
    finally:
        _forced = previous


@contextmanager
def traced(spectral: StandIn) -> Iterator[None]:
    """Within the block this thread takes the same steps for any values, as an export needs.

    It uses no kernels, checks no values, and leaves functions of matrices to `spectral`.
    """
    token = stand_in.set(spectral)
    try:
        yield
    finally:
        stand_in.reset(token)


def is_traced() -> bool:
    return stand_in.get() is not None


def installed_kernels(x: Tensor) -> ModuleType | None:
    """The native module, if there is one for x's device and dtype, whatever its size."""
    name = _forced or _default()
    is_served = name != "torch" and x.is_cpu and x.dtype in _LARGEST_SIZE[name]
    return _load(name) if is_served and not is_traced() else None


def kernels_for(x: Tensor) -> ModuleType | None:
    """The native module for the matrices x, or None where PyTorch is faster or the only way."""
    name = _forced or _default()
    n = x.shape[-1]
    if name == "torch" or not x.is_cpu or not 0 < n <= _LARGEST_SIZE[name].get(x.dtype, 0):
        return None
    return _load(name) if x.numel() * _ROWS_PER_MATRIX >= n**3 and not is_traced() else None


def as_array(x: Tensor) -> Array:
    """x's memory. Only the batch axes may be strided, which lets slices and broadcasts pass."""
    if not x.is_contiguous() and x.stride()[-2:] != (x.shape[-1], 1):
        x = x.contiguous()
    return x.numpy(force=True)
