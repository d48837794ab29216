"""From a signal to its samples, the same way for a recording and for the rows of an array."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from spdcore.data.samples._arrays import Array, Rows, chunks
from spdcore.data.samples._dataset import as_samples
from spdcore.data.samples._drop_outs import bridge, runs_in
from spdcore.data.samples._resampling import rate_ratio, resampled, resampled_whole
from spdcore.data.samples._scratch import release
from spdcore.data.samples._windows import WindowedSignal, Windows, steps_in
from spdcore.spec import EpochSettings

Reserve = Callable[[int, str], None]
"""Refuses so many bytes if they pass the limit. The text names the setting at fault."""


class TrainedEpochs(EpochSettings):
    """A model's `data.epochs`, with what else it takes to cut new data as its training data was."""

    known_channels: tuple[str, ...] = ()
    known_start: float | None = None
    """The second of a training sample's first step, from its marker."""
    recorded_start: float | None = None
    """That second before any cropping, where the samples came cut."""
    known_seconds: float | None = None
    """From its first step to its last, where the samples came cut."""
    is_format_2: bool = False
    """Or older."""
    has_new_events: bool = False
    """The user has named this recording's markers, so it must have them."""
    by_labels: bool = False
    """Windows lie within the labelled stretches, and do not slide over the whole recording."""

    @property
    def needed_channels(self) -> tuple[str, ...]:
        """Those of `channels` that the model reads, which `max_channels` may have made fewer."""
        return self.channels and (self.known_channels or self.channels)

    def spanned(self, rate: float) -> "TrainedEpochs":
        """With the `start` and `stop` of the training samples, where those are not set."""
        first = steps_in((self.known_start or 0) if self.start is None else self.start, rate)
        stop = self.stop
        if stop is None and self.known_seconds:
            stop = first / rate + self.known_seconds
        return self.model_copy(update={"start": first / rate, "stop": stop})

    def steps(self, rate: float) -> int | None:
        """A sample's length at this rate, if it is fixed."""
        if self.window:
            return steps_in(self.window, rate)
        span = self.spanned(rate)
        if span.stop is None:
            return None
        return steps_in(span.stop, rate) - steps_in(span.start or 0, rate) + 1

    def resampling(self, steps: int, rate: float) -> tuple[Fraction, int]:
        """For a sample of so many steps: the ratio of the rates, and its length afterwards."""
        if self.resample in (None, rate):
            return Fraction(1), steps
        ratio = rate_ratio(rate, self.resample)
        fixed = self.steps(self.resample) if steps == self.steps(rate) else None
        return ratio, fixed or math.ceil(steps * ratio)


def as_trained(epochs: EpochSettings) -> TrainedEpochs:
    """In training, nothing more is known."""
    return epochs if isinstance(epochs, TrainedEpochs) else TrainedEpochs(**dict(epochs))


class Signal(NamedTuple):
    values: Array
    rate: float
    rows: Rows | None = None
    """The channels to use, if not all. Picking them from `values` would copy a recording."""
    pauses: Array = np.empty(0, np.int64)
    holes: Rows = np.empty((0, 2), np.int64)
    """(drop-outs, 2): the first step and the end of those that were too long to bridge."""

    @property
    def steps(self) -> int:
        return int(self.values.shape[-1])

    def at(self, steps: slice) -> Array:
        release(self.values)  # of the steps that were read before
        return self.values[..., steps] if self.rows is None else self.values[self.rows, steps]


def bridged(signal: Signal) -> tuple[Signal, int]:
    """Without its short drop-outs, and the number of steps that they had."""
    parts = chunks(signal.steps, math.prod(signal.values.shape[:-1]))
    if not any(np.isnan(signal.at(part)).any() for part in parts):
        return signal, 0
    values = signal.values.copy() if signal.rows is None else signal.values[signal.rows]
    count = sum(bridge(piece, signal.rate) for piece in np.split(values, signal.pauses, -1))
    holes = runs_in(np.isnan(values).reshape(-1, signal.steps).any(axis=0))
    return signal._replace(values=values, rows=None, holes=holes), count


def resampled_first(signals: list[Signal], epochs: TrainedEpochs, reserve: Reserve) -> list[Signal]:
    """Models up to format 2 resample before they cut. For others the signals stay as they are."""
    if not epochs.is_format_2 or epochs.resample in (None, signals[0].rate):
        return signals
    ratio = rate_ratio(signals[0].rate, rate := epochs.resample)
    size = 8 * signals[0].at(slice(1)).size * sum(signal.steps for signal in signals)
    reserve(int(ratio * size), "with data.epochs.resample ")
    return [
        Signal(resampled_whole(values, rows, ratio), rate, None, (pauses * float(ratio)).round())
        for values, _, rows, pauses, _ in signals
    ]


def samples_at(
    signals: Sequence[Signal], spans: Rows, epochs: TrainedEpochs, reserve: Reserve, as_views: bool
) -> Array | Windows:
    """A sample for each of the `spans`: a signal's number, the first step and the end.

    Windows are views. Epochs are copies, so that the rest of a recording can be freed.
    """
    rate, lengths = signals[0].rate, spans[:, 2] - spans[:, 1]
    ratio, length = epochs.resampling(int(lengths[0]), rate)
    if as_views:
        rows = np.arange(np.atleast_2d(signals[0].values).shape[-2])
        rows, steps = rows if signals[0].rows is None else signals[0].rows, int(lengths[0])
        whole = [WindowedSignal(np.atleast_2d(one.values), rows, steps, ratio) for one in signals]
        return Windows(whole, spans[:, :2], length)
    cause = "data.epochs.resample" if ratio > 1 else "the epochs from data.epochs.start to .stop"
    reserve(int(signals[0].at(slice(1)).nbytes * int(lengths.sum()) * ratio), f"with {cause} ")
    cut = (signals[number].at(slice(first, end)) for number, first, end in spans.tolist())
    return as_samples([resampled(x, *epochs.resampling(x.shape[-1], rate)) for x in cut])
