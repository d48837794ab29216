"""From signals to the rows and the matrices of views. These have no gradients.

Each goes to one native kernel where there is one. The PyTorch code beside it defines the result.
"""

import itertools
from functools import lru_cache

import torch
from torch import Tensor

from spdcore.linalg._backend import installed_kernels
from spdcore.linalg._native import as_array

# With fewer samples most lanes would be empty, and with more rows a run outgrows the cache.
_FEWEST_SAMPLES, _MOST_ROWS = 4, 128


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
    given = (None if own is None else as_array(own) for own in (gains, basis))
    array = (rows if rows.stride(-1) == 1 else rows.contiguous()).numpy(force=True)
    found = torch.from_numpy(kernels.moments(array, centre, *given, torch.get_num_threads()))
    if basis is not None:
        found[..., n:, n:] = basis @ basis.T / steps
    return found


@lru_cache(maxsize=256)
def fast_length(least: int) -> int:
    """For a Fourier transform: the next with no prime factor above 5. SciPy is slow to import."""
    return next(length for length in itertools.count(least) if 30**40 % length == 0)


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
