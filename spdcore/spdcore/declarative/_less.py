"""Least squares on the sphere (LESS): minimise ½‖Au − b‖² subject to ‖u‖ = 1."""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.nn.functional import pad

from spdcore.declarative import _checks, _sphere
from spdcore.declarative._descent import RECIPES, Descent
from spdcore.declarative._rounding import largest_entry, power_of_two_below
from spdcore.declarative._sphere import Point, SphereProblem, apply
from spdcore.linalg import not_converged, not_finite, require, symmetrise

SOLVERS = ("exact", *RECIPES)


class LessSolution(NamedTuple):
    """Unit vectors u (..., n), and for each problem (...) what became of it."""

    u: Tensor
    converged: Tensor
    """The solver stopped by its own rule, and at the global minimum."""
    unique: Tensor
    """No other vector is as good, at the precision in use."""
    steps: Tensor


def less(
    A: Tensor, b: Tensor, *, solver: str = "exact", tolerance: float = 1e-7, max_steps: int = 100
) -> Tensor:
    """The unit vectors u (..., n) that minimise ‖Au − b‖, for A (..., m, n) and b (..., m).

    The batch axes broadcast. `solver` is `exact`, or one of the poster's iterations: `pgd`, `rm`,
    `rm+bls1`, `rm+bls` and `rm+twd`, all but `rm` also with `+dw`. An iteration stops when a step
    changes the energy by under `tolerance` of it, or after `max_steps`. The gradient is implicit,
    whatever the solver.

    Raises `NotConvergedError` if the solver misses the global minimum, and issues a
    `NonUniqueWarning` if there are several minimisers.

    Source: Xu, Wang, Liu and Gould, PMaF, 2023.
    """
    found = solve_less(A, b, solver=solver, tolerance=tolerance, max_steps=max_steps)
    _checks.require_converged(found.converged, found.steps, solver, max_steps)
    _checks.warn_unless_unique(found.unique, "b does not fix u along A's weakest directions")
    return found.u


def solve_less(
    A: Tensor, b: Tensor, *, solver: str = "exact", tolerance: float = 1e-7, max_steps: int = 100
) -> LessSolution:
    """`less`, with a status for each problem in place of the error and the warning.

    Args:
        A, b, solver, tolerance, max_steps: As there.
    """
    _checks.require_choice("solver", solver, SOLVERS)
    _checks.require_stopping_rule(tolerance, max_steps)
    _require_system(A, b)
    problem, scale = pose(A.detach(), b.detach())
    if solver == "exact":
        point = _sphere.minimise(problem)
    else:
        descent = Descent(problem, b.detach() / scale, scale, RECIPES[solver])
        point = descent.verify(descent.run(tolerance, max_steps), tolerance)
    free = _sphere.free_directions(problem)
    u = _Less.apply(A, b, scale, problem, point, free)
    return LessSolution(u, point.converged[..., 0], ~free[..., 0], point.steps[..., 0])


def less_of_gram(gram: Tensor, linear: Tensor) -> Tensor:
    """Exact minimisers (..., p, n), given AᵀA (..., n, n) and Aᵀb for p vectors b (..., p, n)."""
    u: Tensor = _LessOfGram.apply(gram, linear)
    return u


def pose(A: Tensor, b: Tensor) -> tuple[SphereProblem, Tensor]:
    """The problem of A and b once both are divided by a scale (..., 1), and that scale."""
    largest = largest_entry(A)
    require(largest.isfinite(), not_finite)
    scale = power_of_two_below(largest)
    scaled, span = A / scale, None
    if A.shape[-2] + 1 < A.shape[-1]:
        # A wide problem lies in the span of A's rows and of any one direction that A ignores.
        span, triangle = torch.linalg.qr(pad(scaled.mT, (0, 1)))
        scaled = triangle[..., :-1].mT
    linear = apply(scaled.mT, b / scale[..., 0])
    require(linear.isfinite().all(-1), not_finite)
    problem = _sphere.diagonalise(scaled.mT @ scaled, linear)
    if span is not None:
        problem = problem._replace(basis=(problem.basis.mT @ span.mT).mT)
    return problem, scale[..., 0]


def _require_system(A: Tensor, b: Tensor) -> None:
    if A.dtype not in (torch.float32, torch.float64) or b.dtype != A.dtype:
        raise TypeError(f"expected A and b both float32 or float64, not {A.dtype} and {b.dtype}")
    batches = zip(reversed(A.shape[:-2]), reversed(b.shape[:-1]), strict=False)
    broadcast = all(left == right or 1 in (left, right) for left, right in batches)
    if A.ndim < 2 or 0 in A.shape[-2:] or b.shape[-1:] != A.shape[-2:-1] or not broadcast:
        raise ValueError(
            f"expected A (..., m, n) and b (..., m), not {tuple(A.shape)} and {tuple(b.shape)}"
        )


class _Less(torch.autograd.Function):
    """Makes a solver's answer depend on A and b."""

    @staticmethod
    def forward(
        ctx: Any,
        A: Tensor,
        b: Tensor,
        scale: Tensor,
        problem: SphereProblem,
        point: Point,
        free: Tensor,
    ) -> Tensor:
        u = apply(problem.basis, point.y)
        ctx.save_for_backward(A, b, scale, u)
        ctx.solved = problem, point, free
        return u

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        """b̄ = Ak and Ā = −(r kᵀ + Ak uᵀ), with r = Au − b: the poster's tensor B has rank two."""
        A, b, scale, u = ctx.saved_tensors
        problem, point, free = ctx.solved
        # k is of size 1/scale². Split between the factors, that stays within range.
        k = _sphere.adjoint(problem, point, free, gradient) / scale
        A_bar, b_bar = None, apply(A, k) / scale
        if ctx.needs_input_grad[0]:
            A_bar = ((b - apply(A, u)) / scale)[..., None] * k[..., None, :]
            A_bar = A_bar.addcmul_(b_bar[..., None], u[..., None, :], value=-1).sum_to_size(A.shape)
        return A_bar, b_bar.sum_to_size(b.shape), None, None, None, None


class _LessOfGram(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, gram: Tensor, linear: Tensor) -> Tensor:
        problem = _sphere.diagonalise(gram.unsqueeze(-3), linear)
        point = _sphere.minimise(problem)
        require(point.converged, not_converged)
        u = apply(problem.basis, point.y)
        ctx.save_for_backward(u)
        ctx.solved, ctx.shapes = (problem, point), (gram.shape, linear.shape)
        return u

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
        (u,), (problem, point), (gram_shape, shape) = ctx.saved_tensors, ctx.solved, ctx.shapes
        k = _sphere.adjoint(problem, point, _sphere.free_directions(problem), gradient)
        gram_bar = -(k.mT @ u).sum_to_size(gram_shape)
        return symmetrise(gram_bar), k.sum_to_size(shape)
