"""The symmetric eigendecomposition."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from spdcore.linalg import _native
from spdcore.linalg._backend import kernels_for
from spdcore.linalg._faults import require_finite, require_square


class Eigendecomposition(NamedTuple):
    """Ascending eigenvalues (..., n), and the matching eigenvectors as columns (..., n, n)."""

    eigenvalues: Tensor
    eigenvectors: Tensor


def decompose(x: Tensor) -> tuple[Tensor, Tensor]:
    """`eigh` of the lower triangles, for callers that bring their own backward."""
    if kernels := kernels_for(x):
        return _native.eigh(kernels, x)
    require_finite(x)
    values, vectors = torch.linalg.eigh(x)
    return values, vectors


def eigenvalues(x: Tensor) -> Tensor:
    """Those of `decompose`, in no particular order and without a gradient."""
    if kernels := kernels_for(x):
        return _native.eigenvalues(kernels, x)
    require_finite(x)
    values: Tensor = torch.linalg.eigvalsh(x.detach())
    return values


class _Eigh(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor) -> tuple[Tensor, Tensor]:
        values, vectors = decompose(x)
        ctx.save_for_backward(values, vectors)
        return values, vectors

    @staticmethod
    def backward(ctx: Any, values_bar: Tensor, vectors_bar: Tensor) -> Tensor:
        values, vectors = ctx.saved_tensors
        rotation: Tensor = vectors.mT @ vectors_bar
        gaps = values[..., None, :] - values[..., :, None]
        # A turn within an eigenspace has no derivative, and cannot matter to a well-defined loss.
        inner = (rotation - rotation.mT) / (2 * gaps.masked_fill(gaps == 0, torch.inf))
        x_bar: Tensor = vectors @ (inner + torch.diag_embed(values_bar)) @ vectors.mT
        return x_bar


def eigh(A: Tensor, UPLO: str = "L") -> Eigendecomposition:
    """A = U diag(λ) Uᵀ for real symmetric matrices (..., n, n), as `torch.linalg.eigh` gives it.

    Only the triangle named by `UPLO` is read. A matrix with NaN or infinity raises
    `NonFiniteError`, which gives its position in the flattened batch. The gradient of an
    eigenvector grows without bound near a tie; `logm` and its kin stay exact there.
    """
    require_square(A)
    if UPLO not in ("L", "U"):
        raise ValueError(f"UPLO must be 'L' or 'U', not {UPLO!r}")
    lower = A if UPLO == "L" else A.mT
    return Eigendecomposition(*(_Eigh.apply(lower) if A.requires_grad else decompose(lower)))
