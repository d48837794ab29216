"""The poster's iterations for LESS: u ← N(u − wηp), from N(A⁺b).

A⁺b takes a decomposition anyway, and the rules do not depend on the basis. So they run in the
eigenbasis of AᵀA, where a step costs O(n).
"""

import math
from typing import Literal, NamedTuple

import torch
from torch import Tensor
from torch.linalg import vector_norm

from spdcore.declarative._rounding import over_gaps, resolution
from spdcore.declarative._sphere import Point, SphereProblem, dot, minimise

_BACKTRACKING, _DECAY = 0.8, 0.9
_MOST_DECAYS = 400  # enough to shrink any step below rounding


class DescentRule(NamedTuple):
    riemannian: bool
    search: Literal["bls1", "bls", "twd"] | None
    weighted: bool


RECIPES = {
    "pgd": DescentRule(False, None, False),
    "pgd+dw": DescentRule(False, None, True),
    "rm": DescentRule(True, None, False),
    "rm+bls1": DescentRule(True, "bls1", False),
    "rm+bls1+dw": DescentRule(True, "bls1", True),
    "rm+bls": DescentRule(True, "bls", False),
    "rm+bls+dw": DescentRule(True, "bls", True),
    "rm+twd": DescentRule(True, "twd", False),
    "rm+twd+dw": DescentRule(True, "twd", True),
}


class Descent:
    """One recipe on a batch of problems that came from A and b, both divided by `scale`."""

    def __init__(
        self, problem: SphereProblem, b: Tensor, scale: Tensor, recipe: DescentRule
    ) -> None:
        self._problem, self._recipe = problem, recipe
        self._eps = torch.finfo(b.dtype).eps
        self._energy_at_zero = dot(b, b / problem.unit) / 2
        self._log_unit_step = problem.unit.log() + 2 * scale.log()
        cutoff = resolution(problem.values) * problem.values[..., -1:]
        self._centre = over_gaps(problem.linear, problem.values, cutoff)
        self._inner = vector_norm(self._centre, dim=-1, keepdim=True) < 1

    def run(self, tolerance: float, max_steps: int) -> Point:
        """Each problem stops once a step changes its energy by under `tolerance` of it."""
        problem = self._problem
        y = _normalise(self._centre, otherwise=self._centre.shape[-1] ** -0.5)
        moving = torch.ones_like(self._inner)
        steps = torch.zeros_like(moving, dtype=torch.int64)
        for _ in range(max_steps):
            last, y = y, torch.where(moving, self._step(y, moving), y)
            steps += moving
            slope = vector_norm(problem.gradient(y), dim=-1, keepdim=True)
            rounding = self._eps * (slope + self._eps)
            moving &= problem.rise(last, y).abs() > tolerance * self._energy(y) + rounding
            if not moving.any():
                break
        return Point(y, problem.values[..., :1] - dot(y, problem.gradient(y)), ~moving, steps)

    def verify(self, point: Point, tolerance: float) -> Point:
        """The energy also stops changing at a saddle, at a local minimum, and when w vanishes."""
        excess = self._problem.rise(minimise(self._problem).y, point.y)
        allowed = math.sqrt(max(tolerance, self._eps)) * self._energy(point.y) + resolution(point.y)
        return point._replace(converged=point.converged & (excess <= allowed))

    def _energy(self, y: Tensor) -> Tensor:
        return (self._energy_at_zero + dot(self._problem.gradient(y / 2), y)).clamp_min(0)

    def _tangent(self, y: Tensor) -> Tensor:
        gradient = self._problem.gradient(y)
        return gradient - dot(y, gradient) * y

    def _step(self, y: Tensor, moving: Tensor) -> Tensor:
        recipe = self._recipe
        p = self._tangent(y) if recipe.riemannian else self._problem.gradient(y)
        best = 1 / dot(self._problem.values, _normalise(p).square()).clamp_min(self._eps)
        weight = self._direction_weight(y) if recipe.weighted else torch.ones_like(best)
        if recipe.search == "twd":
            return self._decay(y, p, weight * best, moving)
        length = weight * best
        if recipe.search is not None:
            first = self._log_unit_step if recipe.search == "bls1" else best.log()
            length = _backtrack(weight.log() + first, best.log())
        return _normalise(y - length * p, otherwise=y)

    def _direction_weight(self, y: Tensor) -> Tensor:
        cosine = dot(y, _normalise(self._problem.gradient(y)))
        return (1 - torch.where(self._inner, cosine, -cosine)).clamp_min(0)

    def _decay(self, y: Tensor, p: Tensor, length: Tensor, moving: Tensor) -> Tensor:
        """Shortens the step until the tangent gradient at its end no longer points against p."""
        noise = self._eps * vector_norm(p, dim=-1, keepdim=True)
        for _ in range(_MOST_DECAYS):
            end = _normalise(y - length * p, otherwise=y)
            overshot = moving & (dot(p, self._tangent(end)) < -noise)
            if not overshot.any():
                break
            length = torch.where(overshot, _DECAY * length, length)
        return end


def _backtrack(log_first: Tensor, log_best: Tensor) -> Tensor:
    """The first length t of a backtracking search with f(u − tp) ≤ f(u) − ½t‖p‖².

    f is quadratic, so that holds exactly when t is at most the best length, and needs no loop.
    """
    shrink = math.log(_BACKTRACKING)
    return (log_first + shrink * ((log_best - log_first) / shrink).ceil().clamp_min(0)).exp()


def _normalise(x: Tensor, otherwise: Tensor | float = 0.0) -> Tensor:
    length = vector_norm(x, dim=-1, keepdim=True)
    return torch.where(length > 0, x / length, otherwise)
