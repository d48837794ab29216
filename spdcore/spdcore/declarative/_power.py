"""Power iteration and simultaneous iteration, on matrices whose largest entry is about one."""

import torch
from torch import Tensor
from torch.linalg import matrix_norm, vector_norm

from spdcore.declarative._pairs import Pairs, PairSource, align, rightmost
from spdcore.declarative._rounding import resolution
from spdcore.linalg import symmetrise


def by_iteration(
    source: PairSource, start: Tensor, width: int, tolerance: float, max_steps: int
) -> Pairs:
    """Finds `width` columns at a time, each block in the complement of those before it.

    Width one is power iteration with deflation, and width k is simultaneous iteration.
    """
    A = source.matrices
    norm = _norm_bound(A.detach())
    limit = max(tolerance, resolution(A)) * norm
    # Iteration finds the largest magnitude. After the shift that is the largest value.
    least = 2 * resolution(A) * norm
    shift = least + norm * ~_is_positive(symmetrise(A.detach()), least)
    shifted = _add_to_diagonal(A, shift)
    vectors, outcomes = start[..., :0], []
    for block in start.split(width, -1):
        found, *outcome = _converge(shifted, block, vectors, limit, max_steps)
        vectors = torch.cat([vectors, found], -1)
        outcomes.append(outcome)
    settled, steps = (torch.stack(column) for column in zip(*outcomes, strict=True))
    values, order = (vectors * (A @ vectors)).sum(-2).sort(dim=-1, descending=True, stable=True)
    vectors = vectors.take_along_dim(order[..., None, :], -1)
    with torch.no_grad():
        leading, unique = (
            _certify(A, values, vectors, limit) if source.symmetric else _compare(A, values, limit)
        )
    return Pairs(values, vectors, settled.all(0) & leading, unique, steps.amax(0), limit)


def _converge(
    shifted: Tensor, block: Tensor, earlier: Tensor, limit: Tensor, max_steps: int
) -> tuple[Tensor, Tensor, Tensor]:
    """Repeats QR ← AQ until ‖Aq − (qᵀAq) q‖ is within the limit for every column q."""
    block = _orthonormalise(_deflate(block, earlier), block)
    moving = torch.ones_like(limit, dtype=torch.bool)
    steps = torch.zeros_like(limit, dtype=torch.int64)
    for _ in range(max_steps):
        image = _deflate(_times(shifted, block), earlier)
        with torch.no_grad():
            residual = image - block * (block * image).sum(-2, keepdim=True)
        block = torch.where(moving[..., None, None], _orthonormalise(image, block), block)
        steps += moving
        moving = moving & (vector_norm(residual, dim=-2).amax(-1) > limit)
        if not moving.any():
            break
    if shifted.requires_grad:
        block = _run_on(shifted, block, earlier, steps // 2 * ~moving)
    return block, ~moving, steps


def _run_on(shifted: Tensor, block: Tensor, earlier: Tensor, steps: Tensor) -> Tensor:
    """Further steps for an unrolled gradient, whose error is t rᵗ when the iterate's is rᵗ."""
    for step in range(max(steps.flatten().tolist(), default=0)):
        following = _orthonormalise(_deflate(_times(shifted, block), earlier), block)
        block = torch.where((step < steps)[..., None, None], following, block)
    return block


def _times(A: Tensor, block: Tensor) -> Tensor:
    """A @ block. In a batch, a few rows times a matrix is several times faster than that."""
    return (block.mT @ A.mT).mT


def _deflate(block: Tensor, earlier: Tensor) -> Tensor:
    # Twice, because what one pass leaves may be mostly its own rounding error.
    for _ in range(2 if earlier.shape[-1] else 0):
        block = block - earlier @ (earlier.mT @ block)
    return block


def _orthonormalise(block: Tensor, last: Tensor) -> Tensor:
    """The Q of block = QR, with the signs of the last iterate."""
    if block.shape[-1] > 1:
        return align(torch.linalg.qr(block).Q, last)
    # The shifted matrix has a positive definite symmetric part, so it flips no single vector.
    unit: Tensor = block / vector_norm(block, dim=-2, keepdim=True)
    return unit


def _certify(A: Tensor, values: Tensor, vectors: Tensor, tie: Tensor) -> tuple[Tensor, Tensor]:
    """Whether no other eigenvalue lies above the last one found, and whether none ties with one.

    A small residual shows neither. λ_k I − A, lifted clear of zero on the vectors found, has the
    gaps to the others as its eigenvalues, and a Cholesky factorisation tests their sign.
    """
    last = values[..., -1]
    lifts = values - last[..., None] + 1 + 2 * tie[..., None]
    gaps = _add_to_diagonal((vectors * lifts[..., None, :]) @ vectors.mT - A, last)
    distinct = (values.diff() < -tie[..., None]).all(-1)
    return _is_positive(gaps, 2 * tie), _is_positive(gaps, -tie) & distinct


def _compare(A: Tensor, values: Tensor, tie: Tensor) -> tuple[Tensor, Tensor]:
    """The same verdicts for nonsymmetric matrices, where only the spectrum can give them."""
    spectrum = torch.linalg.eigvals(A)
    place, gap = rightmost(spectrum, resolution(A) * spectrum.abs().amax(-1))
    shortfall = (spectrum.real.take_along_dim(place, -1) - values)[..., 0]
    return shortfall <= gap / 2 + 2 * tie, gap > tie


def _norm_bound(A: Tensor) -> Tensor:
    """(Σ σ⁸)^⅛ over the singular values. The looser Frobenius norm would slow the iteration."""
    frobenius = matrix_norm(A, keepdim=True).clamp_min(1)
    gram = (A / frobenius).mT @ (A / frobenius)
    bound: Tensor = frobenius[..., 0, 0] * matrix_norm(gram @ gram) ** 0.25
    return bound.clamp_min(1)


def _add_to_diagonal(A: Tensor, amount: Tensor) -> Tensor:
    return A + amount[..., None, None] * torch.eye(A.shape[-1], dtype=A.dtype, device=A.device)


def _is_positive(A: Tensor, ridge: Tensor) -> Tensor:
    positive: Tensor = torch.linalg.cholesky_ex(_add_to_diagonal(A, ridge)).info == 0
    return positive
