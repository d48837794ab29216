"""A task cut into folds."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from spdcore.data import Floats, Fold, Rows
from spdcore.tasks._classification import Classification, Validated
from spdcore.tasks._regression import Regression

Task = Classification | Regression


def clearly_lower(losses: Floats, others: Floats) -> bool:
    """Whether they are lower by more than one standard error of the paired difference."""
    gains = others - losses
    return bool(gains.mean() > gains.std() / np.sqrt(len(gains)))


@dataclass(frozen=True, eq=False)
class Validation:
    task: Task
    folds: Sequence[Fold]

    @property
    def held_rows(self) -> Rows:
        """The samples that the folds hold out, in the order of a model's held-out scores."""
        return np.concatenate([fold.val for fold in self.folds])

    def held_out(self, folds: int | None = None) -> Task:
        """The task on the samples that the first `folds` hold out, in their order."""
        if folds is None:
            return self._held_out
        return self.task[np.concatenate([fold.val for fold in self.folds[:folds]])]

    @cached_property
    def _held_out(self) -> Task:
        return self.task[self.held_rows]

    def judge(self, by_fold: Sequence[Floats]) -> Validated:
        """Takes the scores of the first folds' held-out samples, of as many folds as are given."""
        return self.held_out(len(by_fold)).calibrate(np.concatenate(by_fold))

    def within(self, rows: Rows) -> Self:
        """The same folds on some of the samples, which are numbered afresh."""
        folds = [
            Fold(*(np.flatnonzero(np.isin(rows, side)) for side in fold)) for fold in self.folds
        ]
        return type(self)(self.task[rows], [fold for fold in folds if all(map(len, fold))])
