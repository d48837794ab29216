"""The two ends on a Lab Streaming Layer network: an inlet that reconnects, and the answers' outlet.

pylsl is imported late, since that loads liblsl.
"""

import hashlib
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple
from xml.etree.ElementTree import fromstring

from spdcore.data import listing, quoted
from spdcore.errors import DataError
from spdcore.models._stream import Answer

_DISCOVERY_SECONDS = 1.0
_SILENT_SECONDS = 5.0


class Description(NamedTuple):
    """What a stream states. A missing label or unit is empty, and an irregular rate is 0."""

    rate: float
    is_text: bool
    labels: list[str]
    units: list[str]


class Inlet:
    """Reads the stream of a name, whenever there is one. Stamps are on this machine's clock."""

    def __init__(self, name: str, notify: Callable[[str], None]) -> None:
        import pylsl

        self.name, self._notify = name, notify
        self.description: Description | None = None
        """A new object for each connection."""
        # It finds all streams: pylsl would put a name into its query without escaping it.
        self._resolver = pylsl.ContinuousResolver(forget_after=_SILENT_SECONDS)
        self._inlet: Any = None
        self._uid, self._heard, self._is_waiting = "", time.monotonic(), False

    def pull(self, timeout: float) -> tuple[list[list[Any]], list[float]]:
        """All samples that have arrived, and their stamps. It waits `timeout` for the first."""
        from pylsl import util

        samples, stamps = list[list[Any]](), list[float]()
        if self._inlet is None:
            time.sleep(timeout)
            self._connect()
            return samples, stamps
        try:
            sample, stamp = self._inlet.pull_sample(timeout)
            chunk = ([], []) if sample is None else ([sample], [stamp])
            while chunk[1]:
                samples, stamps = samples + chunk[0], stamps + chunk[1]
                chunk, self._heard = self._inlet.pull_chunk(), time.monotonic()
            is_lost = self._has_vanished()
        except (util.LostError, util.TimeoutError):
            is_lost = True
        except UnicodeDecodeError:
            raise DataError(f"{quoted(self.name)} sends text that is not UTF-8") from None
        if is_lost:
            self._inlet = None
            self._notify(f"Lost {quoted(self.name)}. Waiting for it to come back.")
        return samples, stamps

    def _has_vanished(self) -> bool:
        """A pulled cable closes no connection."""
        is_silent = time.monotonic() - self._heard > _SILENT_SECONDS
        return is_silent and all(info.uid() != self._uid for info in self._resolver.results())

    def _connect(self) -> None:
        import pylsl

        is_first = self.description is None
        if is_first and time.monotonic() - self._heard < _DISCOVERY_SECONDS:
            return  # A second stream of this name must have the time to show.
        visible = self._resolver.results()
        found = [info for info in visible if info.name() == self.name]
        if is_first and len(found) > 1:
            raise DataError(
                f"{len(found)} streams are named {quoted(self.name)}, on "
                f"{listing(quoted(info.hostname()) for info in found)}; rename or stop the others"
            )
        if is_first and not found and not self._is_waiting:
            self._is_waiting, names = True, listing(quoted(info.name()) for info in visible)
            self._notify(f"Waiting for {quoted(self.name)}. The network has {names}.")
        for info in found:  # One that has ended stays on the list for a while.
            # liblsl's recovery would hide the break, and any change of the description.
            inlet = pylsl.StreamInlet(info, recover=False, processing_flags=pylsl.proc_clocksync)
            try:
                described = fromstring(inlet.info(_SILENT_SECONDS).as_xml())
                inlet.time_correction(_SILENT_SECONDS)
                inlet.open_stream(_SILENT_SECONDS)
            except (pylsl.util.LostError, pylsl.util.TimeoutError):
                continue
            channels, count = described.findall("desc/channels/channel"), info.channel_count()
            labels, units = (
                ([channel.findtext(key, "").strip() for channel in channels] + [""] * count)[:count]
                for key in ("label", "unit")
            )
            is_text = info.channel_format() == pylsl.cf_string
            self.description = Description(info.nominal_srate(), is_text, labels, units)
            self._inlet, self._uid, self._heard = inlet, info.uid(), time.monotonic()
            self._notify(f"Reading {quoted(self.name)} from {quoted(info.hostname())}.")
            return


class Outlet:
    """Publishes answers as numbers, under the name of their `source` with `-spdnas` after it."""

    def __init__(self, source: str, classes: Sequence[str]) -> None:
        import pylsl

        self._classes = list(classes)
        kinds = ["ClassIndex", *["Probability"] * len(classes)] if classes else ["Value"] * 3
        labels = [*answer_headings(classes), "warning", "unknown"]
        # By it, readers find this outlet again after a restart, unless its channels have changed.
        identity = hashlib.sha256(repr((source, labels)).encode()).hexdigest()[:16]
        name, rate = f"{source}-spdnas", pylsl.IRREGULAR_RATE
        info = pylsl.StreamInfo(name, "Predictions", len(labels), rate, "double64", identity)
        channels = info.desc().append_child_value("source", source).append_child("channels")
        for label, kind in zip(labels, [*kinds, "Flag", "Flag"], strict=True):
            channel = channels.append_child("channel")
            channel.append_child_value("label", label).append_child_value("type", kind)
        self._outlet = pylsl.StreamOutlet(info)

    def push(self, answer: Answer) -> None:
        row = answer_cells(answer, self._classes)
        if self._classes and answer.label is not None:
            row[0] = self._classes.index(str(answer.label))
        row += [answer.warning is not None, answer.unknown]
        numbers = [float("nan" if cell is None else cell) for cell in row]
        self._outlet.push_sample(numbers, answer.time)


def answer_headings(classes: Sequence[str]) -> list[str]:
    return ["label", *classes] if classes else ["value", "low", "high"]


def answer_cells(answer: Answer, classes: Sequence[str]) -> list[Any]:
    """What stands under `answer_headings`."""
    if classes:
        return [answer.label, *answer.probabilities.tolist()]
    return [answer.value, *(answer.interval or (None, None))]
