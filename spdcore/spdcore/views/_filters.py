"""What several views do to signals (..., channels, steps)."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from spdcore.data import Floats, fast_length
from spdcore.linalg import invsqrtm, moments
from spdcore.views._profile import Band, Profile

SLOWEST_CYCLES, SLOW_CYCLES = 1.5, 24
"""Evoked responses lie between so many cycles per signal. Drift lies below, and noise above."""


def centred(signals: Tensor) -> Tensor:
    return signals - signals.mean(-1, keepdim=True)


def unit_length(values: Tensor, axes: tuple[int, ...]) -> Tensor:
    return values * (values.square().sum(axes, keepdim=True) + 1e-12).rsqrt()


def as_real(signals: Tensor) -> Tensor:
    return torch.cat([signals.real, signals.imag], -2) if signals.is_complex() else signals


def of_length(signals: Tensor, steps: int) -> Tensor:
    """Cut at the end, or extended by the last value."""
    if signals.shape[-1] >= steps:
        return signals[..., :steps]
    return signals[..., torch.arange(steps).clamp_max(signals.shape[-1] - 1)]


def slow_band(profile: Profile) -> Band:
    return min(0.1, SLOWEST_CYCLES / profile.steps), min(0.25, SLOW_CYCLES / profile.steps)


def band_passed(signals: Tensor, bands: Sequence[Band], analytic: bool = False) -> Tensor:
    """(samples, bands, channels, steps), by a Butterworth filter of order 2 run both ways.

    An `analytic` signal has only the positive frequencies.
    """
    steps, whole = signals.shape[-1], analytic or signals.is_complex()
    spectrum, length = spectrum_of(signals, whole)
    gains = band_gains(tuple(bands), length, whole, analytic)
    filtered = spectrum[:, None] * torch.tensor(gains, dtype=signals.real.dtype)
    passed: Tensor = (torch.fft.ifft if whole else torch.fft.irfft)(filtered, length)
    return passed[..., :steps]


def spectrum_of(signals: Tensor, whole: bool) -> tuple[Tensor, int]:
    """Of the centred signals, with room for a filter to ring; and the length with that room."""
    length = fast_length(2 * signals.shape[-1])
    return (torch.fft.fft if whole else torch.fft.rfft)(centred(signals), length), length


@lru_cache(maxsize=32)
def band_gains(bands: tuple[Band, ...], length: int, whole: bool, analytic: bool) -> Floats:
    frequency = (np.fft.fftfreq if whole else np.fft.rfftfreq)(length)
    low, high = np.array(bands).T[..., None, None]
    detuning = (frequency**2 - low * high) / (np.abs(frequency).clip(1e-9) * (high - low))
    gains: Floats = (frequency > 0 if analytic else 1) / (1 + detuning**4)
    return gains


def typical_covariance(signals: Tensor) -> Tensor:
    """The mean covariance of the channels in float64, in which no loud sample counts for more."""
    covariances = moments(signals[:, None], centre=True)[:, 0].real
    traces = covariances.diagonal(dim1=-2, dim2=-1).mean(-1).clamp_min(1e-30)
    return (covariances / traces[:, None, None]).mean(0).double()


def spatial_whitener(signals: Tensor) -> Tensor:
    covariance = typical_covariance(signals)
    return invsqrtm(covariance + 1e-4 * torch.eye(len(covariance))).to(signals.dtype)
