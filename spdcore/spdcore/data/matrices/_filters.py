"""Zero-phase band-pass filters that mind the edges of short epochs."""

import math
from functools import lru_cache

import numpy as np

from spdcore.data.matrices._estimators import centred
from spdcore.data.samples import Array

Bands = tuple[tuple[float, float], ...]

_RING_DOWN = 1e-4
_MOST_PADDING = 16


def filter_bank(signals: Array, bands: Bands, rate: float, order: int) -> Array:
    """(..., channels, time) to (..., bands, channels, time).

    This is a Butterworth filter run forwards and backwards over the centred signal with zeros
    around it. Mirroring the edges would make a narrow filter ring through much of a short epoch.
    """
    steps = signals.shape[-1]
    length, gains = _power_gains(bands, rate, order, steps)
    passed: list[Array]
    if np.iscomplexobj(signals):
        spectrum = np.fft.fft(centred(signals), length)
        passed = [np.fft.ifft(spectrum * gain)[..., :steps].copy() for gain in gains]
    else:
        spectrum = np.fft.rfft(centred(signals), length)
        halves = gains[:, : spectrum.shape[-1]]
        passed = [np.fft.irfft(spectrum * gain, length)[..., :steps].copy() for gain in halves]
    return np.stack(passed, axis=-3)


@lru_cache(maxsize=4)
def _power_gains(bands: Bands, rate: float, order: int, steps: int) -> tuple[int, Array]:
    """An FFT length that leaves room for the ringing, and each band's |H|² at its frequencies."""
    from scipy import fft, signal  # takes most of a second, and only filter banks need it

    filters = [
        signal.butter(order, (low, high), "bandpass", fs=rate, output="zpk")
        if low > 0
        else signal.butter(order, high, "lowpass", fs=rate, output="zpk")
        for low, high in bands
    ]
    slowest = np.clip(max(np.abs(poles).max() for _, poles, _ in filters), 0.5, 1 - 1e-12)
    ringing = math.ceil(math.log(_RING_DOWN) / math.log(slowest))
    length = fft.next_fast_len(steps + min(ringing, _MOST_PADDING * steps), real=True)
    responses = [signal.freqz_zpk(*design, worN=length, whole=True)[1] for design in filters]
    return length, np.abs(responses) ** 2
