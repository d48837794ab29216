"""Labels, groups and parts as text, however they were stored."""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import Any

import numpy as np
from pydantic import Field

from spdcore.data.samples._arrays import Array, Floats, Rows
from spdcore.data.samples._wording import dimensions, listing, quoted
from spdcore.errors import DataError
from spdcore.spec import MISSING_SPELLINGS, Spec

MISSING = ""
_LONGEST_NAME = 500
_MOST_LOG_SPREAD = 3.0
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
    places: Array | slice = slice(None)
    if array.dtype.kind in "biufSU":  # Each value is then spelled once.
        array, places = np.unique(array, return_inverse=True)
    names = [_name(value, what) for value in array]
    blanks = set(missing) - ({"-"} if "+" in names else set())
    return np.array([MISSING if name in blanks else name for name in names], dtype=str)[places]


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


def rows_by_name(names: Array | None) -> dict[str, Rows]:
    """The positions of each name, in the order of `tally`."""
    rows = defaultdict[str, list[int]](list)
    for row, name in enumerate(() if names is None else names.tolist()):
        rows[name].append(row)
    return {name: np.array(rows[name]) for name in tally(rows)}


class Target(Spec):
    """A regression's target. Models learn it standardised."""

    mean: float
    scale: float = Field(gt=0)
    half_width: float | None = Field(None, ge=0)
    """Of the 90% interval around a prediction, in the target's units."""
    spread: int | None = Field(None, ge=0)
    """The member, of weight 0, that foresees each sample's error, if the model has one."""
    spread_gain: float = 1.0

    def width_factors(self, spread_scores: Any) -> Any:
        """Each sample's half width over `half_width`, from that member's array or tensor."""
        logs = (self.spread_gain * spread_scores).clip(-_MOST_LOG_SPREAD, _MOST_LOG_SPREAD)
        return math.e**logs


def as_numbers(labels: Array) -> Floats:
    """NaN where a label is missing. A decimal comma is as good as a point."""
    names, codes = np.unique(labels, return_inverse=True)
    values = np.full(len(names), np.nan)
    for place, name in enumerate(names.tolist()):
        with suppress(ValueError):
            values[place] = float(name.replace(",", ".").replace("−", "-").replace("_", "!"))
        if name != MISSING and not np.isfinite(values[place]):
            raise DataError(f"the task is regression, but the label {quoted(name)} is no number")
    return values[codes]


def known_labels(
    names: Array, classes: tuple[str, ...], target: Target | None
) -> tuple[Rows, Array, list[str]]:
    """Where `names` has a label that a model knows, those labels as it learned them, and notices.

    A model learns a class as its position in `classes`, and a `target` standardised.
    """
    if target is not None:
        places = np.flatnonzero(names != MISSING)
        return places, (as_numbers(names[places]) - target.mean) / target.scale, []
    places = np.flatnonzero(np.isin(names, classes))
    labels = np.array([classes.index(name) for name in names[places]], np.int64)
    if not (unknown := [quoted(name) for name in tally(names) if name not in classes]):
        return places, labels, []
    problem = f"no class {listing(unknown, 'or')}; it has {listing(map(quoted, classes))}"
    if not len(places):
        raise DataError(f"the model has {problem}")
    return places, labels, [f"Some labels were not used. The model has {problem}."]
