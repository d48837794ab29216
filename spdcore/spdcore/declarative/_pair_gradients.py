"""The implicit gradients of leading eigenpairs (λ, U). They need nothing but the solution.

Both have the form Ā = K Uᵀ, so the poster's tensor B is never built. A rule finds the part of K
that turns each vector out of the span of U; the part within the span has a closed form.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.nn.functional import pad

from spdcore.declarative._pairs import Pairs, PairSource
from spdcore.declarative._rounding import over_gaps
from spdcore.linalg import symmetrise

Rule = Callable[[Tensor, Pairs, Tensor], Tensor]


def _structured(A: Tensor, pairs: Pairs, pull: Tensor) -> Tensor:
    """[[λI − Aᵀ, U], [Uᵀ, 0]] [k; ν] = [v; 0], which is regular although λI − A is not."""
    if pairs.others is not None:
        values, vectors = pairs.others
        gaps = pairs.values[..., :, None] - values[..., None, :]
        return (over_gaps(pull.mT @ vectors, gaps, pairs.tie[..., None, None]) @ vectors.mT).mT
    U, (n, k) = pairs.vectors, pairs.vectors.shape[-2:]
    bordered = torch.cat([torch.cat([-A.mT, U], -1), pad(U.mT, (0, k))], -2)
    corner = pad(_identity(A), (0, k, 0, k))
    solved = _solve_each(lambda value: bordered + value * corner, pad(pull, (0, 0, 0, k)), pairs)
    return solved[..., :n, :]


def _fixed_point(A: Tensor, pairs: Pairs, pull: Tensor) -> Tensor:
    """Jᵀt = v and k = P t / λ, with J = I − P A / λ, at the fixed point of u ← N(P A u).

    A is shifted to make λ one. That leaves the vectors as they are, and allows λ = 0.
    """
    identity = _identity(A)
    away = identity - pairs.vectors @ pairs.vectors.mT
    constant = identity - away - A.mT @ away
    return away @ _solve_each(lambda value: constant + value * away, pull, pairs)


RULES: dict[str, Rule] = {"ddn": _structured, "ift": _fixed_point}


def _identity(A: Tensor) -> Tensor:
    return torch.eye(A.shape[-1], dtype=A.dtype, device=A.device)


def _solve_each(system: Callable[[Tensor], Tensor], right: Tensor, pairs: Pairs) -> Tensor:
    """Solves system(λ_j) x = right_j for each pair j; at a tie, with the least norm."""
    columns, tied = [], ~pairs.unique
    for value, column in zip(pairs.values.unbind(-1), right.split(1, -1), strict=True):
        matrix = system(value[..., None, None])
        solved = torch.linalg.solve_ex(matrix, column).result
        if tied.any():
            solved[tied] = torch.linalg.pinv(matrix[tied], atol=pairs.tie[tied]) @ column[tied]
        columns.append(solved)
    return torch.cat(columns, -1)


class Implicit(torch.autograd.Function):
    """Makes the pairs that a solver found in `source` depend on A, which that was made from."""

    @staticmethod
    def forward(
        ctx: Any, A: Tensor, source: PairSource, pairs: Pairs, rule: Rule
    ) -> tuple[Tensor, Tensor]:
        ctx.solved = source, pairs, rule
        return pairs.values * source.scale[..., 0], pairs.vectors.clone()

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, values_bar: Tensor, vectors_bar: Tensor) -> tuple[Tensor | None, ...]:
        source, pairs, rule = ctx.solved
        A, U, weights = source.matrices, pairs.vectors, values_bar[..., None, :]
        pull = vectors_bar / source.scale
        if not source.symmetric:  # then λ = uᵀAu is not stationary in u
            pull = pull + weights * (U.mT @ A).mT
        K = rule(A, pairs, pull) + weights * U
        if U.shape[-1] > 1:
            rotation = U.mT @ pull
            gaps = pairs.values[..., None, :] - pairs.values[..., :, None]
            K += U @ over_gaps((rotation - rotation.mT) / 2, gaps, pairs.tie[..., None, None])
        return _outer(K, U, source), None, None, None


def _outer(K: Tensor, U: Tensor, source: PairSource) -> Tensor:
    """K Uᵀ, or its symmetric part where the solver saw only that of A."""
    if source.symmetric:
        half = K / 2
        if U.shape[-1] == 1:
            return (half * U.mT).addcmul_(U, half.mT)
        return torch.cat([half, U], -1) @ torch.cat([U, half], -1).mT
    outer = K * U.mT
    if source.symmetrised is None:
        return outer
    return torch.where(source.symmetrised, symmetrise(outer), outer)
