"""Replays a recording with the operations that ONNX runtimes have, and are quick at.

A complex tensor becomes a pair of real ones. Whitening needs float64, so that is the rule, and
float32 serves where runtimes have nothing else.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from spdcore.models.exporting._recording import Recording, Step, tensors_in
from spdcore.models.exporting._spectral import eigh

# Of the operations on single entries, these run in float64.
_EXACT = {
    *("abs", "add", "addcmul", "clamp", "clamp_max", "clamp_min", "clone", "div", "eq", "exp"),
    *("ge", "gt", "isinf", "isnan", "le", "log", "lt", "masked_fill", "maximum", "minimum", "mul"),
    *("ne", "neg", "pow", "reciprocal", "relu", "rsqrt", "rsub", "sqrt", "sub", "where"),
}
_PRODUCTS = ("matmul", "mm", "addmm")
_SINGLE = ("conv", "pool", "batch_norm")
# Up to this length a Fourier transform is quicker as one product.
_LONGEST_PRODUCT = 256
_FEWEST_HALVED = 2**14


@dataclass(frozen=True)
class _Complex:
    real: Tensor
    imag: Tensor


class Replay(nn.Module):
    def __init__(self, recording: Recording) -> None:
        super().__init__()
        self._recording, self._constants = recording, dict[int, Any]()
        made = {id(recording.sample)}
        for step in recording.steps:
            for tensor in tensors_in([*step.arguments, *step.options.values()]):
                if id(tensor) not in made:
                    is_weight = step.name in _PRODUCTS and tensor is step.arguments[-1]
                    self._constants[id(tensor)] = _constant(tensor, is_weight)
            made |= set(map(id, tensors_in(step.result)))

    def forward(self, sample: Tensor) -> list[Tensor]:
        values = self._constants | {id(self._recording.sample): sample}

        def replayed(value: Any) -> Any:
            if isinstance(value, list | tuple):
                return [replayed(item) for item in value]
            return values[id(value)] if isinstance(value, Tensor) else value

        for step in self._recording.steps:
            options = {key: replayed(value) for key, value in step.options.items()}
            found = _lowered(step, replayed(step.arguments), options)
            results = found if isinstance(found, list | tuple) else [found]
            values.update(zip(map(id, tensors_in(step.result)), results, strict=True))
        return [values[id(output)] for output in self._recording.outputs]


def _constant(tensor: Tensor, is_weight: bool) -> Tensor | _Complex:
    """A copy, since the exporter would take tensors that share memory for one."""
    tensor = tensor.detach().resolve_conj().clone(memory_format=torch.contiguous_format)
    if tensor.is_complex():
        return _Complex(tensor.real.clone(), tensor.imag.clone())
    return _halved(tensor) if is_weight else tensor


def _lowered(step: Step, arguments: list[Any], options: dict[str, Any]) -> Any:
    if step.name.startswith("_fft_"):
        return _transformed(step, *arguments)
    given = [*tensors_in(step.arguments), *tensors_in(step.result)]
    if any(tensor.is_complex() for tensor in given):
        return _on_pairs(step, arguments, options)
    return _on_reals(step, arguments, options)


def _on_reals(step: Step, arguments: list[Any], options: dict[str, Any]) -> Any:
    name, operation = step.name.removesuffix("_"), step.operation
    if name in ("view", "_unsafe_view", "expand") and arguments[0].shape == step.result.shape:
        return arguments[0]
    if name in ("view", "_unsafe_view"):
        return arguments[0].reshape(arguments[1])
    if name in ("detach", "alias", "lift_fresh"):
        return arguments[0]
    if name == "_linalg_eigh":
        return eigh(arguments[0])
    if name == "diagonal":
        source = step.arguments[0]
        places = np.arange(source.numel()).reshape(source.shape)
        kept = places.diagonal(*arguments[1:])
        return arguments[0].flatten().index_select(0, torch.tensor(kept.ravel())).view(kept.shape)
    if name in _PRODUCTS and arguments[-1].dtype == torch.float16:
        # Reading the landmarks is most of an answer's time.
        product = (arguments[-2].float() @ arguments[-1].float()).double() * options.get("alpha", 1)
        return product + arguments[0] * options.get("beta", 1) if name == "addmm" else product
    is_single = torch.Tag.pointwise in operation.tags and name not in _EXACT
    results = [*tensors_in(step.result)]
    if results[0].dtype == torch.float64 and (is_single or any(x in name for x in _SINGLE)):
        found = operation(*(_cast(value, torch.float32) for value in arguments), **options)
        found = _cast(found, torch.float64)
        return arguments[0].copy_(found) if name != step.name else found
    return operation(*arguments, **options)


def _halved(matrix: Tensor) -> Tensor:
    """In 16 bits, if it is large and that changes no value, as with a kernel's landmarks."""
    is_exact = matrix.numel() >= _FEWEST_HALVED and torch.equal(matrix.half().to(matrix), matrix)
    return matrix.half() if is_exact else matrix


def _cast(value: Any, dtype: torch.dtype) -> Any:
    if isinstance(value, list | tuple):
        return [_cast(item, dtype) for item in value]
    return value.to(dtype) if isinstance(value, Tensor) and value.is_floating_point() else value


def _on_pairs(step: Step, arguments: list[Any], options: dict[str, Any]) -> Any:
    name, first = step.name, arguments[0]
    if dtype := options.get("dtype"):
        options = options | {"dtype": dtype.to_real()}

    def run(*given: Any) -> Any:
        return _on_reals(step, list(given), options)

    if name == "view_as_real":
        return torch.stack([first.real, first.imag], -1)
    if name == "view_as_complex":
        return _Complex(*first.unbind(-1))
    if name in ("_conj", "conj_physical"):
        return _Complex(first.real, -first.imag)
    if name == "abs":
        return (first.real * first.real + first.imag * first.imag).sqrt()
    if name.removesuffix("_") in ("mul", "div", "matmul", "bmm"):
        return _product(run, *arguments)
    # All else that views do to complex numbers is linear.
    real = run(*(_part(value, "real") for value in arguments))
    imag = run(*(_part(value, "imag") for value in arguments))
    return (
        list(map(_Complex, real, imag)) if isinstance(real, list | tuple) else _Complex(real, imag)
    )


def _product(times: Callable[[Any, Any], Tensor], left: Any, right: Any) -> _Complex:
    if not isinstance(right, _Complex | complex):
        return _Complex(times(left.real, right), times(left.imag, right))
    if not isinstance(left, _Complex):
        return _Complex(times(left, right.real), times(left, right.imag))
    return _Complex(
        times(left.real, right.real) - times(left.imag, right.imag),
        times(left.real, right.imag) + times(left.imag, right.real),
    )


def _part(value: Any, side: str) -> Any:
    if isinstance(value, list):
        return [_part(item, side) for item in value]
    if isinstance(value, _Complex | complex | float):
        return getattr(value, side)
    is_zero = side == "imag" and isinstance(value, Tensor) and value.is_floating_point()
    return torch.zeros_like(value) if is_zero else value


def _transformed(step: Step, x: Any, axes: Sequence[int], norm: int, last: bool | int) -> Any:
    """`last` is the length for a real result, or else says whether it is one-sided or forward."""
    (axis,), kind, source = axes, step.name.removeprefix("_fft_"), step.arguments[0]
    parts = [part.transpose(axis, -1) for part in ([x] if kind == "r2c" else [x.real, x.imag])]
    length, count = max(source.shape[axis], step.result.shape[axis]), step.result.shape[axis]
    is_forward = kind == "r2c" or (kind == "c2c" and bool(last))
    gains = np.full(source.shape[axis], length ** (-norm / 2))
    if kind == "c2r":  # Each frequency stands for its mirror image too.
        gains[1 : (length + 1) // 2] *= 2
    if length <= _LONGEST_PRODUCT:
        shape = len(parts), count, 1 if kind == "c2r" else 2
        matrix = _fourier_matrix(length, is_forward, tuple(gains), *shape)
        found = (torch.cat(parts, -1) @ torch.from_numpy(matrix)).split(count, -1)
    else:
        stacked = torch.stack([parts[0], parts[1] if parts[1:] else 0 * parts[0]], -1)
        stacked = pad(stacked * torch.from_numpy(gains)[:, None], (0, 0, 0, length - len(gains)))
        flip = torch.tensor([1, 1 if is_forward else -1], dtype=torch.float64)
        spectrum = torch.fft.fft(torch.view_as_complex(stacked * flip))
        found = (torch.view_as_real(spectrum)[..., :count, :] * flip).unbind(-1)
    real, *imag = (part.transpose(axis, -1) for part in found)
    return real if kind == "c2r" else _Complex(real, *imag)


@cache
def _fourier_matrix(
    length: int, is_forward: bool, gains: tuple[float, ...], parts: int, count: int, results: int
) -> Any:
    """From the real and imaginary `parts` side by side to those of the `results`."""
    turns = np.outer(np.arange(len(gains)), np.arange(count)) % length / length
    waves = np.array(gains)[:, None] * np.exp((-2j if is_forward else 2j) * math.pi * turns)
    blocks = np.block([[waves.real, waves.imag], [-waves.imag, waves.real]])
    return blocks[: parts * len(gains), : results * count].copy()
