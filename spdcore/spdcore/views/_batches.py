"""A value for each sample, made in batches. They can be kept, if all of them fit into memory."""

from collections import defaultdict
from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch import Tensor

from spdcore.data import Rows

_BATCH_VALUES, _RUN_VALUES = 2**19, 2**22
# Of the samples, which all views read, and of what one view makes of them.
MOST_KEPT_INPUTS, _MOST_KEPT_VALUES = 2**26, 2**24
# The kernels work on up to so many samples at once.
_LANES = 16

Pairs = Iterator[tuple[Rows, Tensor]]
"""Samples' numbers, and their values, which have one shape."""


def in_batches(rows: Rows, values_each: int) -> Iterator[Rows]:
    """Of a size that stays in cache, and that fills the lanes unless the samples are very large."""
    step = _LANES * max(1, _BATCH_VALUES // (_LANES * values_each))
    step = max(1, min(step, 4 * _BATCH_VALUES // values_each))
    return (rows[start : start + step] for start in range(0, len(rows), step))


class Batches:
    def __init__(self, make: Callable[[Rows], Pairs], count: int, most_kept: int) -> None:
        self._make, self._count, self._most_kept = make, count, most_kept
        self._kept: list[tuple[Rows, Tensor]] | None = None

    def map(self, function: Callable[[Tensor], Tensor], keep: bool = False) -> "Batches":
        return self.map_with_rows(lambda _, values: function(values), keep)

    def map_with_rows(self, function: Callable[[Rows, Tensor], Tensor], keep: bool) -> "Batches":
        def make(rows: Rows) -> Pairs:
            return ((some, function(some, values)) for some, values in self.of(rows))

        return Batches(make, self._count, _MOST_KEPT_VALUES if keep else 0)

    def of(self, rows: Rows) -> Pairs:
        """In any order. The tensors may be the kept ones, so nothing may write to them."""
        self.fill()
        if self._kept is None:
            yield from self._make(rows)
            return
        is_wanted = np.zeros(self._count, bool)
        is_wanted[rows] = True
        for kept_rows, values in self._kept:
            for some in in_batches(np.flatnonzero(is_wanted[kept_rows]), values[0].numel()):
                if some[-1] - some[0] < len(some):
                    yield kept_rows[some], values[some[0] : some[-1] + 1]
                else:
                    yield kept_rows[some], values.index_select(0, torch.from_numpy(some))

    def fill(self) -> None:
        """Makes the values that are to be kept, unless it has done so."""
        if self._most_kept:
            self._kept = self._joined() or self._kept
            self._most_kept = 0

    def _joined(self) -> list[tuple[Rows, Tensor]] | None:
        """All values, in runs of one shape. None if they would take too much memory."""
        runs, open_runs = [], defaultdict[torch.Size, list[tuple[Rows, Tensor]]](list)
        for rows, values in self._make(np.arange(self._count)):
            if values[0].numel() * self._count > self._most_kept:
                return None
            (batches := open_runs[values.shape[1:]]).append((rows, values))
            if len(batches) * values.numel() >= _RUN_VALUES:
                runs.append(_as_one(open_runs.pop(values.shape[1:])))
        return [*runs, *map(_as_one, open_runs.values())]


def _as_one(batches: list[tuple[Rows, Tensor]]) -> tuple[Rows, Tensor]:
    return np.concatenate([rows for rows, _ in batches]), torch.cat([x for _, x in batches])
