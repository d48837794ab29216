"""Eigendecompositions and spectral functions of batches of symmetric matrices (..., n, n).

On the CPU they run in native kernels with one matrix per SIMD lane. GPUs, large matrices and very
small batches go to PyTorch. Dtype and device follow the input.
"""

from spdcore.linalg._backend import available_backends, backend, is_traced, traced, using_backend
from spdcore.linalg._congruence import congruence, factorise
from spdcore.linalg._eigh import decompose, eigenvalues, eigh
from spdcore.linalg._faults import not_converged, not_finite, require, require_square
from spdcore.linalg._fused import bimap, blocks, midpoint, mixtures, pooling, recentre
from spdcore.linalg._native import Block, Terms
from spdcore.linalg._spectral import (
    expm,
    floor_eigenvalues,
    identity_like,
    invsqrtm,
    log_norm,
    logm,
    powm,
    sqrtm,
    symmetrise,
)
from spdcore.linalg._triangle import LEAST_EXPONENT, Solve, Triangle, ridge_solver
from spdcore.linalg._views import (
    convolved,
    crossings,
    lift,
    moments,
    products_with,
    tangent_entries,
    warped_distances,
)

__all__ = [
    "available_backends",
    "backend",
    "eigh",
    "expm",
    "floor_eigenvalues",
    "invsqrtm",
    "logm",
    "powm",
    "sqrtm",
    "using_backend",
]
