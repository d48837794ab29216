"""The SPD network's dense layer."""

from typing import ClassVar

from torch import Tensor, nn

from spdcore.geometry import STIEFEL, Manifold
from spdcore.linalg import bimap
from spdcore.nn._shapes import require_batch


class BiMap(nn.Module):
    """Y_o = Σ_c W_ocᵀ X_c W_oc, with orthonormal columns in each W.

    It maps (batch, `in_channels`, `in_size`, `in_size`) to (batch, `out_channels`, `out_size`,
    `out_size`). A Riemannian optimiser keeps the columns orthonormal.

    Source: Huang and Van Gool, AAAI 2017.
    """

    manifolds: ClassVar[dict[str, Manifold]] = {"weight": STIEFEL}

    def __init__(
        self, in_size: int, out_size: int, in_channels: int = 1, out_channels: int = 1
    ) -> None:
        super().__init__()
        if not 1 <= out_size <= in_size:
            raise ValueError(
                f"BiMap keeps or reduces the size; it cannot map {in_size} to {out_size}"
            )
        self.in_size, self.in_channels = in_size, in_channels
        self.weight = nn.Parameter(STIEFEL.random(out_channels, in_channels, in_size, out_size))

    def forward(self, x: Tensor) -> Tensor:
        require_batch(x, self.in_channels, self.in_size)
        return bimap(x, self.weight)

    def extra_repr(self) -> str:
        out_channels, in_channels, in_size, out_size = self.weight.shape
        return f"{in_size}, {out_size}, in_channels={in_channels}, out_channels={out_channels}"
