"""Layers that map eigenvalues. They take any (..., n, n)."""

from torch import Tensor, nn

from spdcore.linalg import expm, floor_eigenvalues, logm


class ReEig(nn.Module):
    """U max(Λ, `floor`) Uᵀ for symmetric matrices (..., n, n): the SPD network's rectifier.

    Source: Huang and Van Gool, AAAI 2017.
    """

    def __init__(self, floor: float = 1e-4) -> None:
        super().__init__()
        self.floor = floor

    def forward(self, x: Tensor) -> Tensor:
        return floor_eigenvalues(x, self.floor)


class LogEig(nn.Module):
    """U log(Λ) Uᵀ, from SPD matrices (..., n, n) to the flat space of symmetric ones.

    Source: Huang and Van Gool, AAAI 2017.
    """

    def forward(self, x: Tensor) -> Tensor:
        return logm(x)


class ExpEig(nn.Module):
    """U exp(Λ) Uᵀ for symmetric matrices (..., n, n): the inverse of `LogEig`."""

    def forward(self, x: Tensor) -> Tensor:
        return expm(x)
