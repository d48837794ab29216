"""Labels, groups and parts as text, however they were stored."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable

import numpy as np

from spdcore.data.samples._arrays import Array
from spdcore.data.samples._wording import dimensions, listing, quoted
from spdcore.errors import DataError
from spdcore.spec import MISSING_SPELLINGS

MISSING = ""
_LONGEST_NAME = 500
PART_NAMES = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["val", "valid", "validation", "dev"], "val"),
    **dict.fromkeys(["test", "testing"], "test"),
}


def as_names(values: object, what: str, missing: Collection[str] = ()) -> Array:
    """A vector of strings. The number 1 is "1" in every dtype.

    NaN, None and the spellings in `missing` are missing.
    """
    try:
        array = np.atleast_1d(np.squeeze(np.asarray(values)))
    except ValueError:
        raise DataError(f"the {what} must be one value per sample") from None
    if is_one_hot(array):
        array = array.argmax(axis=1)
    if array.ndim != 1 or array.dtype.kind in "cV":
        raise DataError(
            f"the {what} must be one value per sample, not {dimensions(array.shape)} {array.dtype}"
        )
    names = [_name(value, what) for value in array]
    blanks = set(missing) - ({"-"} if "+" in names else set())
    return np.array([MISSING if name in blanks else name for name in names], dtype=str)


def is_one_hot(array: Array) -> bool:
    if array.ndim != 2 or array.dtype.kind not in "biuf" or not array.size:
        return False
    return bool(np.isin(array, (0, 1)).all() and (array.sum(axis=1) == 1).all())


def _name(value: object, what: str) -> str:
    if isinstance(value, np.ndarray | list | tuple):
        raise DataError(f"the {what} must be one value per sample")
    if type(value).__name__ in ("NAType", "NaTType"):  # pandas' two, without importing it
        return MISSING
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    if isinstance(value, float | np.floating):
        if np.isnan(value):
            return MISSING
        if float(value).is_integer():
            value = int(value)
    # A lone surrogate, as in a file name of another encoding, cannot be written to JSON.
    name = MISSING if value is None else str(value).strip().encode(errors="replace").decode()
    if len(name) > _LONGEST_NAME:
        raise DataError(f"one of the {what} is over {_LONGEST_NAME} characters: {quoted(name)}")
    return unicodedata.normalize("NFC", name)


def as_parts(values: object) -> Array:
    """`train`, `val`, `test` or missing, for each sample."""
    names = [name.lower() for name in as_names(values, "split", MISSING_SPELLINGS)]
    if unknown := sorted(set(names) - {*PART_NAMES, MISSING}):
        raise DataError(
            f"the split must say train, val or test for each sample, "
            f"not {listing(map(quoted, unknown), 'or')}"
        )
    return np.array([PART_NAMES.get(name, MISSING) for name in names], dtype=str)


def natural_key(name: str) -> tuple[list[str | int], str]:
    """Sorts `s2` before `s10`."""
    pieces = re.split(r"([0-9]{1,18})", name)
    return [int(piece) if place % 2 else piece for place, piece in enumerate(pieces)], name


def tally(names: Iterable[str] | None) -> dict[str, int]:
    """How often each name occurs, in natural order."""
    counts = Counter(() if names is None else map(str, names))
    return {name: counts[name] for name in sorted(counts, key=natural_key) if name != MISSING}
