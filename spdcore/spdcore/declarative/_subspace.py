"""IED's solution as the projector U_k U_kᵀ, which has no signs and needs only the gap after k."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from spdcore.declarative._pairs import tie_width
from spdcore.declarative._rounding import over_gaps
from spdcore.linalg import decompose, symmetrise


def rank_for(size: int, share: float) -> int:
    """That share of the directions, but at least one, and never all."""
    return max(1, min(int(share * size), size - 1))


def leading_projector(x: Tensor, k: int) -> Tensor:
    """The projector onto the k leading eigenvectors of symmetric matrices (..., n, n).

    Eigenvalues that tie across the cut share the places left. That gives the mean of all the
    equally good projectors, so the result is unique even at the identity, where it is (k/n) I.
    """
    projector: Tensor = _Projector.apply(x, k)
    return projector


def low_rank(x: Tensor, k: int) -> Tensor:
    """U_k Λ_k U_kᵀ + σ (I − U_k U_kᵀ), where σ is the mean of the n − k other eigenvalues.

    That is the covariance of probabilistic PCA. It keeps the trace, and SPD matrices stay SPD.
    """
    identity = torch.eye(x.shape[-1], dtype=x.dtype, device=x.device)
    rest = identity - leading_projector(x, k)
    level = (rest * x).sum((-2, -1), keepdim=True) / (x.shape[-1] - k)
    return symmetrise(x + rest @ (level * identity - x))


class _Projector(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, k: int) -> Tensor:
        values, vectors = decompose(x)
        tie, lead = tie_width(values)[..., None], values - values[..., -k, None]
        above, level = (lead > tie).to(x.dtype), (lead.abs() <= tie).to(x.dtype)
        weights = above + level * (k - above.sum(-1, keepdim=True)) / level.sum(-1, keepdim=True)
        ctx.save_for_backward(values, vectors, weights)
        return symmetrise((vectors * weights[..., None, :]) @ vectors.mT)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        values, vectors, weights = ctx.saved_tensors
        rises, gaps = (x[..., :, None] - x[..., None, :] for x in (weights, values))
        inner = over_gaps(rises, gaps, tie_width(values)[..., None, None])
        return symmetrise(vectors @ (inner * (vectors.mT @ gradient @ vectors)) @ vectors.mT), None
