"""From a view's rows to real matrices."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor

from spdcore.data import ESTIMATORS
from spdcore.linalg import moments
from spdcore.spec import Estimator
from spdcore.views._filters import band_gains, spectrum_of
from spdcore.views._profile import Band

# A frequency with less gain than this has a millionth of its power left.
_LEAST_GAIN = 1e-3


@dataclass(frozen=True)
class Covariances:
    """The covariances of rows (..., n, columns), or their second moments beside some cosines."""

    cosines: int
    estimator: Estimator

    def __call__(self, rows: Tensor) -> Tensor:
        basis = _cosines(self.cosines, rows.shape[-1], rows.dtype) if self.cosines else None
        if self.estimator != "auto":
            # The user's estimator decides what becomes of the means, so the constant is left out.
            if basis is not None:
                rows = torch.cat([rows, basis[1:].expand(*rows.shape[:-2], -1, -1)], -2)
            wide: Any = rows.to(torch.promote_types(rows.dtype, torch.float64))
            return torch.as_tensor(ESTIMATORS[self.estimator](wide)).to(rows.dtype)
        batch = rows.reshape(len(rows), -1, *rows.shape[-2:])
        found = moments(batch, centre=basis is None, basis=basis)
        return found.view(*rows.shape[:-2], *found.shape[-2:])


def needs_no_rows(estimate: object, signals: Tensor) -> bool:
    """Whether the matrices of bands can be had from the spectrum, without filtered signals."""
    return estimate == Covariances(0, "auto") and not signals.is_complex()


def cospectra(signals: Tensor, bands: Sequence[Band], analytic: bool = False) -> Tensor:
    """(samples, bands, n, n): the second moments of `band_passed` signals with their ringing.

    Those of `analytic` ones come as [[Re, −Im], [Im, Re]].
    """
    spectrum, length = spectrum_of(signals, whole=False)
    gains = _spectral_gains(tuple(bands), length, signals.shape[-1], signals.dtype)[:-1]
    if analytic:
        spectrum = torch.cat([spectrum, -1j * spectrum], 1)
    rows = torch.view_as_real(spectrum).flatten(2)[:, None].expand(-1, len(bands), -1, -1)
    return moments(rows, gains=gains.repeat_interleave(2, 1))


def stacked_cospectra(signals: Tensor, bands: Sequence[Band]) -> Tensor:
    """One matrix of all bands' rows and then the whole signal's, as `cospectra` has them."""
    (spectrum, length), (_, channels, steps) = spectrum_of(signals, whole=False), signals.shape
    gains = _spectral_gains(tuple(bands), length, steps, signals.dtype)
    (passed,) = gains[:-1].any(0).nonzero(as_tuple=True)
    share = len(passed) / spectrum.shape[-1]
    gains = (share**0.5 * gains[:, None, passed]).repeat_interleave(2, 2)
    parts = torch.view_as_real(spectrum.index_select(2, passed)).flatten(2)
    found = moments((parts[:, None] * gains).flatten(1, 2)[:, None])
    before, whole = found.shape[-1] - channels, moments(signals[:, None], centre=True)
    last_rows = torch.cat([found[..., before:, :before], whole], -1)
    return torch.cat([found[..., :before, :], last_rows], -2)


@lru_cache(maxsize=64)
def _spectral_gains(bands: tuple[Band, ...], length: int, steps: int, dtype: torch.dtype) -> Tensor:
    """For each band, and last for the whole signal.

    With them, the real and imaginary parts of half a spectrum have the signal's mean square.
    """
    gains = torch.tensor(band_gains(bands, length, False, False)[:, 0], dtype=dtype)
    # However narrow a band is, the frequency nearest to it stays.
    gains[gains < _LEAST_GAIN * gains.amax(1, keepdim=True)] = 0
    gains = torch.cat([gains, torch.ones_like(gains[:1])])
    gains[:, -1] *= 1 if length % 2 else 0.5**0.5  # the highest frequency has no mirror image
    return gains * math.sqrt(4 * gains.shape[1] / (length * steps))


@lru_cache(maxsize=64)
def _cosines(count: int, columns: int, dtype: torch.dtype) -> Tensor:
    times = (torch.arange(columns, dtype=torch.float64) + 0.5) / columns
    return (2**0.5 * torch.cos(torch.pi * torch.arange(count)[:, None].double() * times)).to(dtype)


def mean_eigenvalues(matrices: Tensor) -> Tensor:
    return matrices.diagonal(dim1=-2, dim2=-1).mean(-1).view(*matrices.shape[:-2], 1, 1)
