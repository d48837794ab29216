"""Which samples of continuous data follow on from one another."""

import numpy as np

from spdcore.data.samples._arrays import Floats, Rows
from spdcore.data.samples._dataset import Dataset

# Windows and hops are rounded to whole steps.
_LEEWAY = 1.05


def seconds_since_previous(dataset: Dataset, rows: Rows, longest: float) -> Floats:
    """For each of `rows`, the time since the one before it. The data set must have `times`.

    It is NaN where a recording, person, session or run begins, after a pause, and after a gap of
    over `longest` seconds between two starts.
    """
    assert dataset.times is not None
    elapsed = np.diff(dataset.times[rows], prepend=np.nan)
    follows = (elapsed > 0) & (elapsed <= _LEEWAY * longest)
    for column in (
        dataset.recordings,
        dataset.groups,
        dataset.sessions,
        dataset.runs,
        dataset._pauses,
    ):
        if column is not None:
            follows[1:] &= column[rows[1:]] == column[rows[:-1]]
    return np.where(follows, elapsed, np.nan)
