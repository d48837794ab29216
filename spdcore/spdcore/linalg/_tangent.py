"""From matrices to tangent vectors, in one step and without gradients."""

import math
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from spdcore.linalg._backend import installed_kernels
from spdcore.linalg._native import Array, as_array
from spdcore.linalg._spectral import floor_eigenvalues, logm

_MOST_ROWS, _POLES_AT_ONCE = 160, 6


def tangent_entries(x: Tensor, whiteners: Tensor, smoothing: float, factors: Tensor) -> Tensor:
    """Of log((1 − a) Y + a tr(Y)/n I) for Y = W X W, which no silence or rounding makes infinite.

    `x` is (samples, channels, n, n), and the `whiteners` W broadcast against it. The result holds,
    row by row, the entries of the upper triangle whose `factors` (n, n) are not zero, times those.
    """
    n = x.shape[-1]
    if n <= _MOST_ROWS and (kernels := installed_kernels(x)):
        arrays = as_array(x), as_array(whiteners.expand_as(x))
        rule = _logarithm_rule(smoothing / 2, n, x.dtype)
        found = kernels.tangent(
            *arrays, smoothing, *rule, as_array(factors), torch.get_num_threads()
        )
        if found is not None:
            return torch.from_numpy(found[:, :, 0])
    whitened = whiteners @ x @ whiteners
    sizes = whitened.diagonal(dim1=-2, dim2=-1).mean(-1, keepdim=True).clamp_min(0) + 1e-6
    smoothed = whitened * ((1 - smoothing) / sizes[..., None])
    smoothed.diagonal(dim1=-2, dim2=-1).add_(smoothing)
    logarithms = logm(floor_eigenvalues(smoothed, smoothing / 2))
    logarithms.diagonal(dim1=-2, dim2=-1).add_(sizes.log())
    return (logarithms * factors)[..., factors.triu() != 0]


@lru_cache(maxsize=256)
def _logarithm_rule(low: float, high: float, dtype: torch.dtype) -> tuple[Array, float]:
    """The rows s and w, and c, with log x = c − Σ w / (x + s) from `low` to `high`.

    It is Gauss's rule for log(x/high) = ∫ 1/(high + s) − 1/(x + s) ds over s > 0, in the variable
    u = log((s + low) / (s + high)). There the integrand's poles lie π from the real axis.
    """
    length = math.log(high / low)
    per_pole = 2 * math.asinh(2 * math.pi / length)
    needed = -math.log(20 * torch.finfo(dtype).eps) / per_pole
    nodes, weights = np.polynomial.legendre.leggauss(
        _POLES_AT_ONCE * math.ceil(needed / _POLES_AT_ONCE)
    )
    ratios = np.exp((nodes - 1) * length / 2)
    shifts = (high * ratios - low) / (1 - ratios)
    weights = weights * length / 2 * (high - low) * ratios / (1 - ratios) ** 2
    poles = torch.tensor(np.stack([shifts, weights]), dtype=dtype).numpy()
    return poles, math.log(high) + float((weights / (high + shifts)).sum())
