"""The errors for bad matrices, worded once for the native kernels and the PyTorch path."""

from collections.abc import Callable

import torch
from torch import Tensor

from spdcore.errors import NonFiniteError, NotPositiveDefiniteError, NumericalError
from spdcore.linalg._backend import is_traced


def _subject(index: int | None) -> str:
    return "a mean or a bias" if index is None else f"matrix {index} of the batch"


def not_finite(index: int | None) -> NumericalError:
    return NonFiniteError(f"{_subject(index)} holds NaN or infinity, or its result overflows")


def not_positive_definite(index: int | None) -> NumericalError:
    return NotPositiveDefiniteError(
        f"{_subject(index)} is not positive definite, or too ill-conditioned for its dtype"
    )


def not_converged(index: int | None) -> NumericalError:
    return NumericalError(f"the eigensolver did not converge on {_subject(index)}")


def require(good: Tensor, fault: Callable[[int | None], NumericalError]) -> None:
    """Raise for the first matrix whose entry in `good` is false."""
    if not is_traced() and not good.all():
        raise fault(int(good.flatten().logical_not().nonzero()[0]))


def require_finite(x: Tensor) -> None:
    # One sum settles the usual case. It may overflow on finite entries, so it cannot condemn.
    if not is_traced() and not x.detach().sum().isfinite():
        require(x.isfinite().flatten(-2).all(-1), not_finite)


def require_square(x: Tensor) -> None:
    if x.dtype not in (torch.float32, torch.float64):
        raise TypeError(f"expected float32 or float64 matrices, not {x.dtype}")
    if x.ndim < 2 or x.shape[-1] != x.shape[-2]:
        raise ValueError(f"expected matrices of shape (..., n, n), not {tuple(x.shape)}")
