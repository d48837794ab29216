"""Layers that map eigenvalues. They take any (..., n, n)."""

from torch import Tensor, nn

from spdcore.linalg import expm, floor_eigenvalues, logm


class ReEig(nn.Module):
    """U max(Λ, floor) Uᵀ, the SPD network's rectifier."""

    def __init__(self, floor: float = 1e-4) -> None:
        super().__init__()
        self.floor = floor

    def forward(self, x: Tensor) -> Tensor:
        return floor_eigenvalues(x, self.floor)


class LogEig(nn.Module):
    """U log(Λ) Uᵀ, from the manifold to the flat space of symmetric matrices."""

    def forward(self, x: Tensor) -> Tensor:
        return logm(x)


class ExpEig(nn.Module):
    """U exp(Λ) Uᵀ, the inverse of `LogEig`."""

    def forward(self, x: Tensor) -> Tensor:
        return expm(x)
