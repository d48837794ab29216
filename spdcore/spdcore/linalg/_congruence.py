"""Congruences X ↦ P X Pᵀ, and the Cholesky factors that whiten with them."""

import torch
from torch import Tensor

from spdcore.linalg import _faults
from spdcore.linalg._backend import is_traced
from spdcore.linalg._spectral import invsqrtm, symmetrise


def congruence(p: Tensor, x: Tensor) -> Tensor:
    """P X Pᵀ, exactly symmetric. The batch axes broadcast."""
    return symmetrise(p @ x @ p.mT)


def factorise(x: Tensor) -> tuple[Tensor, Tensor]:
    """L and L⁻¹ for SPD matrices X = L Lᵀ. L⁻¹ whitens X as X^−½ does, up to a rotation."""
    _faults.require_square(x)
    if is_traced():
        return x @ (whitener := invsqrtm(x)), whitener
    _faults.require_finite(x)
    factor, failures = torch.linalg.cholesky_ex(symmetrise(x))
    _faults.require(failures == 0, _faults.not_positive_definite)
    identity = torch.eye(x.shape[-1], dtype=x.dtype, device=x.device)
    return factor, torch.linalg.solve_triangular(factor, identity, upper=False)
