"""Pooling across channels, across entries, and from features to matrices."""

import torch
from torch import Tensor, nn
from torch.nn.functional import adaptive_avg_pool2d, adaptive_max_pool2d

from spdcore.linalg import expm
from spdcore.nn._mixing import Mixer
from spdcore.nn._shapes import require_batch
from spdcore.spec import MeanMethod


class WeightedPooling(nn.Module):
    """Each output channel is a Frechet mean of the input channels, with learned convex weights.

    It maps (batch, `in_channels`, n, n) to (batch, `out_channels`, n, n). `mean` and
    `karcher_steps` are as in the `network` settings.

    Source: Sukthanker et al., IJCAI 2021.
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        mean: MeanMethod = "karcher",
        karcher_steps: int = 1,
    ) -> None:
        super().__init__()
        self._mixer = Mixer(mean, karcher_steps)
        self.logits = nn.Parameter(torch.randn(out_channels, in_channels))

    def forward(self, x: Tensor) -> Tensor:
        weights = self.logits.softmax(-1)
        require_batch(x, weights.shape[1], None)
        return self._mixer.across_channels(x, weights)


class CovariancePooling(nn.Module):
    """Features (batch, n, ...) to their covariance over the trailing axes, (batch, 1, n, n).

    `ridge` times the mean variance is added to the diagonal, so that few or dead features still
    give an SPD matrix.
    """

    def __init__(self, ridge: float = 1e-4) -> None:
        super().__init__()
        self.ridge = ridge

    def forward(self, features: Tensor) -> Tensor:
        if features.ndim < 3 or features.shape[2:].numel() < 2:
            raise ValueError(
                f"expected features (batch, n, ...) at two or more positions, "
                f"not {tuple(features.shape)}"
            )
        columns = features.flatten(2)
        centred = columns - columns.mean(-1, keepdim=True)
        covariance = centred @ centred.mT / (columns.shape[-1] - 1)
        variance = covariance.diagonal(dim1=-2, dim2=-1).mean(-1)[:, None, None]
        identity = torch.eye(columns.shape[1], dtype=columns.dtype, device=columns.device)
        ridge = self.ridge * variance.where(variance > 0, 1)
        return (covariance + ridge * identity)[:, None]


def average_pool(logarithm: Tensor, size: int) -> Tensor:
    """Table 1's average pooling, after its LogEig. The windows adapt to any pair of sizes."""
    return expm(adaptive_avg_pool2d(logarithm, (size, size)))


def max_pool(logarithm: Tensor, size: int) -> Tensor:
    """Table 1's max pooling, after its LogEig."""
    return expm(adaptive_max_pool2d(logarithm, (size, size)))
