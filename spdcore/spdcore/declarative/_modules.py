"""LESS and IED as torch modules. They have options, and no weights."""

from torch import Tensor, nn

from spdcore.declarative._ied import Backward, Eigenpairs, Sign, Solver, ied
from spdcore.declarative._less import less


class LESS(nn.Module):
    """`less`: from A (..., m, n) and b (..., m) to unit vectors (..., n).

    Args:
        solver, tolerance, max_steps: As for `less`.
    """

    def __init__(
        self, *, solver: str = "exact", tolerance: float = 1e-7, max_steps: int = 100
    ) -> None:
        super().__init__()
        self.solver, self.tolerance, self.max_steps = solver, tolerance, max_steps

    def forward(self, A: Tensor, b: Tensor) -> Tensor:
        return less(A, b, solver=self.solver, tolerance=self.tolerance, max_steps=self.max_steps)


class IED(nn.Module):
    """`ied`: from A (..., n, n) to eigenvalues (..., k) and eigenvectors (..., n, k).

    Args:
        k, solver, backward, symmetric, sign, reference, tolerance, max_steps: As for `ied`.
    """

    reference: Tensor | None

    def __init__(
        self,
        k: int = 1,
        *,
        solver: Solver = "exact",
        backward: Backward = "ddn",
        symmetric: bool | None = None,
        sign: Sign = "fixed",
        reference: Tensor | None = None,
        tolerance: float = 0.0,
        max_steps: int = 10_000,
    ) -> None:
        super().__init__()
        self.k, self.symmetric = k, symmetric
        self.solver: Solver = solver
        self.backward: Backward = backward
        self.sign: Sign = sign
        self.tolerance, self.max_steps = tolerance, max_steps
        self.register_buffer("reference", reference)

    def forward(self, A: Tensor, start: Tensor | None = None) -> Eigenpairs:
        return ied(
            A,
            self.k,
            solver=self.solver,
            backward=self.backward,
            symmetric=self.symmetric,
            sign=self.sign,
            reference=self.reference,
            start=start,
            tolerance=self.tolerance,
            max_steps=self.max_steps,
        )
