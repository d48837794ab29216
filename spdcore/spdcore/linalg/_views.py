"""The steps of a view, from signals to rows, matrices and tangent vectors, without gradients.

Each goes to one native kernel where there is one. The PyTorch code beside it defines the result.
"""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import conv1d, pad

from spdcore.linalg._backend import Array, as_array, installed_kernels, stand_in
from spdcore.linalg._spectral import floor_eigenvalues, identity_like, logm

# With fewer samples most lanes would be empty, and with more rows a run outgrows the cache.
_FEWEST_SAMPLES, _MOST_ROWS = 4, 128
_MOST_TANGENT_ROWS, _POLES_AT_ONCE = 160, 6
_FAR = 1e9


def moments(
    rows: Tensor, *, centre: bool = False, basis: Tensor | None = None, gains: Tensor | None = None
) -> Tensor:
    """R Rᴴ / steps for the rows R of (samples, channels, n, steps).

    They are first centred, or else multiplied by each channel's `gains` (channels, steps). The rows
    of a `basis` (count, steps) follow them.
    """
    samples, _, n, steps = rows.shape
    kernels = installed_kernels(rows)
    if kernels is None or samples < _FEWEST_SAMPLES or n > _MOST_ROWS:
        rows = rows - rows.mean(-1, keepdim=True) if centre else rows
        rows = rows if gains is None else rows * gains[:, None]
        if basis is not None:
            rows = torch.cat([rows, basis.expand(*rows.shape[:2], -1, -1)], -2)
        return rows @ rows.mH / steps
    given = (None if extra is None else as_array(extra) for extra in (gains, basis))
    array = (rows if rows.stride(-1) == 1 else rows.contiguous()).numpy(force=True)
    found = torch.from_numpy(kernels.moments(array, centre, *given, torch.get_num_threads()))
    if basis is not None:
        found[..., n:, n:] = basis @ basis.T / steps
    return found


def convolved(signals: Tensor, taps: Tensor, dilation: int) -> Tensor:
    """(samples, channels, steps) through the filters `taps` (filters, channels, length)."""
    columns = signals.shape[-1] - (taps.shape[-1] - 1) * dilation
    return taps.flatten(1) @ signals.unfold(-1, columns, dilation).flatten(1, 2)


def lift(signals: Tensor, taps: Tensor, biases: Tensor, dilation: int) -> Tensor:
    """tanh(`convolved` + biases), which is quick where most taps are zero."""
    if (kernels := installed_kernels(signals)) is None:
        return convolved(signals, taps, dilation).add_(biases[:, None]).tanh_()
    arrays = as_array(signals), as_array(taps), biases.contiguous().numpy(force=True)
    return torch.from_numpy(kernels.lift(*arrays, dilation, torch.get_num_threads())[0])


def crossings(signals: Tensor, taps: Tensor, levels: Tensor, dilation: int, stride: int) -> Tensor:
    """(samples, count, filters): the mean over time of clamp(convolution − level, −1, 1).

    `levels` is (filters, count). The signals are padded with zeros to keep their length.
    """
    if len(signals) >= _FEWEST_SAMPLES and (kernels := installed_kernels(signals)):
        arrays = map(as_array, (signals, taps, levels))
        found = kernels.crossings(*arrays, dilation, stride, torch.get_num_threads())
        return torch.from_numpy(found[0])
    outputs = conv1d(signals, taps, None, stride, taps.shape[-1] // 2 * dilation, dilation)
    return (outputs[:, None] - levels.T[..., None]).clamp_(-1, 1).mean(-1)


def warped_distances(signals: Tensor, landmarks: Tensor, reach: int) -> Tensor:
    """(samples, landmarks): squared distances under time warping, all of (channels, steps).

    A step of a signal passes 0, 1 or 2 steps of a landmark, and strays by at most `reach`.
    """
    steps = signals.shape[-1]
    if kernels := installed_kernels(signals):
        arrays = as_array(signals.mT), as_array(landmarks.mT)
        return torch.from_numpy(
            kernels.warping(*arrays, min(reach, steps), torch.get_num_threads())
        )
    marks = landmarks.permute(2, 0, 1)
    squares = marks.square().sum(2)[..., None]
    # Steps of the landmark from `first` on, landmarks, signals. A path starts before step 0.
    totals, first = torch.zeros(1, len(landmarks), len(signals), dtype=signals.dtype), -1
    for step, values in enumerate(signals.permute(2, 1, 0)):
        low, high = max(0, step - reach), min(steps, step + reach + 1)
        margins = first - low + 2, high - first - len(totals)
        before = pad(totals, (0, 0, 0, 0, *margins), value=_FAR)
        best = before[:-2].minimum(before[1:-1]).minimum(before[2:])
        totals, first = best + (squares[low:high] - 2 * marks[low:high] @ values), low
    return (totals[-1].T + signals.square().sum((1, 2))[:, None]).relu()


def products_with(points: Tensor, rows: Tensor, in_float32: Callable[[], Tensor]) -> Tensor:
    """`points` @ `rows`.T, for rows that float32 holds exactly. One point reads that copy."""
    if (
        points.dtype == torch.float64
        and len(points) == 1
        and (kernels := installed_kernels(points))
    ):
        return torch.from_numpy(kernels.widened_product(as_array(in_float32()), as_array(points)))
    return points @ rows.T


def tangent_entries(x: Tensor, whiteners: Tensor, smoothing: float, factors: Tensor) -> Tensor:
    """Of log((1 − a) Y + a tr(Y)/n I) for Y = W X W, which no silence or rounding makes infinite.

    `x` is (samples, channels, n, n), and the `whiteners` W broadcast against it. The result holds,
    row by row, the entries of the upper triangle whose `factors` (n, n) are not zero, times those.
    """
    n = x.shape[-1]
    if n <= _MOST_TANGENT_ROWS and (kernels := installed_kernels(x)):
        arrays = as_array(x), as_array(whiteners.expand_as(x))
        rule = _logarithm_rule(smoothing / 2, n, x.dtype)
        found = kernels.tangent(
            *arrays, smoothing, *rule, as_array(factors), torch.get_num_threads()
        )
        if found is not None:
            return torch.from_numpy(found[:, :, 0])
    whitened = whiteners @ x @ whiteners
    sizes = whitened.diagonal(dim1=-2, dim2=-1).mean(-1, keepdim=True).clamp_min(0) + 1e-6
    identity, traces = identity_like(x), n * sizes[..., None]
    unit, low = whitened * ((1 - smoothing) / traces) + smoothing / n * identity, smoothing / 2 / n
    spectral = stand_in.get()
    logs = spectral(unit, "unit_log", low) if spectral else logm(floor_eigenvalues(unit, low))
    kept = factors.triu().flatten().nonzero()[:, 0]
    return ((logs + traces.log() * identity) * factors).flatten(-2).index_select(-1, kept)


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
