"""Functions of symmetric matrices, f(X) = U f(Λ) Uᵀ.

They share one backward (Daleckii and Krein): X̄ = U (F ∘ Uᵀ Ȳ U) Uᵀ, where F holds the divided
differences of f. Each acts on the symmetric part of its argument.
"""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from spdcore.linalg import _faults, _native
from spdcore.linalg._backend import is_traced, kernels_for, stand_in
from spdcore.linalg._eigh import decompose, eigenvalues
from spdcore.linalg._functions import FUNCTIONS, ScalarFunction


def identity_like(x: Tensor) -> Tensor:
    return torch.eye(x.shape[-1], dtype=x.dtype, device=x.device)


def symmetrise(x: Tensor) -> Tensor:
    """(X + Xᵀ) / 2"""
    return (x + x.mT) / 2


class _Spectral(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, function: ScalarFunction, parameter: float) -> Tensor:
        values, vectors = decompose(symmetrise(x))
        if function.needs_positive:
            _faults.require((values > 0).all(-1), _faults.not_positive_definite)
        mapped = function.value(values, parameter)
        _faults.require(mapped.isfinite().all(-1), _faults.not_finite)
        ctx.save_for_backward(values, vectors)
        ctx.function, ctx.parameter = function, parameter
        return symmetrise((vectors * mapped[..., None, :]) @ vectors.mT)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        values, vectors = ctx.saved_tensors
        a, b = values[..., :, None], values[..., None, :]
        slopes = ctx.function.slope(torch.maximum(a, b), torch.minimum(a, b), ctx.parameter)
        inner = slopes * (vectors.mT @ gradient @ vectors)
        return symmetrise(vectors @ inner @ vectors.mT), None, None


def _apply(x: Tensor, name: str, parameter: float = 0.0) -> Tensor:
    _faults.require_square(x)
    if kernels := kernels_for(x):
        return _native.spectral(kernels, x, name, parameter)
    if spectral := stand_in.get():
        return spectral(x, name, parameter)
    y: Tensor = _Spectral.apply(x, FUNCTIONS[name], parameter)
    return y


def logm(x: Tensor) -> Tensor:
    """U log(Λ) Uᵀ for SPD matrices `x` = U Λ Uᵀ, (..., n, n).

    Like its kin it has the gradient U (F ∘ Uᵀ G U) Uᵀ, where F holds the function's divided
    differences between the eigenvalues, and its derivative where they tie.

    Source: the theorem of Daleckii and Krein.
    """
    return _apply(x, "log")


def log_norm(x: Tensor) -> Tensor:
    """The Frobenius norm of `logm`. Only its gradient needs the eigenvectors."""
    if x.requires_grad or is_traced():
        norm: Tensor = torch.linalg.matrix_norm(logm(x))
        return norm
    values = eigenvalues(symmetrise(x))
    _faults.require((values > 0).all(-1), _faults.not_positive_definite)
    return values.log().square().sum(-1).sqrt()


def expm(x: Tensor) -> Tensor:
    """U exp(Λ) Uᵀ for symmetric matrices `x` = U Λ Uᵀ, (..., n, n)."""
    return _apply(x, "exp")


def sqrtm(x: Tensor) -> Tensor:
    """U Λ^½ Uᵀ for SPD matrices `x` = U Λ Uᵀ, (..., n, n)."""
    return _apply(x, "sqrt")


def invsqrtm(x: Tensor) -> Tensor:
    """U Λ^−½ Uᵀ for SPD matrices `x` = U Λ Uᵀ, (..., n, n)."""
    return _apply(x, "inverse_sqrt")


def powm(x: Tensor, exponent: float) -> Tensor:
    """U Λ^p Uᵀ for SPD matrices `x` = U Λ Uᵀ, (..., n, n), and any real p = `exponent`."""
    return _apply(x, "power", exponent)


def floor_eigenvalues(x: Tensor, floor: float) -> Tensor:
    """U max(Λ, `floor`) Uᵀ for symmetric `x` (..., n, n); x itself if that changes nothing."""
    _faults.require_square(x)
    return x if not is_traced() and _exceeds(x, floor) else _apply(x, "floor", floor)


def _exceeds(x: Tensor, floor: float) -> bool:
    """X − floor·I has a Cholesky factor exactly when all eigenvalues lie above the floor."""
    if kernels := kernels_for(x):
        return _native.exceeds(kernels, x, floor)
    shifted = symmetrise(x.detach())
    _faults.require_finite(shifted)
    shifted.diagonal(dim1=-2, dim2=-1).sub_(floor)
    return not torch.linalg.cholesky_ex(shifted).info.any()
