"""Spectral functions as ONNX nodes, from a fixed number of matrix products.

For a spectrum in [l, 1], Y ← c Y exp(1 − cY) keeps it below 1 and raises l about c·e-fold. The
factor's logarithm is linear in Y, so log Y is that of the next Y, plus cY − 1 − log c. A few rounds
leave a spectrum so narrow that a polynomial gives its logarithm. The error is about 1e-6.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial
from numpy.typing import ArrayLike
from onnxscript import ir
from onnxscript import opset18 as op

from spdcore.data import Array

Value = Any
"""A tensor in the graph that is being built. Arithmetic on it adds nodes."""

# Eigenvalues down to this share of the norm are resolved.
_RESOLVED = 1e-13
_NARROW, _STEEPEST = 0.4, 12.0
# An exponent's eigenvalues may lie so far from their mean.
_REACH = 64.0


def constant(values: ArrayLike) -> Value:
    tensor: Value = ir.tensor(np.asarray(values))
    return op.Constant(value=tensor)


class Products:
    """For symmetric matrices (..., `size`, `size`) in float64."""

    def __init__(self, size: int) -> None:
        self._size, self._identity = size, constant(np.eye(size))

    def unit_logarithm(self, y: Value, low: float) -> Value:
        """For eigenvalues from `low` to 1."""
        terms, offset = [], 0.0
        while low < _NARROW:
            c = min(_STEEPEST, -math.log(low) / (1 - low))  # This brings both ends to one value.
            terms.append(y * constant(c))
            y, offset = (
                y @ self._exponential(y, -c, 1 + math.log(c), 0, 1),
                offset + 1 + math.log(c),
            )
            low *= c * math.exp(1 - c * low)
        return sum(terms, self._polynomial(lambda value: np.log(value) - offset, 8, low, 1, y))

    def logarithm(self, x: Value) -> Value:
        trace = _total(x * self._identity)
        return self.unit_logarithm(x / trace, _RESOLVED) + self._identity * op.Log(trace)

    def exponential(self, x: Value) -> Value:
        level = _total(x * self._identity) / constant(float(self._size))
        return self._exponential(x - level * self._identity, 1, 0, -_REACH, _REACH) * op.Exp(level)

    def power(self, x: Value, exponent: float) -> Value:
        return self.exponential(self.logarithm(x) * constant(exponent))

    def floored(self, x: Value, floor: float) -> Value:
        """max(X, f) = X + (A sign A − A) / 2 for A = X − f, by scaled Newton–Schulz steps."""
        above, low = x - self._diagonal(floor), _RESOLVED
        sign = above / op.Sqrt(_total(above * above) + constant(1e-60))
        while low < 1 - 1e-12:
            gain = min(1.7, math.sqrt(3 / (1 + low + low**2)))
            sign = sign @ (self._diagonal(1.5 * gain) - sign @ sign * constant(0.5 * gain**3))
            low *= gain * (1.5 - 0.5 * (gain * low) ** 2)
        return x + (above @ sign - above) * constant(0.5)

    def leading_projector(self, x: Value) -> Value:
        """With a trace of one, onto the largest eigenvalues to a part in 10⁵, for X ≥ 0."""
        for _ in range(17):
            x = x @ x
            x = x / _total(x * self._identity)
        return x

    def _diagonal(self, value: float) -> Value:
        return self._identity * constant(value)

    def _exponential(self, x: Value, slope: float, offset: float, low: float, high: float) -> Value:
        """exp(slope·X + offset) for a spectrum from `low` to `high`, by scaling and squaring."""
        width = abs(slope) * (high - low)
        degree, widest = (4, 0.3) if width <= _STEEPEST else (8, 1.0)
        halvings = max(0, math.ceil(math.log2(width / widest)))
        power = self._polynomial(
            lambda y: np.exp((slope * y + offset) / 2**halvings), degree, low, high, x
        )
        for _ in range(halvings):
            power = power @ power
        return power

    def _polynomial(
        self, function: Callable[[Array], Array], degree: int, low: float, high: float, x: Value
    ) -> Value:
        """The one that interpolates `function` from `low` to `high`, by Horner's rule."""
        fitted = Chebyshev.interpolate(function, degree, [low, high]).convert(kind=Polynomial)
        *others, second, first = map(float, fitted.coef.real)
        total = x * constant(first) + self._diagonal(second)
        for coefficient in reversed(others):
            total = total @ x + self._diagonal(coefficient)
        return total


def _total(x: Value) -> Value:
    return op.ReduceSum(x, constant([-2, -1]))
