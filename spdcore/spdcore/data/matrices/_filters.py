"""Zero-phase band-pass filters that mind the edges of short epochs."""

import math
from functools import lru_cache

import numpy as np

from spdcore.data.matrices._estimators import centred
from spdcore.data.samples import Array, fast_length, library_of

Bands = tuple[tuple[float, float], ...]

_RING_DOWN = 1e-4
_MOST_PADDING = 16


def filter_bank(signals: Array, bands: Bands, rate: float, order: int) -> Array:
    """(..., channels, time) to (..., bands, channels, time).

    This is a Butterworth filter run forwards and backwards over the centred signal with zeros
    around it. Mirroring the edges would make a narrow filter ring through much of a short epoch.
    """
    library, steps = library_of(signals), signals.shape[-1]
    (length, gains), fft = _transform(bands, rate, order, steps), library.fft
    is_complex = signals.dtype in (library.complex64, library.complex128)
    forth, back = (fft.fft, fft.ifft) if is_complex else (fft.rfft, fft.irfft)
    spectrum = forth(centred(signals), length)
    halves = library.asarray(gains[:, : spectrum.shape[-1]])
    # The copy frees the room for the ringing.
    passed = [library.asarray(back(spectrum * x, length)[..., :steps], copy=True) for x in halves]
    stacked: Array = library.stack(passed, axis=-3)
    return stacked


def power_gains(bands: Bands, rate: float, order: int, length: int) -> Array:
    """(bands, length): each Butterworth filter's |H|² at the frequencies of an FFT."""
    warped = np.abs(np.tan(np.pi * np.fft.fftfreq(length))).clip(1e-30)
    low, high = np.tan(np.pi * np.array(bands) / rate).T[..., None]
    detuning = np.abs(warped**2 - low * high) / (warped * (high - low))
    gains: Array = 1 / (1 + detuning.clip(max=1e9) ** (2 * order))
    return gains


@lru_cache(maxsize=4)
def _transform(bands: Bands, rate: float, order: int, steps: int) -> tuple[int, Array]:
    """An FFT length at which the ringing does not wrap around, and each band's gains there."""
    low, high = np.tan(np.pi * np.array(bands) / rate).T[..., None]
    halves = (high - low) / 2 * -np.exp(1j * np.pi * np.arange(1 - order, order, 2) / (2 * order))
    roots = np.where(low > 0, np.sqrt(halves**2 - low * high), halves)
    analogue = np.concatenate([halves + roots, np.where(low > 0, halves - roots, 2 * halves)])
    slowest = np.clip(np.abs((1 + analogue) / (1 - analogue)).max(), 0.5, 1 - 1e-12)
    ringing = math.ceil(math.log(_RING_DOWN) / math.log(slowest))
    length = fast_length(steps + min(ringing, _MOST_PADDING * steps))
    gains = power_gains(bands, rate, order, length)
    if (shorter := fast_length(2 * steps)) >= length:
        return length, gains
    # No step of a signal reaches another through more lags than it is long.
    lags = np.minimum(np.arange(shorter), shorter - np.arange(shorter))
    return shorter, np.fft.fft(np.fft.ifft(gains).real[:, lags]).real
