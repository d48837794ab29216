"""Scales and tolerances. Each is taken per problem, so that neighbours in a batch never matter."""

import math

import torch
from torch import Tensor

from spdcore.linalg import is_traced


def resolution(x: Tensor) -> float:
    """The least gap that rounding cannot explain between n = x.shape[-1] eigenvalues of size 1."""
    return 8 * math.sqrt(x.shape[-1]) * torch.finfo(x.dtype).eps


def power_of_two_below(size: Tensor) -> Tensor:
    """A unit to divide by without rounding, so that squares neither overflow nor vanish."""
    if is_traced():  # An export has float64, and no frexp.
        return torch.ones_like(size)
    return torch.ldexp(torch.ones_like(size), torch.frexp(size).exponent - 1)


def largest_entry(x: Tensor) -> Tensor:
    """The largest magnitude in each matrix, (..., 1, 1). It is NaN if any entry is."""
    x = x.detach()
    return torch.maximum(x.amax((-2, -1), keepdim=True), -x.amin((-2, -1), keepdim=True))


def over_gaps(x: Tensor, gaps: Tensor, tie: Tensor | float) -> Tensor:
    """x / gaps, and zero at ties: a turn among equally good solutions has no derivative."""
    return x / gaps.masked_fill(gaps.abs() <= tie, torch.inf)
