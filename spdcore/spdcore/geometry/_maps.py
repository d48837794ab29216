"""Distances, maps and transport (Pennec, Fillard and Ayache, IJCV 2006). Batch axes broadcast.

The formulas are stated with A^½. Any L with L Lᵀ = A gives the same results, and the Cholesky
factor is the cheapest.
"""

from torch import Tensor

from spdcore.linalg import congruence, expm, factorise, log_norm, logm, powm, sqrtm


def distance(a: Tensor, b: Tensor) -> Tensor:
    """‖log(A^−½ B A^−½)‖_F, of shape (...), for SPD matrices `a` and `b` (..., n, n).

    Source: Pennec, Fillard and Ayache, IJCV 2006, as for the other maps of this metric.
    """
    _, whitener = factorise(a)
    return log_norm(congruence(whitener, b))


def exp_map(base: Tensor, tangent: Tensor) -> Tensor:
    """A^½ exp(A^−½ S A^−½) A^½: where the geodesic from `base` along `tangent` is at time one.

    A = `base` is SPD and S = `tangent` symmetric. They and the result are (..., n, n).
    """
    factor, whitener = factorise(base)
    return congruence(factor, expm(congruence(whitener, tangent)))


def log_map(base: Tensor, point: Tensor) -> Tensor:
    """A^½ log(A^−½ B A^−½) A^½: the tangent at `base` that `exp_map` takes to `point`.

    A = `base` and B = `point` are SPD. They and the symmetric result are (..., n, n).
    """
    factor, whitener = factorise(base)
    return congruence(factor, logm(congruence(whitener, point)))


def geodesic(a: Tensor, b: Tensor, t: float | Tensor) -> Tensor:
    """A^½ (A^−½ B A^−½)^t A^½, which is A at t = 0 and B at t = 1.

    `a`, `b` and the result are SPD (..., n, n). `t` is a number, or a tensor of shape (...).
    """
    factor, whitener = factorise(a)
    relative = congruence(whitener, b)
    if isinstance(t, Tensor):
        return congruence(factor, expm(t[..., None, None] * logm(relative)))
    return congruence(factor, powm(relative, t))


def transport(tangent: Tensor, source: Tensor, target: Tensor) -> Tensor:
    """E S Eᵀ with E = (B A⁻¹)^½: parallel transport along the geodesic from A to B.

    S = `tangent` is symmetric, and A = `source` and B = `target` are SPD, all (..., n, n).
    """
    factor, whitener = factorise(source)
    return congruence(factor @ sqrtm(congruence(whitener, target)) @ whitener, tangent)


def shrunk(x: Tensor, weight: float) -> Tensor:
    """(1 − a) X + a tr(X)/n I, which lifts the small eigenvalues and keeps the trace."""
    mean_eigenvalue = x.diagonal(dim1=-2, dim2=-1).mean(-1)[..., None, None]
    return (1 - weight) * x + weight * mean_eigenvalue * x.new_ones(x.shape[-1]).diag()
