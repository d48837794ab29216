"""Least squares in the dual and the primal form, for several fits on different rows at once.

Targets and scores are (fits, outputs, samples), in which sums over the few outputs are fast, and
coefficients likewise.
"""

from collections.abc import Callable, Sequence
from itertools import chain

import numpy as np
import torch
from torch import Tensor

from spdcore.cores import side_by_side
from spdcore.data import Fold, Rows
from spdcore.linalg import Solve, ridge_solver

_BLOCK_ROWS, _BLOCK_SAMPLES, _FEWEST_SHARED = 256, 2048, 1200
_BLOCK_VALUES, _BLOCKS_IN_A_RUN = 2**18, 4


class Dual:
    """A kernel matrix over all samples. There is a coefficient for each."""

    def __init__(self, kernel: Tensor) -> None:
        self.kernel, self.width = kernel, len(kernel)

    def ridge(self, trains: Sequence[Rows], weights: Tensor, penalty: float) -> Solve:
        """A function from targets to coefficients."""
        solves = side_by_side(
            lambda rows: ridge_solver(self.kernel, rows, penalty / weights), trains
        )
        return lambda targets: _each_solved(solves, targets.expand(len(solves), -1, -1))

    def predict(self, coefficients: Tensor) -> Tensor:
        return coefficients @ self.kernel

    def predict_rows(self, coefficients: Tensor, rows: Rows) -> Tensor:
        """(rows, outputs), for one fit."""
        return (coefficients @ self.kernel.index_select(0, torch.from_numpy(rows)).T).T

    def inner(self, first: Tensor, second: Tensor, second_predicted: Tensor) -> float:
        return float((first * second_predicted).sum())


class Primal:
    """Features of all samples, in half or single precision. Each has a coefficient."""

    def __init__(self, features: Tensor, folds: Sequence[Fold] = ()) -> None:
        self._features, self._held_out = features, [fold.val for fold in folds]
        self.width = features.shape[1]
        self._moments: dict[bytes, Tensor] = {}

    def ridge(self, trains: Sequence[Rows], weights: Tensor, penalty: float) -> Solve:
        """`weights` must be the same in every call. One pass over the features serves all fits."""
        width, shares = self.width, shares_in(trains, weights)
        solves = side_by_side(
            lambda moment: ridge_solver(moment, np.arange(width), torch.full((width,), penalty)),
            self._moments_of(trains, weights),
        )

        def solve(targets: Tensor) -> Tensor:
            weighted = (shares * targets).flatten(0, 1)
            sums = torch.stack(self._by_block(lambda rows, x: weighted[:, rows] @ x)).sum(0)
            return _each_solved(solves, sums.view(len(solves), -1, width))

        return solve

    def _moments_of(self, trains: Sequence[Rows], weights: Tensor) -> list[Tensor]:
        """Folds share the sums over each fold's held-out samples, and penalties share all."""
        missing = {key: rows for rows in trains if (key := rows.tobytes()) not in self._moments}
        pieces = {key: self._pieces(rows) for key, rows in missing.items()}
        new = {rows.tobytes(): rows for blocks in pieces.values() for rows in blocks}
        new = {key: rows for key, rows in new.items() if key not in self._moments}
        made = side_by_side(lambda rows: self._moment(rows, weights), new.values())
        self._moments.update(zip(new, made, strict=True))
        for key, blocks in pieces.items():
            self._moments[key] = torch.stack([self._moments[x.tobytes()] for x in blocks]).sum(0)
        return [self._moments[rows.tobytes()] for rows in trains]

    def _pieces(self, train: Rows) -> list[Rows]:
        """The folds' held-out samples that lie wholly in `train`, and what is left of it."""
        rest, blocks = np.zeros(len(self._features), bool), []
        rest[train] = True
        for rows in self._held_out:
            if rest[rows].all():
                rest[rows] = False
                blocks.append(rows)
        return [*blocks, np.flatnonzero(rest)]

    def _moment(self, rows: Rows, weights: Tensor) -> Tensor:
        moment = torch.zeros(self.width, self.width)
        for some in torch.from_numpy(rows).split(_BLOCK_SAMPLES):
            block = self._features.index_select(0, some).float().mul_(weights[some, None].sqrt())
            add_outer(moment, block.T)
        return moment

    def predict(self, coefficients: Tensor) -> Tensor:
        # With the few outputs as columns, some BLAS builds take three times as long.
        flat = coefficients.flatten(0, -2)
        scores = torch.cat(self._by_block(lambda _, x: flat @ x.T), 1)
        return scores.view(*coefficients.shape[:-1], -1)

    def predict_rows(self, coefficients: Tensor, rows: Rows) -> Tensor:
        """(rows, outputs), for one fit."""
        some = Primal(self._features.index_select(0, torch.from_numpy(rows)))
        return some.predict(coefficients).T

    def _by_block(self, function: Callable[[slice, Tensor], Tensor]) -> list[Tensor]:
        """Of some rows and their features in single precision, so few that they stay in cache."""
        step = max(1, _BLOCK_VALUES // self.width)
        blocks = [slice(start, start + step) for start in range(0, len(self._features), step)]

        def of_run(first: int) -> list[Tensor]:
            run = blocks[first : first + _BLOCKS_IN_A_RUN]
            return [function(rows, self._features[rows].float()) for rows in run]

        return [*chain(*side_by_side(of_run, range(0, len(blocks), _BLOCKS_IN_A_RUN)))]

    def inner(self, first: Tensor, second: Tensor, second_predicted: Tensor) -> float:
        return float((first * second).sum())


System = Dual | Primal


def _each_solved(solves: Sequence[Solve], rights: Tensor) -> Tensor:
    are_tiny = rights.shape[-1] < _FEWEST_SHARED
    return torch.stack(side_by_side(lambda k: solves[k](rights[k]), range(len(solves)), are_tiny))


def add_outer(total: Tensor, rows: Tensor, weight: float = 1) -> Tensor:
    """Adds weight · R Rᵀ to a symmetric `total`, for little more than half the work."""

    def add_block(start: int) -> None:
        end = start + _BLOCK_ROWS
        total[start:end, :end].addmm_(rows[start:end], rows[:end].T, alpha=weight)
        total[:start, start:end] = total[start:end, :start].T

    side_by_side(add_block, reversed(range(0, len(rows), _BLOCK_ROWS)))
    return total


def shares_in(trains: Sequence[Rows], weights: Tensor) -> Tensor:
    """(fits, 1, samples): each sample's weight in each fit."""
    return weights * torch.from_numpy(
        np.array([[np.bincount(rows, minlength=len(weights)) > 0] for rows in trains])
    )
