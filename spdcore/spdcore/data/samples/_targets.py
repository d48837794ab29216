"""Whether labels are classes or numbers to regress on."""

from contextlib import suppress

import numpy as np
from pydantic import Field

from spdcore.data.samples._arrays import Array, Floats
from spdcore.data.samples._labels import MISSING, tally
from spdcore.data.samples._wording import quoted
from spdcore.errors import DataError
from spdcore.spec import Spec, TaskName

_FEW_VALUES, _MOST_DESIGNED_VALUES = 12, 64


class Target(Spec):
    """A regression's target. Models learn it standardised."""

    mean: float
    scale: float = Field(gt=0)
    half_width: float | None = Field(None, ge=0)
    """Of the 90% interval around a prediction, in the target's units."""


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


def task_of(labels: Array | None, wanted: TaskName) -> tuple[bool, list[str]]:
    """Whether the task is regression, and a notice if `auto` had to judge that."""
    if wanted != "auto" or labels is None:
        return wanted == "regression", []
    counts = tally(labels)
    try:
        values = as_numbers(np.array(list(counts), str))
    except DataError:
        return False, []
    sizes = np.array(list(counts.values()))
    are_few = len(sizes) <= 2 or (len(sizes) <= _FEW_VALUES and sizes.mean() >= 3)
    if are_few:
        return False, []
    # An experiment shows each of its stimuli about equally often.
    are_even = sizes.min() >= 3 and sizes.max() <= 2 * sizes.min()
    what = (
        f"The labels are {len(sizes)} different numbers from {values.min():g} to {values.max():g}"
    )
    if (values % 1).any() and not (are_even and len(sizes) <= _MOST_DESIGNED_VALUES):
        return True, [f"{what}, so the task is regression. task=classification makes them classes."]
    if are_even and values.min() in (0, 1) and np.ptp(values) == len(sizes) - 1:
        return False, []
    return False, [
        f"{what}, and were taken as classes. If they measure something, such as age, "
        "set task=regression."
    ]
