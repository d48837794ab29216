"""Minimise ½ uᵀGu − cᵀu subject to ‖u‖ = 1, in the eigenbasis of G: the core of LESS.

u is a global minimiser exactly when H u = c for some H = G + μI that is positive semidefinite.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.linalg import vector_norm

from spdcore.declarative._rounding import over_gaps, power_of_two_below, resolution
from spdcore.linalg import decompose, is_traced

# Newton's method needs under 10 steps as a rule, and up to about 45 next to the hard case.
_MOST_NEWTON_STEPS, _EXPORTED_STEPS = 100, 48


def dot(x: Tensor, y: Tensor) -> Tensor:
    return (x * y).sum(-1, keepdim=True)


def apply(matrix: Tensor, x: Tensor) -> Tensor:
    """matrix @ x for vectors x, as a row times a matrix, which is several times faster."""
    if x.ndim == 2 and matrix.shape[:-2] == x.shape[:1]:
        return torch.bmm(x.unsqueeze(1), matrix.mT).squeeze(1)
    return torch.einsum("...j,...ij->...i", x, matrix)  # matmul would copy what it broadcasts


class SphereProblem(NamedTuple):
    """G = unit · basis diag(values) basisᵀ and c = unit · basis linear, with entries up to 2.

    The basis may keep just one direction of G's null space, if c has no part in that space.
    """

    values: Tensor
    linear: Tensor
    basis: Tensor
    unit: Tensor

    @property
    def gaps(self) -> Tensor:
        return self.values - self.values[..., :1]

    def gradient(self, y: Tensor) -> Tensor:
        return self.values * y - self.linear

    def rise(self, start: Tensor, end: Tensor) -> Tensor:
        """The change of energy between two points, without subtracting two energies."""
        return dot(self.gradient((start + end) / 2), end - start)


class Point(NamedTuple):
    """A solver's answer y (..., n) in the eigenbasis. The other fields are (..., 1)."""

    y: Tensor
    margin: Tensor
    """The least eigenvalue of H."""
    converged: Tensor
    steps: Tensor


def diagonalise(gram: Tensor, linear: Tensor) -> SphereProblem:
    """Each G is decomposed once, however many c broadcast against it."""
    values, basis = decompose(gram)
    linear = apply(basis.mT, linear)
    unit = power_of_two_below(torch.maximum(values.abs(), linear.abs()).amax(-1, keepdim=True))
    return SphereProblem(values / unit, linear / unit, basis, unit)


def minimise(problem: SphereProblem) -> Point:
    """Solves ‖y‖ = 1 for y = c / (gaps + margin), by Newton's method on 1/‖y‖ − 1.

    That function is concave, so the steps rise to its root from a lower bound and never overshoot.
    The margin is the unknown in place of μ, which would lose its digits near the hard case.
    """
    gaps, linear, eps = problem.gaps, problem.linear, torch.finfo(problem.linear.dtype).eps
    margin = (linear.abs() - gaps).amax(-1, keepdim=True).clamp_min(eps**2)
    steps = torch.zeros_like(margin, dtype=torch.int64)
    for _ in range(_EXPORTED_STEPS if is_traced() else _MOST_NEWTON_STEPS):
        curvatures = gaps + margin
        y = linear / curvatures
        square = dot(y, y)
        outside = square > 1 + 8 * eps
        if not is_traced() and not outside.any():
            break
        step = (square.sqrt() - 1) * square / dot(y, y / curvatures)
        margin = torch.where(outside, margin + step, margin)
        steps += outside
    # The hard case: even at margin zero y is too short, and the lowest eigenvector makes it up.
    missing = (1 - square).clamp_min(0) * (margin <= eps**2)
    first = (y[..., :1].square() + missing).sqrt()
    y = torch.cat([torch.where(y[..., :1] < 0, -first, first), y[..., 1:]], -1)
    return Point(y / vector_norm(y, dim=-1, keepdim=True), margin, ~outside, steps)


def free_directions(problem: SphereProblem) -> Tensor:
    """In the hard case, a mask (..., n) of the eigenspace in which the minimisers differ."""
    gaps, tie = problem.gaps, resolution(problem.values)
    lowest = gaps <= tie
    pull = vector_norm(problem.linear * lowest, dim=-1, keepdim=True)
    reach = vector_norm(over_gaps(problem.linear, gaps, tie), dim=-1, keepdim=True)
    free: Tensor = lowest & (pull <= tie) & (reach < 1 - tie)
    return free


def adjoint(problem: SphereProblem, point: Point, free: Tensor, gradient: Tensor) -> Tensor:
    """k from [[H, u], [uᵀ, 0]] [k; ν] = [gradient; 0], in O(n²). Then c̄ = k and Ḡ = −k uᵀ."""
    basis, y = problem.basis, point.y
    v = apply(basis.mT, gradient)
    k = _bordered(problem.gaps + point.margin, y, free, v)
    k = k - dot(y, k) * y  # rounding along u would swamp a small Ak
    if y.shape[-1] == gradient.shape[-1]:
        return apply(basis, k) / problem.unit
    # Outside the basis H is the margin times I. The part inside is taken off twice: what one
    # pass leaves there is rounding, which a small margin would magnify.
    outside = (gradient - apply(basis, v)) * over_gaps(~free[..., :1], point.margin, 0)
    return (apply(basis, k - apply(basis.mT, outside)) + outside) / problem.unit


def _bordered(curvatures: Tensor, y: Tensor, free: Tensor, v: Tensor) -> Tensor:
    """The same system in the eigenbasis, where H is diagonal.

    H may be singular where the bordered matrix is not. So its lowest direction is never divided
    by, but solved for together with ν. Where several are free, only the one along u counts.
    """
    first = torch.arange(y.shape[-1], device=y.device) == 0
    lowest, margin = free | first, curvatures[..., :1]
    direction = y * lowest
    length = vector_norm(direction, dim=-1, keepdim=True)
    direction = torch.where(length > 0, direction / length, first)
    inverse = over_gaps(~lowest, curvatures, 0)
    bent = inverse * y
    along, yv, yy = dot(direction, v), dot(bent, v), dot(bent, y)
    correction = (along * yy - length * yv) * direction - (length * along + margin * yv) * bent
    return inverse * v + over_gaps(correction, length.square() + margin * yy, 0)
