"""Implicit eigendecomposition (IED): maximise tr(UᵀAU) subject to UᵀU = I."""

from functools import lru_cache
from typing import Literal, NamedTuple, get_args

import torch
from torch import Tensor

from spdcore.declarative import _checks
from spdcore.declarative._pair_gradients import RULES, Implicit
from spdcore.declarative._pairs import PairSource, align, by_eig, by_eigh
from spdcore.declarative._power import by_iteration
from spdcore.declarative._rounding import largest_entry, power_of_two_below
from spdcore.linalg import not_finite, require, require_square, symmetrise

Solver = Literal["exact", "power", "simultaneous"]
Backward = Literal["ddn", "ift", "unroll"]
Sign = Literal["fixed", "historical"]

# Asymmetry up to this share of the largest entry is rounding, perhaps from an earlier float32 step.
_ASYMMETRY = 1e-5


class Eigenpairs(NamedTuple):
    """Descending eigenvalues (..., k), and their unit eigenvectors as columns (..., n, k)."""

    values: Tensor
    vectors: Tensor


class IedSolution(NamedTuple):
    """`Eigenpairs`, and for each matrix (...) what became of it."""

    values: Tensor
    vectors: Tensor
    converged: Tensor
    """The residuals are within the tolerance, and the pairs are the leading ones."""
    unique: Tensor
    """No eigenvalue returned ties with another. It says nothing where `converged` is false."""
    steps: Tensor
    """The steps of the slowest pair; zero for the exact solver."""


def ied(
    A: Tensor,
    k: int = 1,
    *,
    solver: Solver = "exact",
    backward: Backward = "ddn",
    symmetric: bool | None = None,
    sign: Sign = "fixed",
    reference: Tensor | None = None,
    start: Tensor | None = None,
    tolerance: float = 0.0,
    max_steps: int = 10_000,
) -> Eigenpairs:
    """The k largest eigenvalues of A (..., n, n) and their eigenvectors, both differentiable.

    Any `solver` goes with any `backward`. The iterations begin at `start` (..., n, k), and stop
    when ‖Au − λu‖ is under `tolerance` times ‖A‖ or down to rounding, or after `max_steps`.

    A nonsymmetric matrix gives its rightmost eigenvalue and right eigenvector, for k = 1 only.
    `symmetric=True` takes the symmetric part of every matrix, and `False` of none.

    With `sign="fixed"` no vector points against `reference`, (n) or (..., n, k). With
    `"historical"` none points against the iterate before it, which for `exact` is `start`.

    Raises `NotConvergedError` or `ComplexEigenvalueError`, and issues a `NonUniqueWarning` at ties.

    Source: Xu, Wang, Liu and Gould, PMaF, 2023.
    """
    found = solve_ied(
        A,
        k,
        solver=solver,
        backward=backward,
        symmetric=symmetric,
        sign=sign,
        reference=reference,
        start=start,
        tolerance=tolerance,
        max_steps=max_steps,
    )
    _checks.require_converged(found.converged, found.steps, solver, max_steps)
    _checks.warn_unless_unique(found.unique, "a leading eigenvalue is repeated")
    return Eigenpairs(found.values, found.vectors)


def solve_ied(
    A: Tensor,
    k: int = 1,
    *,
    solver: Solver = "exact",
    backward: Backward = "ddn",
    symmetric: bool | None = None,
    sign: Sign = "fixed",
    reference: Tensor | None = None,
    start: Tensor | None = None,
    tolerance: float = 0.0,
    max_steps: int = 10_000,
) -> IedSolution:
    """`ied`, with a status for each matrix in place of `NotConvergedError` and the warning.

    Args:
        A, k, solver, backward, symmetric, sign, reference, start, tolerance, max_steps: As there.
    """
    _require_options(solver, backward, sign, reference, start)
    _checks.require_stopping_rule(tolerance, max_steps)
    require_square(A)
    if not 1 <= k <= A.shape[-1]:
        raise ValueError(f"k must be from 1 to the matrix size {A.shape[-1]}, not {k}")
    if solver == "exact" and backward == "ddn" and symmetric is not False and A.equal(A.mT):
        source = PairSource(A.detach(), A.new_ones(1, 1), symmetric=True)  # eigh scales for itself
    else:
        source = _prepare(A if backward == "unroll" else A.detach(), k, symmetric)
    if solver == "exact":
        pairs = by_eigh(source.matrices, k) if source.symmetric else by_eig(source.matrices)
    else:
        width = 1 if solver == "power" else k
        pairs = by_iteration(source, _start(start, A, k), width, tolerance, max_steps)
    if sign == "fixed":
        pairs = pairs._replace(vectors=align(pairs.vectors, _reference(reference, A, k)))
    elif solver == "exact":
        pairs = pairs._replace(vectors=align(pairs.vectors, _start(start, A, k)))
    if backward == "unroll":
        values, vectors = pairs.values * source.scale[..., 0], pairs.vectors
    else:
        values, vectors = Implicit.apply(A, source, pairs, RULES[backward])
    return IedSolution(values, vectors, pairs.converged, pairs.unique, pairs.steps)


def _require_options(
    solver: str, backward: str, sign: str, reference: Tensor | None, start: Tensor | None
) -> None:
    _checks.require_choice("solver", solver, get_args(Solver))
    _checks.require_choice("backward", backward, get_args(Backward))
    _checks.require_choice("sign", sign, get_args(Sign))
    if backward == "unroll" and solver != "exact" and start is not None:
        raise ValueError("unroll takes no start: from a good one, too few steps carry the gradient")
    if sign == "historical" and reference is not None:
        raise ValueError("a reference goes with sign='fixed'; sign='historical' follows start")


def _prepare(A: Tensor, k: int, symmetric: bool | None) -> PairSource:
    largest = largest_entry(A)
    require(largest.isfinite(), not_finite)
    scale = power_of_two_below(largest)
    scaled = A / scale
    if symmetric:
        return PairSource(symmetrise(scaled), scale, symmetric=True)
    close = None
    if symmetric is None:
        skew = scaled - scaled.mT
        close = skew.amax((-2, -1), keepdim=True) <= _ASYMMETRY * (largest / scale)
        part = scaled.sub(skew, alpha=0.5)
        if close.all():
            return PairSource(part, scale, symmetric=True)
        scaled = torch.where(close, part, scaled)
    if k > 1:
        raise ValueError(
            f"a nonsymmetric matrix has k = 1 only, not {k}. "
            "symmetric=True takes the symmetric part"
        )
    return PairSource(scaled, scale, symmetric=False, symmetrised=close)


def _start(given: Tensor | None, A: Tensor, k: int) -> Tensor:
    if given is None:
        return _sines(A.shape[-1], k).to(A).expand(*A.shape[:-1], k)
    return _columns("start", given, A, k)


def _reference(given: Tensor | None, A: Tensor, k: int) -> Tensor:
    if given is None:
        return _positive_column(A.shape[-1], A.dtype, A.device)
    return _columns("reference", given, A, k)


@lru_cache(maxsize=16)
def _positive_column(n: int, dtype: torch.dtype, device: torch.device) -> Tensor:
    """Against it, a vector whose entries share a sign comes out positive."""
    return (2 + _sines(n, 1)).to(device, dtype)


def _sines(n: int, k: int) -> Tensor:
    """Columns (n, k) of sin(1²), sin(2²), …, which no structured eigenvector is orthogonal to."""
    return torch.arange(1, n * k + 1, dtype=torch.float64).square().sin().view(k, n).mT


def _columns(option: str, given: Tensor, A: Tensor, k: int) -> Tensor:
    """`given` as constant columns (..., n, k) for the batch A."""
    columns = (given[:, None] if given.ndim == 1 else given).detach().to(A)
    shape = (*A.shape[:-1], k)
    sizes = zip(reversed(columns.shape), reversed(shape), strict=False)
    if not 2 <= columns.ndim <= len(shape) or any(size not in (1, full) for size, full in sizes):
        raise ValueError(f"{option} must broadcast to {shape}, which {tuple(given.shape)} does not")
    if not (columns.isfinite().all() and columns.any(-2).all()):
        raise ValueError(f"every column of {option} must be finite and not zero")
    return columns.expand(shape)
