"""Scalar functions of eigenvalues, with divided differences that stay exact at ties.

`slope(a, b, p)` is (f(a) − f(b)) / (a − b) for a ≥ b, and f′(a) where they are equal. Through
log1p and expm1 no digits cancel, so nothing needs a threshold for what counts as a tie.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor


class ScalarFunction(NamedTuple):
    value: Callable[[Tensor, float], Tensor]
    slope: Callable[[Tensor, Tensor, float], Tensor]
    needs_positive: bool


def _over_argument(function: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
    """function(x) / x, for a function that leaves zero with slope one."""
    return torch.where(x == 0, 1.0, function(x) / x)


def _log_slope(a: Tensor, b: Tensor, _: float = 0) -> Tensor:
    return _over_argument(torch.log1p, (a - b) / b) / b


def _exp_slope(a: Tensor, b: Tensor, _: float) -> Tensor:
    return a.exp() * _over_argument(torch.expm1, b - a)


def _power_slope(a: Tensor, b: Tensor, exponent: float) -> Tensor:
    inner = exponent * _log_slope(a, b)
    return b.pow(exponent) * inner * _over_argument(torch.expm1, inner * (a - b))


def _inverse_sqrt_slope(a: Tensor, b: Tensor, _: float) -> Tensor:
    return -a.rsqrt() * b.rsqrt() / (a.sqrt() + b.sqrt())


def _floor_slope(a: Tensor, b: Tensor, floor: float) -> Tensor:
    return torch.where(a == b, a > floor, (a.clamp_min(floor) - b.clamp_min(floor)) / (a - b))


FUNCTIONS = {
    "log": ScalarFunction(lambda x, _: x.log(), _log_slope, True),
    "exp": ScalarFunction(lambda x, _: x.exp(), _exp_slope, False),
    "sqrt": ScalarFunction(lambda x, _: x.sqrt(), lambda a, b, _: 1 / (a.sqrt() + b.sqrt()), True),
    "inverse_sqrt": ScalarFunction(lambda x, _: x.rsqrt(), _inverse_sqrt_slope, True),
    "power": ScalarFunction(torch.pow, _power_slope, True),
    "floor": ScalarFunction(torch.clamp_min, _floor_slope, False),
}
