"""Samples before any whitening, for views to make their own matrices of."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from spdcore.data.matrices._repair import Repair
from spdcore.data.matrices._signals import lengths_of, signal_columns
from spdcore.data.matrices._source import RawMatrices
from spdcore.data.samples import Array, Rows, SampleLayout
from spdcore.spec import SignalSettings


@dataclass(frozen=True, eq=False)
class Originals:
    _source: RawMatrices
    _repair: Repair
    _indices: Rows
    domains: Rows
    """The mean that recentres each sample: 0 is that of all training data, then come the groups
    that the preprocessor stores, and then the new ones."""

    def __len__(self) -> int:
        return len(self._indices)

    def __getitem__(self, rows: Rows) -> Self:
        return replace(self, _indices=self._indices[rows], domains=self.domains[rows])

    @property
    def layout(self) -> SampleLayout:
        return self._source.layout

    @property
    def lengths(self) -> Rows:
        """Time steps in each signal, or the size of each matrix."""
        return lengths_of(self._source.samples, self.layout)[self._indices]

    def take(self, rows: Rows, signal: SignalSettings) -> Array:
        """(len(rows), stacks, n, columns) for samples of one length.

        Signals are filtered, cut and embedded as `signal` says. Matrices are repaired.
        """
        source, indices = self._source, self._indices[rows]
        if self.layout.kind == "matrices":
            return self._repair.apply(source.take(indices))
        batches = self.layout.batches(source.samples, indices)
        return np.concatenate([signal_columns(batch, signal) for _, batch in batches])
