"""Eigenvectors from an ONNX loop of products, for the heads that need them.

Round r of Jacobi's method turns all pairs of axes (i, j) with i + j = r mod n at once.
"""

# mypy: ignore-errors
# Python never runs a script, whose tensors have no types that mypy could follow.
import numpy as np
from onnxscript import DOUBLE, INT64, script
from onnxscript import opset18 as op

from spdcore.models.exporting._products import Value, constant

# The error squares with each sweep, after the first few.
_SWEEPS = 12


def eigenvectors(x: Value, size: int) -> Value:
    """As columns, in any order."""
    rows, columns = np.indices((size, size))
    sides = np.sign(columns - rows) / 2  # They decide between equal diagonal entries.
    sums = np.where(rows == columns, -1, (rows + columns) % size)
    return _rotated(x, *map(constant, (np.eye(size), sides, sums, size, _SWEEPS * size)))


@script()
def _rotated(
    x: DOUBLE, identity: DOUBLE, sides: DOUBLE, sums: INT64, size: INT64, rounds: INT64
) -> DOUBLE:
    last = op.Constant(value_ints=[-1])
    vectors = op.Expand(identity, op.Shape(x))
    for number in range(rounds):
        pairs = op.CastLike(op.Equal(sums, op.Mod(number, size)), x)
        diagonal = op.ReduceSum(x * identity, last)
        # Both axes of a pair must get the same angle, whatever the rounding.
        off = op.ReduceSum((x + op.Einsum(x, equation="...ij->...ji")) * pairs, last)
        gap = op.MatMul(pairs, diagonal) - diagonal
        side = op.Sign(op.Sign(gap) + op.ReduceSum(pairs * sides, last))
        tangent = side * off / (op.Abs(gap) + op.Sqrt(gap * gap + off * off) + 1e-30)
        turn = (identity + tangent * pairs) / op.Sqrt(1.0 + tangent * tangent)
        x = op.MatMul(op.Einsum(turn, equation="...ij->...ji"), op.MatMul(x, turn))
        vectors = op.MatMul(vectors, turn)
    return vectors
