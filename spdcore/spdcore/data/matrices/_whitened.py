"""Prepared matrices, computed a batch at a time from the data set's own array."""

from dataclasses import dataclass

import numpy as np

from spdcore.data.matrices._originals import Originals
from spdcore.data.matrices._repair import Repair
from spdcore.data.matrices._source import RawMatrices
from spdcore.data.matrices._whitening import ridge_for
from spdcore.data.samples import Floats, Rows, add_to_diagonal, chunks


class WhitenedMatrices:
    """Every sample of a source through its repair, its whitener and a ridge of its own."""

    def __init__(
        self, source: RawMatrices, repair: Repair, whiteners: Floats, choice: Rows
    ) -> None:
        """`whiteners[choice[row]]` serves a row."""
        self.source, self._repair = source, repair
        self.whiteners, self._choice = whiteners, choice
        self._max_condition: float | None = None
        self._ridges = np.zeros(source.stored.shape[:2])

    def matrices(self, rows: Rows) -> Floats:
        repaired = self._repair.apply(self.source.take(rows))
        whitener = self.whiteners[self._choice[rows] if len(self.whiteners) > 1 else 0]
        product = whitener @ repaired @ whitener
        symmetric: Floats = np.add(product, product.mT, order="C")
        symmetric /= 2
        ridges = self._ridges[rows]
        if self._max_condition is not None:
            ridges = ridge_for(np.linalg.eigvalsh(symmetric), self._max_condition)
        add_to_diagonal(symmetric, ridges)
        return symmetric

    def limit_condition_when_asked(self, max_condition: float) -> None:
        """In place of `limit_condition`, for matrices that are read once or never."""
        self._max_condition = max_condition

    def originals(self, rows: Rows) -> Originals:
        return Originals(self.source, self._repair, rows, self._choice[rows])

    def limit_condition(self, rows: Rows, max_condition: float) -> "Survey":
        """Give `rows` the ridges that they need. Call it once, before a row is used."""
        condition = 1.0
        for part in chunks(len(rows), self.source.values_each):
            eigenvalues = np.linalg.eigvalsh(self.matrices(rows[part]))
            self._ridges[rows[part]] = ridge = ridge_for(eigenvalues, max_condition)
            ratios = (eigenvalues[..., -1] + ridge) / (eigenvalues[..., 0] + ridge)
            condition = max(condition, float(ratios.max()))
        return Survey(condition, rows[self._ridges[rows].any(axis=1)])


@dataclass(frozen=True, eq=False)
class Survey:
    condition: float
    """The largest condition number, with the ridges."""
    ridged: Rows
