"""Products that the learners spend their time in."""

from torch import Tensor

_BLOCK_ROWS = 256


def add_outer(total: Tensor, rows: Tensor, weight: float = 1) -> Tensor:
    """Adds weight · R Rᵀ to a symmetric `total`, for little more than half the work."""
    for start in range(0, len(rows), _BLOCK_ROWS):
        end = start + _BLOCK_ROWS
        total[start:end, :end].addmm_(rows[start:end], rows[:end].T, alpha=weight)
        total[:start, start:end] = total[start:end, :start].T
    return total


def times_few(matrix: Tensor, columns: Tensor) -> Tensor:
    """matrix @ columns. With few columns, the transposed product is three times as fast."""
    return (columns.T.contiguous() @ matrix.T).T.contiguous()
