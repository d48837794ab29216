"""Finds the samples that cannot be used. Each is judged alone, relative to its own scale."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from spdcore.data.samples._arrays import Array, Rows, adjoint, divided, dtype_of, some_of, widened
from spdcore.data.samples._wording import listing
from spdcore.errors import DataError

if TYPE_CHECKING:
    from spdcore.data.samples._layout import SampleLayout

Faults = dict[int, str]
"""What is wrong with each sample that is set aside, by its row."""

# Within these bounds the fourth powers that the estimators take stay finite.
_SMALLEST, _LARGEST = 1e-60, 1e60
# Matrices are often computed in single precision or printed with few digits, and then stored wider.
_ROUNDING = 1e-4
_PROBED = 25
# Each fault is that of the magnitudes up to its bound. NaN sorts last.
_VALUE_BOUNDS = np.array([_SMALLEST, _LARGEST, np.finfo(float).max, np.inf])
_VALUE_FAULTS = np.array(
    ["is all zero", "", f"holds a value above {_LARGEST:g}", "holds infinity", "holds NaN"], object
)


class NoUsableSampleError(DataError):
    """Every sample has one of the `faults`."""

    def __init__(self, message: str, faults: Faults | None = None) -> None:
        super().__init__(message)
        self.faults = faults or {}


def find_faults(
    X: Array,
    layout: "SampleLayout",
    shortest: int,
    widest: float | None,
    unreadable: Mapping[int, str],
) -> Faults:
    """A signal needs `shortest` time steps, and its values may span `widest` at most."""
    faults: Faults = {}
    for rows, batch in layout.batches(X, np.arange(len(X))):
        if layout.kind == "matrices":
            found = _matrix_faults(batch, _rounding_tolerance(dtype_of(X)))
        else:
            found = _signal_faults(batch, shortest, widest)
        faults |= {int(row): fault for row, fault in zip(rows, found, strict=True) if fault}
    return {row: unreadable.get(row, fault) for row, fault in sorted(faults.items())}


def usable_rows(count: int, faults: Faults, notices: Sequence[str]) -> Rows:
    """Those without a fault. If there is none, it raises with the `notices`."""
    if len(faults) == count:
        raise NoUsableSampleError(f"no sample is usable. {' '.join(notices)}", faults)
    return np.delete(np.arange(count), list(faults))


def describe_faults(faults: Faults, sources: Sequence[str] | None) -> list[str]:
    """A sentence for each kind of fault."""
    by_kind = defaultdict(list)
    for row, fault in sorted(faults.items()):
        by_kind[fault.partition(" (")[0]].append(row)
    sentences = []
    for kind, rows in by_kind.items():
        names = listing(f"{row} ({sources[row]})" if sources else row for row in rows)
        if len(rows) == 1:
            sentences.append(f"Set aside sample {names}, which {faults[rows[0]]}.")
        else:
            example = "" if faults[rows[0]] == kind else f"; the first {faults[rows[0]]}"
            sentences.append(f"Set aside {len(rows)} samples: {names}. Each {kind}{example}.")
    return sentences


def _rounding_tolerance(dtype: np.dtype[np.generic]) -> float:
    """The asymmetry or negative eigenvalue, relative to a matrix's size, that rounding explains."""
    return max(_ROUNDING, 4 * resolution(dtype))


def resolution(dtype: np.dtype[np.generic]) -> float:
    """The relative spacing of the stored numbers."""
    return float(np.finfo(dtype.name if dtype.kind in "fc" else "float64").eps)


def value_faults(batch: Array) -> Array:
    """For each sample, what is wrong with its numbers, or an empty string."""
    largest = np.abs(batch).reshape(len(batch), -1).max(axis=1, initial=0)
    faults: Array = _VALUE_FAULTS[np.searchsorted(_VALUE_BOUNDS, largest)]
    return faults


def _matrix_faults(batch: Array, tolerance: float) -> Array:
    """The same for samples of shape (channels, n, n), which must be positive semidefinite."""
    faults = value_faults(batch)
    sound = np.flatnonzero(faults == "")
    matrices = batch[sound]
    lowest = _lowest_eigenvalues(matrices)
    for row, skew, low in zip(sound, _asymmetry(matrices).max(axis=1), lowest, strict=True):
        if skew > tolerance:
            faults[row] = f"is not symmetric (off by {skew:.2g} of its largest entry)"
        elif low < -tolerance:
            faults[row] = f"is indefinite (an eigenvalue is {low:.2g} of the largest)"
    return faults


def _lowest_eigenvalues(matrices: Array) -> Array:
    """Each sample's, over its largest; or zeros, if a much cheaper test finds none negative."""
    with suppress(np.linalg.LinAlgError):
        np.linalg.cholesky(matrices)
        return np.zeros(len(matrices))
    eigenvalues = np.linalg.eigvalsh(matrices)
    lowest: Array = divided(eigenvalues[..., 0], np.abs(eigenvalues).max(axis=-1)).min(axis=1)
    return lowest


def _signal_faults(batch: Array, shortest: int, widest: float | None) -> Array:
    """The same for samples with time as their last axis."""
    faults = value_faults(batch)
    if batch.shape[-1] < shortest:
        faults[:] = f"is too short ({batch.shape[-1]} time steps, where {shortest} are needed)"
    else:
        constant = (batch == batch[..., :1]).reshape(len(batch), -1).all(axis=1)
        faults[constant & (faults == "")] = "is constant in time"
    if widest is not None:
        spans = np.ptp(np.nan_to_num(batch.real), axis=-1).max(axis=(1, 2))
        for place in np.flatnonzero((spans > widest) & (faults == "")):
            faults[place] = f"spans more than data.epochs.reject ({spans[place]:.3g})"
    return faults


def _asymmetry(matrices: Array) -> Array:
    difference = np.abs(matrices - adjoint(matrices)).max(axis=(-2, -1))
    return divided(difference, np.abs(matrices).max(axis=(-2, -1)))


def _probe(X: Array) -> Array | None:
    """A few samples with sound numbers, as (samples, channels, n, n), if they are square."""
    if X.ndim < 3 or X.shape[-1] != X.shape[-2] or X.shape[-1] < 2 or not X.size:
        return None
    most = max(3, min(_PROBED, 2**21 // X[0].size))
    batch = widened(X[some_of(np.arange(len(X)), most)])
    batch = batch.reshape(len(batch), -1, *X.shape[-2:])
    np.einsum("...ii->...i", batch)[lack_diagonals(batch)] = 0
    sound: Array = batch[value_faults(batch) == ""]
    return sound if len(sound) else None


def look_symmetric(X: Array) -> bool:
    """Whether most samples are symmetric in their last two axes."""
    if (batch := _probe(X)) is None:
        return False
    return bool(np.median(_asymmetry(batch).max(axis=1)) <= _rounding_tolerance(X.dtype))


def semidefinite_share(X: Array) -> float:
    """About what share of the samples are positive semidefinite matrices."""
    if (batch := _probe(X)) is None:
        return 0
    return float(np.mean(_matrix_faults(batch, _rounding_tolerance(X.dtype)) == ""))


def lack_diagonals(matrices: Array) -> Array:
    """For each matrix, whether its whole diagonal is zero, NaN or infinite."""
    diagonals = np.diagonal(matrices, axis1=-2, axis2=-1)
    lacking: Array = ((diagonals == 0) | ~np.isfinite(diagonals)).all(axis=-1)
    return lacking
