"""A stretch of a recording, thinned for drawing."""

from collections.abc import Iterable
from itertools import islice

import numpy as np

from spdcore.data.reading import UncutRecording
from spdcore.data.samples import Array, printable
from spdcore.spec import ChannelPreview, SignalChoice, SignalPreview, Span

_MOST_TRACES, _MOST_UNUSED_TRACES, _POINTS, _MOST_SPANS = 16, 4, 600, 1000
_SECONDS, _FEWEST_STEPS = 30, 1000


def preview_signal(uncut: UncutRecording, place: int, choice: SignalChoice) -> SignalPreview:
    recording, rate = uncut.recording, uncut.recording.rate
    steps = recording.signals.shape[-1]
    length = max(2, round((choice.seconds or max(_SECONDS, _FEWEST_STEPS / rate)) * rate))
    onset = min((marker.onset for marker in uncut.markers), default=0)
    first = round(onset * rate - length / 15 if choice.start is None else choice.start * rate)
    first = max(0, min(first, steps - length))
    end = min(first + length, steps)
    markers = sorted((m.onset, m.onset + m.duration, m.name) for m in uncut.markers)
    gaps = [
        *((step / rate, step / rate, "pause") for step in recording.pauses),
        *((low / rate, high / rate, "drop-out") for low, high in uncut.signal.holes.tolist()),
        *((m.onset, m.onset + m.duration, "bad stretch") for m in uncut.bad_stretches),
    ]
    return SignalPreview(
        place=place,
        sampling_rate=rate,
        seconds=steps / rate,
        start=first / rate,
        stop=end / rate,
        channels=_channels(uncut, slice(first, end)),
        markers=spans_within(markers, first / rate, end / rate),
        gaps=spans_within(sorted(gaps), 0, steps / rate),
    )


def spans_within(spans: Iterable[tuple[float, float, str]], low: float, high: float) -> list[Span]:
    """Of those that reach into the time from `low` to `high`, the first ones."""
    inside = (span for span in spans if span[0] < high and (span[1] > low or span[0] >= low))
    return [
        Span(start=start, stop=stop, name=name or None)
        for start, stop, name in islice(inside, _MOST_SPANS)
    ]


def _channels(uncut: UncutRecording, stretch: slice) -> list[ChannelPreview]:
    """A few of those that are left out are drawn too, since the choice may be wrong."""
    recording, used = uncut.recording, set(uncut.used_rows)
    unused = [row for row in range(len(recording.channel_names)) if row not in used]
    room = _MOST_TRACES - (uncut.target is not None)
    drawn = [*sorted(used)[: room - len(unused[:_MOST_UNUSED_TRACES])], *unused][:room]
    channels = [
        ChannelPreview(
            name=printable(name),
            kind=recording.kinds[row] if recording.kinds else None,
            is_bad=name in recording.bad_channels,
            is_used=row in used,
            **(_extremes(recording.signals[row, stretch]) if row in drawn else {}),
        )
        for row, name in enumerate(recording.channel_names)
    ]
    if uncut.target is None:
        return channels
    extremes = _extremes(uncut.target[stretch])
    target = ChannelPreview(name="target", kind="target", is_bad=False, is_used=False, **extremes)
    return [*channels, target]


def _extremes(values: Array) -> dict[str, list[float | None]]:
    count = min(_POINTS, len(values))
    starts = np.arange(count) * len(values) // count
    ends = {"low": np.fmin, "high": np.fmax}
    return {
        name: [x if np.isfinite(x) else None for x in end.reduceat(values.real, starts).tolist()]
        for name, end in ends.items()
    }
