"""Weighted Frechet means: the M that minimises Σ w_k d²(M, X_k)."""

from collections.abc import Sequence

import torch
from torch import Tensor

from spdcore.errors import NumericalError
from spdcore.geometry._maps import geodesic
from spdcore.linalg import congruence, eigenvalues, expm, factorise, logm

# A gradient this small that has stopped shrinking is the rounding noise of ill-conditioned input.
_NOISE = 1e-4


def frechet_mean(
    points: Tensor, weights: Tensor | None = None, *, tolerance: float = 1e-10, max_steps: int = 300
) -> Tensor:
    """The M (..., n, n) that minimises Σ w_k d(M, X_k)², by Karcher flow in float64.

    Args:
        points: The SPD matrices X, (..., K, n, n).
        weights: (..., K), scaled to sum to one. By default equal.
        tolerance: The flow ends once the gradient's norm, which bounds the distance to the true
            mean, is under this or down to rounding noise.
        max_steps: If these do not get there, it raises `NumericalError`.

    Source: Karcher, 1977.
    """
    precise = points.double()
    shares = _shares(precise, weights)
    mean = (shares[..., None, None] * precise).sum(-3)
    smallest = torch.tensor(torch.inf)
    for _ in range(max_steps + 1):
        factor, whitener = factorise(mean)
        logarithms = logm(congruence(whitener[..., None, :, :], precise))
        tangent = (shares[..., None, None] * logarithms).sum(-3)
        residual = torch.linalg.matrix_norm(tangent.detach())
        if ((residual <= tolerance) | ((residual >= smallest) & (residual < _NOISE))).all():
            return mean.to(points.dtype)
        smallest = torch.minimum(smallest, residual)
        step = _step_length(logarithms.detach(), shares.detach())
        mean = congruence(factor, expm(step[..., None, None] * tangent))
    raise NumericalError(
        f"the Frechet mean did not converge in {max_steps} steps; "
        f"its gradient has norm {float(residual.max()):.1e}"
    )


def _step_length(logarithms: Tensor, shares: Tensor) -> Tensor:
    """2 / (1 + h), for a bound h on the Hessian. Unit steps diverge on widely spread points."""
    lowest, highest = eigenvalues(logarithms).aminmax(dim=-1)
    half_spread = ((highest - lowest) / 2).clamp_min(1e-8)
    return 2 / (1 + (shares * half_spread / half_spread.tanh()).sum(-1))


def recursive_mean(points: Tensor, weights: Tensor | None = None) -> Tensor:
    """An estimate of `frechet_mean` in one pass, which depends on the order of the points.

    M_k lies on the geodesic from M_{k−1} to X_k, at w_k / (w_1 + … + w_k) of the way.

    `points` are (..., K, n, n), `weights` (..., K), and the result (..., n, n).

    Source: Chakraborty et al., ManifoldNet, 2018.
    """
    return walk_geodesics(points.unbind(-3), _shares(points, weights))


def walk_geodesics(points: Sequence[Tensor], weights: Tensor) -> Tensor:
    """`recursive_mean` of K separate batches, for weights (..., K)."""
    totals = weights.cumsum(-1)
    fractions = weights / totals.masked_fill(totals == 0, 1)
    mean = points[0]
    for k in range(1, len(points)):
        mean = geodesic(mean, points[k], fractions[..., k])
    return mean


def _shares(points: Tensor, weights: Tensor | None) -> Tensor:
    if points.ndim < 3 or points.shape[-3] == 0:
        raise ValueError(f"expected points of shape (..., K, n, n), not {tuple(points.shape)}")
    count = points.shape[-3]
    weights = points.new_ones(count) if weights is None else weights.to(points.dtype)
    if weights.shape[-1:] != (count,):
        raise ValueError(f"expected {count} weights for {count} points, not {tuple(weights.shape)}")
    total = weights.sum(-1, keepdim=True)
    if not ((weights >= 0).all() and (total > 0).all()):
        raise ValueError("weights must not be negative, nor all zero")
    return weights / total
