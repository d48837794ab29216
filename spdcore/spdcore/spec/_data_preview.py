"""What a file's signal looks like, and the samples that some settings would make of it."""

from pydantic import Field

from spdcore.spec._base import Spec
from spdcore.spec._data_overview import Histogram
from spdcore.spec._data_report import DataReport, Question


class SignalChoice(Spec):
    """The stretch of signal that a preview shows."""

    signal: int = Field(0, ge=0)
    """Its place among the preview's `signals`. One that is not there gives the first."""
    start: float | None = Field(None, ge=0, le=1e12)
    """In seconds. By default shortly before the first marker."""
    seconds: float | None = Field(None, gt=0, le=1e12)
    """By default 30, or 1,000 time steps if those last longer."""


class ChannelPreview(Spec):
    """A channel, with its extremes in equal spans of the stretch. A lost value is null."""

    name: str
    kind: str | None
    """Its type in MNE's words, if the file or the name tells. `target` is a regression's."""
    is_bad: bool
    is_used: bool
    low: tuple[float | None, ...] = ()
    high: tuple[float | None, ...] = ()
    """Both are empty for all but 16 channels."""


class Span(Spec):
    """A marker, a gap or a sample, in seconds of the signal. A pause takes no time."""

    start: float
    stop: float
    name: str | None
    """The marker's name, the sample's label, or `pause`, `drop-out` or `bad stretch`."""


class SignalPreview(Spec):
    """A stretch of one signal. Each list of spans ends at 1,000."""

    place: int
    """Among the preview's `signals`."""
    sampling_rate: float | None
    """Without one, all times count in steps."""
    seconds: float
    """The length of the whole signal."""
    start: float
    stop: float
    channels: tuple[ChannelPreview, ...]
    markers: tuple[Span, ...]
    samples: tuple[Span, ...] = ()
    """These two are of the stretch."""
    gaps: tuple[Span, ...]
    """Of the whole signal. No sample touches one."""


class DataPreview(Spec):
    """It has a `report`, or else a `problem`. A signal that could be read comes with either."""

    signals: tuple[str, ...]
    """The recordings, or where the samples came cut, the first of each class. At most 1,000."""
    markers: dict[str, int]
    """How often each of the first 100 markers occurs, over all recordings."""
    signal: SignalPreview | None
    report: DataReport | None = None
    target: Histogram | None = None
    """Of a regression's usable samples."""
    problem: str | None = None
    """Why the settings give no samples."""
    question: Question | None = None
    """The problem as a choice, where it is one."""
