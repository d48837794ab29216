"""Array helpers. Work goes in batches, so that memory does not grow with the data set."""

import itertools
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from spdcore.cores import side_by_side

Array = NDArray[Any]
Floats = NDArray[np.float64]
Rows = NDArray[np.int64]
_Result = TypeVar("_Result")

_BATCH_VALUES, _BATCHES_IN_A_PIECE = 2**17, 4


def chunks(count: int, values_each: int) -> Iterator[slice]:
    """Slices of `range(count)` that each cover about a megabyte."""
    step = max(1, _BATCH_VALUES // max(1, values_each))
    return (slice(start, start + step) for start in range(0, count, step))


@lru_cache(maxsize=256)
def fast_length(least: int) -> int:
    """For a Fourier transform: the next with no prime factor above 5. SciPy is slow to import."""
    return next(length for length in itertools.count(least) if 30**40 % length == 0)


def is_ragged(X: Array) -> bool:
    """Samples of unequal length are kept as a vector of arrays."""
    return bool(X.dtype == object)


def dtype_of(X: Array) -> np.dtype[np.generic]:
    return np.result_type(*{sample.dtype for sample in X}) if is_ragged(X) else X.dtype


def mean_size(X: Array) -> int:
    """The values in a sample."""
    return int(sum(sample.size for sample in X) // len(X) if is_ragged(X) else X[0].size)


def batches(X: Array, rows: Rows) -> Iterator[tuple[Rows, Array]]:
    """Some of `rows` and their samples in double precision, until all have been given."""
    if not is_ragged(X):
        for part in chunks(len(rows), X[0].size):
            yield rows[part], widened(X[rows[part]])
        return
    by_shape = defaultdict(list)
    for row in rows:
        by_shape[X[row].shape].append(row)
    for alike in map(np.array, by_shape.values()):
        for part in chunks(len(alike), X[alike[0]].size):
            yield alike[part], widened(np.stack(list(X[alike[part]])))


def in_pieces(function: Callable[[Rows], _Result], X: Array, rows: Rows) -> list[_Result]:
    """The `function` of some of `rows` at a time, side by side."""
    parts = chunks(len(rows), mean_size(X) // _BATCHES_IN_A_PIECE)
    return side_by_side(function, (rows[part] for part in parts))


def widened(values: Array) -> Array:
    with np.errstate(all="ignore"):  # a signalling NaN is found later, with the other NaNs
        return values.astype(np.complex128 if np.iscomplexobj(values) else np.float64, copy=False)


def library_of(values: object) -> Any:
    """NumPy, or torch for a tensor. Code that calls it serves views and exports too."""
    return np if isinstance(values, np.ndarray | np.generic | float) else sys.modules["torch"]


def adjoint(matrices: Array) -> Array:
    return matrices.mT.conj()


def traces(matrices: Array) -> Floats:
    total: Floats = library_of(matrices).einsum("...ii->...", matrices).real
    return total


def add_to_diagonal(matrices: Array, amounts: Array) -> None:
    np.einsum("...ii->...i", matrices)[...] += amounts[..., None]


def shrunk_by(matrices: Array, weights: Array | float) -> Array:
    """(1 − a) X + a tr(X)/n I, with one weight a for all matrices or one for each."""
    library, size = library_of(matrices), matrices.shape[-1]
    shares = library.asarray(weights, dtype=library.float64)[..., None, None]
    ridges = shares / size * traces(matrices)[..., None, None]
    shrunk: Array = (1 - shares) * matrices + ridges * library.eye(size)
    return shrunk


def divided(numerator: Array, denominator: Array) -> Array:
    """The quotient, with 1 in place of a denominator that is not positive."""
    quotient: Array = numerator / library_of(denominator).where(denominator > 0, denominator, 1)
    return quotient


def some_of(rows: Rows, most: int) -> Rows:
    """A fixed random choice. Every k-th row could fall in step with the order of the classes."""
    if len(rows) <= most:
        return rows
    return np.sort(np.random.default_rng(0).choice(rows, most, replace=False))
