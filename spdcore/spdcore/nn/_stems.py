"""The way from several views into one network."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from spdcore.nn._batch_norm import BatchNorm
from spdcore.nn._bimap import BiMap


class Stems(nn.Module):
    """From the views' flattened matrices, side by side, to (batch, `channels`, `size`, `size`).

    Each view has a BiMap to `width` matrices and a batch norm. One that is smaller than `size` is
    filled up with the identity.
    """

    def __init__(self, shapes: Sequence[tuple[int, int]], width: int, size: int) -> None:
        """`shapes` gives each view's count of matrices and their size."""
        super().__init__()
        self._shapes, self.channels, self.size = shapes, width * len(shapes), size
        self.stems = nn.ModuleList(
            nn.Sequential(BiMap(n, min(n, size), count, width), BatchNorm(min(n, size)))
            for count, n in shapes
        )

    def forward(self, x: Tensor) -> Tensor:
        outputs, views = [], x.split([count * n * n for count, n in self._shapes], 1)
        for stem, view, (count, n) in zip(self.stems, views, self._shapes, strict=True):
            output = stem(view.reshape(-1, count, n, n).contiguous())
            if (missing := self.size - n) > 0:
                rest = (torch.arange(self.size) >= n).diag().to(output)
                output = pad(output, (0, missing, 0, missing)) + rest
            outputs.append(output)
        return torch.cat(outputs, 1)
