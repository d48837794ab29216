"""Large symmetric float32 matrices, such as kernels, of which only the upper triangle is kept.

Sums and the factorisation go to native kernels. The PyTorch code beside them defines the result.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import torch
from torch import Tensor

from spdcore.cores import side_by_side
from spdcore.errors import NumericalError
from spdcore.linalg._backend import Array, as_array, installed_kernels

_PANEL_ROWS, _FEWEST_SHARED = 128, 2**17
# Without a lower bound on exponents, far samples give subnormal numbers, which are very slow.
LEAST_EXPONENT = -20

Solve = Callable[[Tensor], Tensor]


@dataclass(frozen=True, eq=False)
class Triangle:
    """Each panel of rows holds its columns from the panel's diagonal block on."""

    values: Tensor
    """The panels, one after another."""
    size: int

    @classmethod
    def of_products(cls, left: Tensor, right: Tensor) -> Self:
        """`left` @ `right`.T, which must be symmetric."""
        size = len(left)
        starts = range(0, size, _PANEL_ROWS)
        count = sum(min(_PANEL_ROWS, size - start) * (size - start) for start in starts)
        made = cls(torch.empty(count), size)
        for start, panel in made.panels:
            torch.mm(left[start : start + _PANEL_ROWS], right[start:].T, out=panel)
        return made

    @classmethod
    def of_squared_distances(cls, points: Tensor) -> Self:
        made, squares = (
            cls.of_products(points, points),
            torch.linalg.vector_norm(points, dim=1) ** 2,
        )
        for start, panel in made.panels:
            torch.add(squares[start:], panel, alpha=-2, out=panel)
            panel.add_(squares[start : start + _PANEL_ROWS, None]).relu_()
        return made

    @classmethod
    def weighted_sum(
        cls, terms: Sequence[Self], weights: Sequence[float], exponentiate: bool = False
    ) -> Self:
        """To `exponentiate`, it holds the sum between `LEAST_EXPONENT` and 0 first."""
        if kernels := installed_kernels(terms[0].values):
            made = cls(torch.empty_like(terms[0].values), terms[0].size)
            floor = LEAST_EXPONENT if exponentiate else None
            side_by_side(
                lambda runs: kernels.weighted_sum(runs[1:], weights, floor, runs[0]),
                zip(made._runs, *(term._runs for term in terms), strict=True),
            )
            return made
        total = torch.zeros_like(terms[0].values)
        for term, weight in zip(terms, weights, strict=True):
            total.add_(term.values, alpha=weight)
        return cls(total.clamp_(LEAST_EXPONENT, 0).exp_() if exponentiate else total, terms[0].size)

    @cached_property
    def panels(self) -> list[tuple[int, Tensor]]:
        """Each one's first row, and a view of its values."""
        panels, offset = [], 0
        for start in range(0, self.size, _PANEL_ROWS):
            shape = min(_PANEL_ROWS, self.size - start), self.size - start
            panels.append((start, self.values.as_strided(shape, (shape[1], 1), offset)))
            offset += shape[0] * shape[1]
        return panels

    @cached_property
    def layout(self) -> tuple[Array, int, int]:
        """For the kernels: the values, the size and the panels' height."""
        return self.values.numpy(), self.size, min(_PANEL_ROWS, self.size)

    @cached_property
    def _runs(self) -> list[Array]:
        """The values in pieces, for the cores to share."""
        values, count = self.layout[0], 1 + (len(self.values) > _FEWEST_SHARED)
        return [
            values[k * len(values) // count : (k + 1) * len(values) // count] for k in range(count)
        ]

    def square(self) -> Tensor:
        whole = torch.empty(self.size, self.size)
        for start, panel in self.panels:
            whole[start:, start : start + _PANEL_ROWS] = panel.T
            whole[start : start + _PANEL_ROWS, start:] = panel
        return whole

    def mean(self) -> float:
        return float(self.times(torch.ones(1, self.size)).sum()) / self.size**2

    def times(self, rows: Tensor) -> Tensor:
        """`rows` @ the matrix."""
        if kernels := installed_kernels(self.values):
            return torch.from_numpy(kernels.times(*self.layout, as_array(rows)))
        return rows @ self.square()

    def weighed_by(self, left: Tensor, right: Tensor) -> Self:
        """What has Σ (`left`.T @ `right`) ∘ this ∘ M as its `inner_products` with a symmetric M."""
        if kernels := installed_kernels(self.values):
            found = kernels.weigh(*self.layout, as_array(left), as_array(right))
            return type(self)(torch.from_numpy(found), self.size)
        made = self.of_products(torch.cat([left, right]).T, torch.cat([right, left]).T)
        for _, panel in made.panels:
            panel[:, :_PANEL_ROWS] /= 2  # It holds each pair twice.
        made.values.mul_(self.values)
        return made

    def inner_products(self, others: Sequence[Self]) -> list[float]:
        """Of the values as they are stored."""
        if kernels := installed_kernels(self.values):
            by_run = side_by_side(
                lambda runs: kernels.inner_products(runs[1:], runs[0]),
                zip(self._runs, *(other._runs for other in others), strict=True),
            )
            return list(map(sum, zip(*by_run, strict=True)))
        return [float(self.values @ other.values) for other in others]


def ridge_solver(matrix: Triangle | Tensor, rows: Array, ridge: Tensor) -> Solve:
    """Solves x (M[rows, rows] + diag(ridge[rows])) = b[rows], for each row b of a tensor.

    Outside `rows`, x is 0. The ridge grows if rounding has left the matrix indefinite.
    """
    rows = np.sort(rows)
    for _ in range(12):
        if solve := _factorised(matrix, rows, ridge[rows]):
            return solve
        ridge = 10 * ridge
    raise NumericalError("a kernel matrix is not positive definite")


def _factorised(matrix: Triangle | Tensor, rows: Array, ridge: Tensor) -> Solve | None:
    if len(rows) and (kernels := installed_kernels(ridge)):
        if isinstance(matrix, Triangle):
            native = kernels.factor(*matrix.layout, rows, ridge.numpy())
        else:  # A square matrix is one panel.
            native = kernels.factor(matrix.numpy().ravel(), *matrix.shape, rows, ridge.numpy())
        return native and (lambda right: torch.from_numpy(native.solve(as_array(right))))
    whole = matrix.square() if isinstance(matrix, Triangle) else matrix
    factor, failed = torch.linalg.cholesky_ex(whole[rows][:, rows] + ridge.diag())

    def solve(right: Tensor) -> Tensor:
        solution = torch.zeros(right.shape)
        solution[:, rows] = torch.cholesky_solve(right[:, rows].T, factor).T
        return solution

    return None if failed else solve
