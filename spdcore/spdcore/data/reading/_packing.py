"""Matrices that are stored as one row of numbers each."""

import math

import numpy as np

from spdcore.data.reading._files import Reading
from spdcore.data.samples import (
    AmbiguousDataError,
    Array,
    enforce,
    look_semidefinite,
    look_symmetric,
    some_of,
)
from spdcore.errors import DataError
from spdcore.spec import ReadSettings

_PROBED = 15


def size_for(width: int, packing: str) -> int | None:
    """The n for which a row of `width` values holds an n×n matrix."""
    size = math.isqrt(width) if packing == "full" else (math.isqrt(8 * width + 1) - 1) // 2
    needed = size**2 if packing == "full" else size * (size + 1) // 2
    return size if size >= 2 and needed == width else None


def find_packing(rows: Array, read: ReadSettings) -> str | None:
    """The packing under which `rows` are matrices. Of a triangle's two orders, one gives no PSD."""
    width = rows.shape[1]
    if read.packing != "auto" and size_for(width, read.packing):
        return read.packing
    probe = rows[some_of(np.arange(len(rows)), _PROBED)]
    if size_for(width, "full") and look_symmetric(_unpacked(probe, "full")):
        return "full"
    if not (size := size_for(width, "upper")):
        return None
    orders = ["upper", "lower"] if size > 2 else ["upper"]
    fitting = [order for order in orders if look_semidefinite(_unpacked(probe, order))]
    if len(fitting) > 1:
        raise AmbiguousDataError(
            "the rows could be upper or lower triangles", "data.read.packing", fitting
        )
    return fitting[0] if fitting else None


def unpack(rows: Array, packing: str, reading: Reading) -> Array:
    read = reading.settings.read
    if read.strict and read.packing not in ("auto", packing):
        raise DataError(
            f"data.read.packing is {read.packing}, but the rows have {rows.shape[1]} values"
        )
    size = size_for(rows.shape[1], packing) or 0
    enforce(reading.limits, "max_matrix_size", size, "the matrices have {} rows")
    if packing != "full":
        reading.reserve(len(rows) * size**2 * rows.itemsize - rows.nbytes)
    return _unpacked(rows, packing)


def _unpacked(rows: Array, packing: str) -> Array:
    size = size_for(rows.shape[1], packing) or 0
    if packing == "full":
        return rows.reshape(-1, size, size)
    down, across = np.triu_indices(size) if packing == "upper" else np.tril_indices(size)
    matrices = np.empty((len(rows), size, size), rows.dtype)
    matrices[:, across, down] = rows.conj()
    matrices[:, down, across] = rows
    return matrices
