"""What every reader of continuous signals fills in, and the cutter makes samples of."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from spdcore.data.samples import Array, Floats, Signal

BAD = re.compile(r"(?i:bad)([^A-Za-z].*)?|BAD[a-z].*|[Bb]ad[A-Z].*")
"""The names of bad stretches, such as `BAD_blink` or `BadSegment`, but not `badminton`."""


class Marker(NamedTuple):
    onset: float
    duration: float
    """Both in seconds of the signal, in which pauses take no time. An instant has no duration."""
    name: str
    code: str = ""
    """Another name that it answers to."""
    row: int | None = None
    """Its place in a table of events, if it comes from one."""


@dataclass(frozen=True, eq=False)
class Recording:
    """A reader states what its file says. What to use, and how to cut it, the cutter decides."""

    name: str
    signals: Array
    """(channels, steps), evenly spaced between pauses. A step that was lost is NaN."""
    rate: float
    channel_names: Sequence[str]
    markers: Sequence[Marker] = ()
    """All of the file's, also those that mark a bad stretch."""
    kinds: Sequence[str] = ()
    """Each channel's type, in MNE's words. Without any, all channels measure the same thing."""
    bad_channels: Collection[str] = ()
    pauses: Sequence[int] = ()
    """The steps at which the signal goes on after a break. No sample crosses one."""
    rate_tolerance: float = 0.0
    """The share by which the true rate may differ, where it was found from time stamps."""
    labels: Array | None = None
    """A class's name or a number for each step, from a column. A missing one is empty, or NaN."""
    columns: Mapping[str, Array] = field(default_factory=dict)
    """Whatever else has a value for each step."""
    facts: Mapping[str, str] = field(default_factory=dict)
    """What holds for the whole recording, such as its person's row in participants.tsv."""


class UncutRecording(NamedTuple):
    """A recording as the cutter has understood it, just before it makes the samples."""

    recording: Recording
    signal: Signal
    """With the drop-outs that were too long to bridge."""
    used_rows: Sequence[int]
    markers: Sequence[Marker]
    """Those that can start a sample, also the runs of a column of classes."""
    bad_stretches: Sequence[Marker]
    target: Floats | None
