"""Prepared samples. Their plain matrices are computed a batch at a time, when asked for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from spdcore.cores import side_by_side
from spdcore.data.matrices._centres import whitener_of
from spdcore.data.matrices._source import Originals
from spdcore.data.matrices._whitening import ridge_for
from spdcore.data.samples import (
    MISSING,
    Array,
    Dataset,
    Floats,
    Rows,
    add_to_diagonal,
    chunks,
    counted,
    listing,
)


@dataclass(frozen=True, eq=False)
class WhitenedMatrices:
    """Each sample's matrices, repaired, whitened by the mean of its domain, and given a ridge."""

    originals: Originals
    """All samples of the data set."""
    stored_whiteners: Floats
    new_domains: Sequence[Rows] = ()
    """The rows of each further domain, which is whitened by the mean of those."""

    @cached_property
    def _whiteners(self) -> Floats:
        fitted = (whitener_of(self.originals, rows) for rows in self.new_domains)
        return np.stack([*self.stored_whiteners, *fitted])

    @cached_property
    def _ridges(self) -> Floats:
        """(samples, channels), with NaN until a sample is first read."""
        return np.full((len(self.originals), self.originals.source.channels), np.nan)

    @cached_property
    def conditions(self) -> Floats:
        """The largest condition number of each sample that has been read, with its ridges."""
        return np.ones(len(self.originals))

    def matrices(self, rows: Rows) -> Floats:
        domains = self.originals.domains[rows] if len(self._whiteners) > 1 else 0
        whitener = self._whiteners[domains]
        product = whitener @ self.originals.repaired(rows) @ whitener
        symmetric: Floats = np.add(product, product.mT, order="C")
        symmetric /= 2
        if np.isnan(self._ridges[rows]).any():
            eigenvalues = np.linalg.eigvalsh(symmetric)
            ridges = ridge_for(eigenvalues, self.originals.source.settings.max_condition)
            ratios = (eigenvalues[..., -1] + ridges) / (eigenvalues[..., 0] + ridges)
            self._ridges[rows], self.conditions[rows] = ridges, ratios.max(axis=1)
        add_to_diagonal(symmetric, self._ridges[rows])
        return symmetric

    def ridge_notices(self, rows: Rows) -> list[str]:
        """Reads all of `rows`, and names those that needed a ridge."""
        source = self.originals.source
        # From Python 3.12 on, threads that came first together would each make these anew.
        _ = self._whiteners, self._ridges, self.conditions
        side_by_side(
            lambda part: len(self.matrices(rows[part])), chunks(len(rows), source.values_each)
        )
        if not len(ridged := np.sort(rows[self._ridges[rows].any(axis=1)])):
            return []
        return [
            f"{counted(len(ridged), 'sample')} ({listing(ridged)}) had a condition number "
            f"above data.max_condition, {source.settings.max_condition:g}, and got a small ridge."
        ]


@dataclass(frozen=True, eq=False)
class Selection:
    """Some samples of a data set, as views read them and as plain matrices."""

    indices: Rows
    """The samples' rows in the data set."""
    _whitened: WhitenedMatrices = field(repr=False)

    def __len__(self) -> int:
        return len(self.indices)

    def matrices(self, rows: Array) -> Floats:
        """SPD matrices (len(rows), channels, n, n) in float64. `rows` count within `indices`."""
        return self._whitened.matrices(self.indices[rows])

    @property
    def originals(self) -> Originals:
        return self._whitened.originals[self.indices]

    def arrays(self, places: Rows | slice = slice(None)) -> list[Array]:
        """Internal: each sample at those `places`, as (stacks, channels, steps or columns)."""
        source, by_row = self._whitened.originals.source, dict[int, Array]()
        for rows, batch in source.layout.batches(source.samples, self.indices[places]):
            by_row.update(zip(rows, batch, strict=True))
        return [by_row[row] for row in self.indices[places]]


@dataclass(frozen=True, eq=False)
class Transformed(Selection):
    """New data, ready for the model. `indices` are the rows of the input that are usable."""

    samples: int
    """Samples in the input. Only the model can tell one signal of 8 channels from 8 signals."""
    dataset: Dataset = field(repr=False)
    """Internal: the input, as it was cut, with the model's channels. `indices` count here."""
    notices: tuple[str, ...] = ()
    warnings: Mapping[int, str] = field(default_factory=dict)
    """For the rows of the input in which a channel has failed: which one, and how."""

    @property
    def times(self) -> Array | None:
        """As in `Dataset`."""
        return self.dataset.times

    @property
    def recordings(self) -> Array | None:
        """As in `Dataset`."""
        return self.dataset.recordings

    @property
    def label_names(self) -> Array:
        labels = self.dataset.y
        return np.full(len(self), MISSING) if labels is None else labels[self.indices]

    def narrowed(self, places: Rows) -> Self:
        return replace(self, indices=self.indices[places])

    def whitener(self) -> Floats:
        """Internal: the one for the mean of these samples' plain matrices."""
        return whitener_of(self._whitened.originals, self.indices)
