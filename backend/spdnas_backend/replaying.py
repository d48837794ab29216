"""In a reader's process: a stretch of a recording, thinned for drawing, with a model's answers."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from pydantic_core import from_json, to_json

from spdcore.data import Array, Dataset, channel_key, listing, quoted
from spdcore.data.samples import Windows
from spdcore.errors import DataError, SettingsError
from spdnas_backend.model_work import collected_notices, json_pieces
from spdnas_backend.request_bodies import ReplayOptions

if TYPE_CHECKING:
    from spdcore.models import Model

_MOST_WINDOWS, _MOST_VALUES = 2000, 2**25
_MOST_TRACES, _MOST_SPANS, _MOST_LISTED = 16, 1000, 100


def replay(model: "Model", path: Path, settings: dict[str, Any], options: ReplayOptions) -> bytes:
    """The JSON of `response_bodies.Replay`."""
    with collected_notices():  # They concern a live stream.
        window = model.stream().window_seconds
    hop = options.hop or model.preprocessor.settings.epochs.hop or window / 4
    if others := settings.keys() - {"read"}:
        raise SettingsError(f"data.{min(others)} is the model's own; a replay takes only data.read")
    dataset = model.read(path, settings | {"epochs": {"window": window, "hop": hop}})
    times, recordings, rate = dataset.times, dataset.recordings, dataset.sampling_rate
    if times is None or recordings is None or rate is None:
        raise DataError("a replay needs a continuous signal, and this file holds single samples")
    names = list(dict.fromkeys(recordings.tolist()))
    if (name := names[0] if options.recording is None else options.recording) not in names:
        raise DataError(
            f"the file has no recording {quoted(name)}, but {listing(map(quoted, names))}"
        )
    length = times[recordings == name].max() + window
    if isinstance(X := cast(object, dataset.X), Windows):  # The last one may end before its signal.
        signal = X.signals[X.places[np.argmax(recordings == name), 0]]
        length = max(length, signal.values.shape[-1] * signal.ratio / rate)
    stop = options.start + max(options.seconds, window)
    (rows,) = np.nonzero(
        (recordings == name) & (times >= options.start) & (times + window <= stop + 1e-9)
    )
    if not len(rows):
        raise DataError(
            f"no window of {window:g} s lies between seconds {options.start:g} and {stop:g} of a "
            f"recording of {length:g} s"
        )
    rows = rows[: min(_MOST_WINDOWS, max(1, _MOST_VALUES // dataset.X[0].size))]
    start, stop = times[rows[0]], times[rows[-1]] + window
    shown = Dataset.from_arrays(
        dataset.X[rows],
        groups=None if dataset.groups is None else dataset.groups[rows],
        sampling_rate=rate,
        channel_names=() if _are_numbered(dataset.channel_names) else dataset.channel_names,
    )
    origin = replace(dataset.origin, sources=None, unreadable={})
    shown = replace(shown, times=times[rows], recordings=recordings[rows], origin=origin)
    predicted = model.predict_dataset(shown, steady_seconds=options.steady)
    channels = _channels_read(model, shown)
    step_times = times[rows, None] - start + np.arange(shown.X.shape[-1]) / rate
    spans = min(_MOST_SPANS, round((stop - start) * rate))
    places = ((step_times + 0.5 / rate) / (stop - start) * spans).astype(int).clip(0, spans - 1)
    reply = {
        "recording": name,
        "recordings": names[:_MOST_LISTED],
        "seconds": length,
        "start": start,
        "stop": stop,
        "window_seconds": window,
        "hop_seconds": np.diff(times[rows]).min() if len(rows) > 1 else hop,
        "channels": len(channels),
        "traces": [
            {"name": channel, **_extremes(shown.X[..., row, :], places, spans)}
            for row, channel in list(channels.items())[:_MOST_TRACES]
        ],
        "answers": from_json(b"".join(json_pieces(model.classes, predicted))),
        "truth": None
        if dataset.y is None
        else [label or None for label in dataset.y[rows].tolist()],
    }
    return to_json(reply, inf_nan_mode="null")


def _are_numbered(names: tuple[str, ...]) -> bool:
    """As a reader names the rows of a continuous array that has no names."""
    return names == tuple(map(str, range(len(names))))


def _channels_read(model: "Model", dataset: Dataset) -> dict[int, str]:
    """The names of those of the data's channels that the model reads, by their rows."""
    if not dataset.channel_names:
        record, count = model.preprocessor.record, dataset.X.shape[-2]
        return {
            row: f"channel {row}"
            for row in (record.kept if count == record.width else range(count))
        }
    wanted = set(map(channel_key, model.channel_names or dataset.channel_names))
    named = enumerate(dataset.channel_names)
    return {row: name for row, name in named if channel_key(name) in wanted}


def _extremes(windows: Array, places: Array, spans: int) -> dict[str, list[float]]:
    """Of the values that fall into each span. `places` has the span of each window's steps."""
    values = windows.real.reshape(len(places), -1, places.shape[1])[:, 0].astype(float)
    low, high = np.full((2, spans), np.nan)
    np.fmin.at(low, places.ravel(), values.ravel())
    np.fmax.at(high, places.ravel(), values.ravel())
    return {"low": low.tolist(), "high": high.tolist()}
