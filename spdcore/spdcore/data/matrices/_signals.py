"""From signals to matrices: filter, cut into segments, embed, estimate."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from spdcore.data.matrices._estimators import ESTIMATORS
from spdcore.data.matrices._filters import filter_bank
from spdcore.data.samples import (
    Array,
    Dataset,
    Rows,
    SampleLayout,
    chunks,
    divided,
    in_pieces,
    is_ragged,
)
from spdcore.errors import DataError, SettingsError
from spdcore.spec import SignalSettings

_RADAR_WINDOW = 20
# Means are kept when the classes explain this share of their variance, well beyond chance.
_TELLING_SHARE, _TELLING_P = 0.25, 1e-4


def lengths_of(X: Array, layout: SampleLayout) -> Rows:
    """Time steps in each signal."""
    axis = -2 if layout.time_first and X[0].ndim > 1 else -1
    if is_ragged(X):
        return np.array([sample.shape[axis] for sample in X])
    return np.full(len(X), X.shape[axis])


def with_rate(signal: SignalSettings, stated: float | None) -> SignalSettings:
    """The settings with the data's sampling rate, checked against the bands."""
    rate = stated or signal.sampling_rate
    if rate and signal.sampling_rate and not math.isclose(rate, signal.sampling_rate, rel_tol=1e-3):
        raise DataError(
            f"the data is sampled at {rate:g} Hz, but data.signal.sampling_rate is "
            f"{signal.sampling_rate:g} Hz; resample the data"
        )
    for low, high in signal.bands:
        if rate is None:
            raise SettingsError("data.signal.bands needs data.signal.sampling_rate for this data")
        if high >= rate / 2:
            raise SettingsError(
                f"data.signal.bands: [{low:g}, {high:g}] Hz must end below half the "
                f"sampling rate, {rate / 2:g} Hz"
            )
    return signal.model_copy(update={"sampling_rate": signal.sampling_rate or rate})


def with_window(signal: SignalSettings, layout: SampleLayout, lengths: Rows) -> SignalSettings:
    """The settings with a window for a lone channel, which would give a 1×1 matrix without."""
    window = signal.window
    stacked_bands = len(signal.bands) > 1 and signal.bands_as == "rows"
    if window is None and layout.rows == 1 and signal.delays == 1 and not stacked_bands:
        # With half overlap, the square root leaves about two windows for each row.
        window = min(_RADAR_WINDOW, max(2, math.isqrt(int(np.median(lengths)) // signal.segments)))
    if window is None:
        if signal.hop is not None:
            raise SettingsError("data.signal.hop needs data.signal.window for this data")
        return signal
    return signal.model_copy(update={"window": window, "hop": signal.hop or window // 2})


def with_estimator(
    signal: SignalSettings, dataset: Dataset, layout: SampleLayout, rows: Rows
) -> SignalSettings:
    """The settings with `auto` replaced by what the training `rows` call for."""
    if signal.estimator != "auto":
        return signal
    keep_means = not (signal.bands or signal.window) and _means_tell_classes(dataset, layout, rows)
    return signal.model_copy(update={"estimator": "second_moment" if keep_means else "sample"})


def _means_tell_classes(dataset: Dataset, layout: SampleLayout, rows: Rows) -> bool:
    """A one-way analysis of variance on each channel's mean over time."""
    from scipy.special import fdtrc

    if dataset.y is None:
        return False
    order, means, power = [], [], 0.0
    for part, batch in layout.batches(dataset.X, rows):
        order.append(part)
        means.append(batch.mean(axis=-1).reshape(len(part), -1))
        power += (np.abs(batch) ** 2).mean(axis=-1).reshape(len(part), -1).sum(axis=0)
    _, classes, sizes = np.unique(
        dataset.y[np.concatenate(order)], return_inverse=True, return_counts=True
    )
    between_freedom, within_freedom = len(sizes) - 1, len(rows) - len(sizes)
    if between_freedom < 1 or within_freedom < 1:
        return False
    deviations = np.concatenate(means)
    deviations -= deviations.mean(axis=0)
    sums = np.zeros((len(sizes), deviations.shape[1]), deviations.dtype)
    np.add.at(sums, classes, deviations)
    between = (np.abs(sums) ** 2 / sizes[:, None]).sum(axis=0)
    # The share of the signals' power keeps the rounding noise of centred signals from counting.
    share = divided(between, (np.abs(deviations) ** 2).sum(axis=0) + 1e-6 * power).max()
    ratio = share / between_freedom / ((1 - share) / within_freedom)
    chance = fdtrc(between_freedom, within_freedom, ratio) * deviations.shape[1]
    return bool(share > _TELLING_SHARE and chance < _TELLING_P)


def shortest_length(signal: SignalSettings) -> int:
    """Time steps that give two columns in each segment."""
    copies, lag, hop = _embedding(signal)
    return signal.segments * ((copies - 1) * lag + 1 + hop)


def matrix_shape(signal: SignalSettings, layout: SampleLayout) -> tuple[int, int]:
    """Matrices per sample, and their size."""
    if layout.kind == "matrices":
        return layout.stacks, layout.rows
    bands = max(1, len(signal.bands))
    channels, size = layout.stacks * signal.segments, layout.rows * _embedding(signal)[0]
    return (channels, size * bands) if signal.bands_as == "rows" else (channels * bands, size)


def _embedding(signal: SignalSettings) -> tuple[int, int, int]:
    """Copies of each channel, time steps between copies, and time steps between columns."""
    if signal.window:
        return signal.window, 1, signal.hop or 1
    return signal.delays, signal.lag, 1


def signal_matrices(X: Array, rows: Rows, layout: SampleLayout, signal: SignalSettings) -> Array:
    """(len(X), channels, n, n), with zeros for the samples that are not in `rows`."""
    channels, size = matrix_shape(signal, layout)
    matrices = np.zeros((len(X), channels, size, size), complex if layout.is_complex else float)

    def fill(piece: Rows) -> None:
        for some, columns in _column_batches(X, piece, layout, signal):
            matrices[some] = ESTIMATORS[signal.estimator](columns)

    in_pieces(fill, X, rows)
    return matrices


def signal_scales(X: Array, rows: Rows, layout: SampleLayout, signal: SignalSettings) -> Array:
    """The mean of the diagonals of each sample's `signal_matrices`, without making those."""
    scales, estimator = np.zeros(len(X)), signal.estimator

    def fill(piece: Rows) -> None:
        for some, columns in _column_batches(X, piece, layout, signal):
            if estimator == "second_moment":
                powers = (np.abs(columns) ** 2).mean(axis=-1)
            else:
                # Less the first value, so that a constant gives exactly 0.
                powers = (columns - columns[..., :1]).var(-1, ddof=int(estimator == "sample"))
            scales[some] = (powers > 0 if estimator == "correlation" else powers).mean(axis=(1, 2))

    in_pieces(fill, X, rows)
    return scales


def _column_batches(
    X: Array, rows: Rows, layout: SampleLayout, signal: SignalSettings
) -> Iterator[tuple[Rows, Array]]:
    (channels, size), hop = matrix_shape(signal, layout), _embedding(signal)[2]
    for part, batch in layout.batches(X, rows):
        for few in chunks(len(part), channels * size * max(size, batch.shape[-1] // hop)):
            yield part[few], signal_columns(batch[few], signal)


def signal_columns(batch: Array, signal: SignalSettings) -> Array:
    """(samples, stacks, rows, time) to (samples, channels, n, columns)."""
    count, stacks, rows, steps = batch.shape
    if signal.bands and signal.sampling_rate:
        batch = filter_bank(batch, signal.bands, signal.sampling_rate, signal.filter_order)
        shape = (stacks, -1) if signal.bands_as == "rows" else (-1, rows)
        batch = batch.reshape(count, *shape, steps)
    if signal.segments == 1 and _embedding(signal) == (1, signal.lag, 1):
        return batch
    length = steps // signal.segments
    cut = batch[..., : length * signal.segments].reshape(*batch.shape[:-1], -1, length)
    batch = cut.swapaxes(2, 3).reshape(count, -1, batch.shape[2], length)
    copies, lag, hop = _embedding(signal)
    span = (copies - 1) * lag + 1
    if isinstance(batch, np.ndarray):
        windows = sliding_window_view(batch, span, axis=-1)[..., ::hop, ::lag]
    else:  # an export's tensor
        windows = batch.unfold(-1, span, hop)[..., ::lag]
    return windows.mT.reshape(*batch.shape[:2], -1, windows.shape[-2])
