"""What `data.epochs` does to samples: picks channels, crops, cuts windows and resamples.

A step that has been done is not done again, so new data may come cut or uncut.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from spdcore.data.samples._arrays import Rows
from spdcore.data.samples._channels import picked_places, with_channels_at
from spdcore.data.samples._dataset import COLUMNS, Dataset, noting
from spdcore.data.samples._layout import find_layout
from spdcore.data.samples._limits import enforce
from spdcore.data.samples._signal import (
    Signal,
    TrainedEpochs,
    as_trained,
    bridged,
    resampled_first,
    samples_at,
)
from spdcore.data.samples._windows import steps_in, windows_in
from spdcore.errors import DataError, SettingsError
from spdcore.spec import DataSettings


def as_epochs_say(dataset: Dataset, settings: DataSettings) -> Dataset:
    epochs, origin = as_trained(settings.epochs), dataset.origin
    rate = dataset.sampling_rate or settings.signal.sampling_rate
    if rate and epochs.known_start is not None and origin.start not in (None, epochs.known_start):
        epochs = epochs.spanned(rate)
    by_time = {epochs.start, epochs.stop, epochs.window, epochs.resample} != {None}
    if not by_time and epochs.events and rate and dataset.times is None:
        by_time = any(np.isnan(sample).any() for sample in dataset.X)  # to bridge drop-outs
    if not by_time and not epochs.channels:
        return dataset
    layout = find_layout(dataset, settings)
    names = dataset.channel_names or tuple(map(str, range(layout.rows)))
    # New data without names may hold just the model's channels.
    is_picked = layout.rows in (len(epochs.channels), len(epochs.needed_channels))
    if epochs.channels and (dataset.channel_names or not is_picked or settings.read.strict):
        places = picked_places(names, epochs.needed_channels)
        dataset = with_channels_at(replace(dataset, channel_names=names), layout, places)
    if not by_time or (dataset.times is not None and epochs.resample in (None, rate)):
        return dataset
    if layout.kind != "signals" or rate is None:
        raise SettingsError(
            "data.epochs counts in seconds, so it needs signals and their data.signal.sampling_rate"
        )
    return _cut_by_time(dataset, layout.time_first, rate, epochs)


def _cut_by_time(dataset: Dataset, time_first: bool, rate: float, epochs: TrainedEpochs) -> Dataset:
    def reserve(size: int, cause: str) -> None:
        enforce(dataset.origin.limits, "max_unpacked_bytes", size, cause + "it takes {} bytes")

    found = [bridged(Signal(sample.mT if time_first else sample, rate)) for sample in dataset.X]
    if count := sum(count for _, count in found):
        dataset = noting(dataset, f"Bridged short drop-outs by straight lines: {count} steps.")
    signals = resampled_first([signal for signal, _ in found], epochs, reserve)
    spans = np.array([(number, 0, signal.steps) for number, signal in enumerate(signals)])
    origin = dataset.origin
    origin = replace(origin, signals=True, recorded_rate=origin.recorded_rate or rate)
    rate, needs_windows = signals[0].rate, bool(epochs.window) and dataset.times is None
    if dataset.times is None:
        if origin.recorded_start is None:
            origin = replace(origin, recorded_start=origin.start or 0)
        spans, start = _cropped(spans, origin.start, rate, epochs)
        origin, epochs = replace(origin, start=start), epochs.model_copy(update={"start": start})
    dataset = replace(dataset, sampling_rate=epochs.resample or rate, origin=origin)
    if needs_windows:
        dataset, spans = _windowed(dataset, spans, rate, epochs)
    X: Any = samples_at(signals, spans, epochs, reserve, needs_windows)
    return replace(dataset, X=X)


def _cropped(
    spans: Rows, stated: float | None, rate: float, epochs: TrainedEpochs
) -> tuple[Rows, float | None]:
    """`stated` is the time of the first step, if the data has one. Also returns the new one."""
    # New data that states no time starts as the training data did.
    known = epochs.recorded_start if stated is None else stated
    known = epochs.known_start if known is None and epochs.start is None else known
    start, origin = known if epochs.start is None else epochs.start, known or 0
    first = steps_in(start or 0, rate) - steps_in(origin, rate)
    end = None if epochs.stop is None else steps_in(epochs.stop, rate) - steps_in(origin, rate) + 1
    numbers, _, lengths = spans.T
    longest, window = lengths.max(), steps_in(epochs.window, rate) if epochs.window else None
    if longest == window or (stated is None and end is not None and longest == end - first):
        return spans, start
    if first < 0 or (end or first + 1) > longest + 1:
        raise DataError(
            f"data.epochs.start and .stop must lie within the samples, which run from {origin:g} "
            f"to {origin + (longest - 1) / rate:g} s. Samples must start at {start or 0:g} s"
            + ("" if epochs.stop is None else f" and reach {epochs.stop:g} s")
        )
    return np.c_[numbers, lengths.clip(0, first), lengths.clip(0, end)], start


def _windowed(
    dataset: Dataset, spans: Rows, rate: float, epochs: TrainedEpochs
) -> tuple[Dataset, Rows]:
    """All but `X` with a value for each window within the `spans`, and the windows' spans."""
    origin = dataset.origin
    rows, starts, blocks = windows_in(spans[:, 1:], rate, epochs, origin.limits)
    if not len(rows):
        raise DataError(f"data.epochs.window is {epochs.window:g} s, and no sample is that long")
    changes: dict[str, Any] = {
        name: column[rows] for name in COLUMNS if (column := getattr(dataset, name)) is not None
    }
    changes |= {
        "times": (origin.start or 0) + (starts - spans[rows, 1]) / rate,
        "recordings": rows.astype(str),
        "columns": {name: column[rows] for name, column in dataset.columns.items()},
        "_stretches": blocks,
    }
    sources = [f"{origin.sources[row] if origin.sources else f'sample {row}'}" for row in rows]
    faults = {k: origin.unreadable[row] for k, row in enumerate(rows) if row in origin.unreadable}
    changes["origin"] = replace(origin, sources=sources, unreadable=faults)
    dataset = replace(dataset, **changes)
    if short := len(spans) - len(np.unique(rows)):
        note = f"Left out {short} of the samples, for being shorter than data.epochs.window."
        dataset = noting(dataset, note)
    return dataset, np.c_[rows, starts, starts + steps_in(epochs.window or 0, rate)]
