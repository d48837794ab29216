"""From a view's matrices (samples, matrices, n, n) to the tangent space at their mean."""

import torch
from torch import Tensor

from spdcore.data import Rows, some_of
from spdcore.geometry import shrunk
from spdcore.linalg import congruence, expm, floor_eigenvalues, invsqrtm, logm, sqrtm
from spdcore.views._batches import Batches

_MOST_AVERAGED = 128
LEAST_SHRINKAGE = 2e-5
"""The least that float32 can whiten through."""


def mean_eigenvalues(matrices: Tensor) -> Tensor:
    return matrices.diagonal(dim1=-2, dim2=-1).mean(-1)[..., None, None]


def mean_whitener(batches: Batches, rows: Rows, smoothing: float) -> Tensor:
    """M^−½ after one step of Karcher flow, from a mean in which no loud sample counts for more."""
    matrices = torch.cat([own for _, own in batches.of(some_of(rows, _MOST_AVERAGED))])
    scales = mean_eigenvalues(matrices)
    start = (matrices / scales).mean(0).double() * scales.log().mean(0).exp()
    rough = invsqrtm(shrunk(start, LEAST_SHRINKAGE))
    logarithms = smooth_logarithms(rough.to(matrices) @ matrices @ rough.to(matrices), smoothing)
    # Only the symmetric root turns every domain alike.
    return sqrtm(congruence(rough, expm(-logarithms.mean(0).double()))).float()


def smooth_logarithms(whitened: Tensor, smoothing: float) -> Tensor:
    """log(`shrunk`(X)), which neither silence nor rounding can make infinite."""
    scales = mean_eigenvalues(whitened).clamp_min(0) + 1e-6
    smoothed = whitened * ((1 - smoothing) / scales)
    smoothed.diagonal(dim1=-2, dim2=-1).add_(smoothing)
    logarithms = logm(floor_eigenvalues(smoothed, smoothing / 2))
    logarithms.diagonal(dim1=-2, dim2=-1).add_(scales.log()[..., 0])
    return logarithms
