"""A model's answers to a stream of Lab Streaming Layer."""

import math
import sys
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from spdcore.data import Floats, listing, quoted, steps_in
from spdcore.errors import DataError, SettingsError
from spdcore.models._lsl_ends import Description, Inlet, Outlet
from spdcore.models._lsl_matching import has_training_scale, places_of, unit_factors
from spdcore.models._model import Model
from spdcore.models._stream import Answer

# How late a marker may be or its signal, and how long a new signal may take to settle.
_PATIENCE_SECONDS = 5.0
# Between these, the lateness of a stamp that makes a gap follows the jitter that has been seen.
_GAP_SECONDS, _GAP_STEPS = (0.02, 0.2), (3.5, 5)
# A sender may stamp all steps of a packet at once, and a packet may be so long.
_PACKET_SECONDS = 1.0
_RATE_TOLERANCE, _RATE_SECONDS = 0.05, 10.0


@dataclass(frozen=True)
class LslAnswer(Answer):
    """Its `start` and `time` are the stamps of its first and last step, on LSL's local clock."""

    marker: str | None = None
    """The marker that it answers. `time` is then that marker's stamp."""


class _Marker(NamedTuple):
    name: str
    stamp: float
    arrival: float


class LslStream:
    """Reads the LSL stream `name`, and publishes the answers of `model` as the outlet NAME-spdnas.

    `hop_seconds`, `window_seconds` and `steady_seconds` are those of `Model.stream`. With
    `markers`, the name of a second stream, it answers for the epoch at each of the `events`: by
    default the markers of training, or all if the model knows none. `sampling_rate` is for a stream
    that states none. `scale` multiplies the signal, in place of a conversion by its stated units.
    `notify` gets a sentence for each connection, loss, gap and conversion.
    """

    def __init__(
        self,
        model: Model,
        name: str,
        *,
        hop_seconds: float | None = None,
        window_seconds: float | None = None,
        steady_seconds: float | None = None,
        markers: str | None = None,
        events: Collection[str] = (),
        sampling_rate: float | None = None,
        scale: float | None = None,
        notify: Callable[[str], None] | None = None,
    ) -> None:
        self._epochs = epochs = model.preprocessor.record.epochs
        if markers and (hop_seconds, steady_seconds) != (None, None):
            raise SettingsError("answers at markers have no hop, and cannot be steadied")
        if not markers and (events or (epochs.events and not epochs.window and not hop_seconds)):
            raise SettingsError(
                "epochs begin at markers; name their stream with --markers, or slide windows "
                "with --hop"
            )
        require_scale(scale)
        self._model, self._window_seconds, self._given_rate = model, window_seconds, sampling_rate
        self._new_stream = partial(model.stream, hop_seconds, steady_seconds=steady_seconds)
        self._scale, self._events = scale, set(events or epochs.events or ())
        self._notify = notify or partial(print, file=sys.stderr)
        self._signal, self._outlet = Inlet(name, self._notify), Outlet(name, model.classes)
        self._markers = Inlet(markers, self._notify) if markers else None
        self._pending, self._has_ignored = list[_Marker](), False
        self._description: Description | None = None
        self._factors: Floats | None = None

    def pull(self, timeout: float = 0.1) -> list[LslAnswer]:
        """Publishes and returns the answers that have fallen due. Call it in a loop.

        It waits up to `timeout` seconds for the signal, and longer only while it connects.
        """
        samples, stamps = self._signal.pull(timeout)
        if (description := self._signal.description) and description is not self._description:
            try:
                self._match(description)
            except DataError as error:
                raise DataError(f"{quoted(self._signal.name)} does not fit: {error}") from None
        self._pull_markers()
        answers = []
        if stamps:
            signal, times = np.array(samples, float).T[self._places], np.array(stamps)
            gaps = self._gaps(times)
            for number, steps in enumerate(np.split(np.arange(len(times)), gaps)):
                if number:
                    self._notify(f"The signal has a gap before {times[steps[0]]:.3f} s.")
                    self._keep_for_late_markers()
                    self._begin_stretch()
                answers += self._take(signal[:, steps], times[steps]) if len(steps) else []
        answers += self._answer_markers()
        for answer in answers:
            self._outlet.push(answer)
        return answers

    def close(self) -> None:
        """Leaves the network. pylsl ends an inlet or an outlet when nothing refers to it."""
        vars(self).clear()

    def _match(self, description: Description) -> None:
        """Takes a new connection's channels and rate, or refuses them."""
        stated, names, labels = description.rate, self._model.channel_names, description.labels
        if description.is_text:
            raise DataError("it holds text, and no signal")
        if not (rate := stated or self._given_rate):
            raise DataError("it states no sampling rate; give one with --rate")
        if not math.isclose(rate, self._given_rate or rate, rel_tol=1e-3):
            raise DataError(f"it states {rate:g} Hz, and --rate is {self._given_rate:g}")
        # Readers number the channels of an array that has no names.
        are_numbers = all(map(str.isdecimal, names)) and not any(map(str.isdecimal, labels))
        self._rate, self._names = rate, names if any(labels) and not are_numbers else ()
        self._places = places_of(names, labels) if self._names else list(range(len(labels)))
        if names and not self._names:
            self._notify(f"The channels {listing(names)} are taken by position, as in training.")
        self._units = [description.units[place] for place in self._places]
        self._jitter, self._unsettled = 0.0, 0
        self._earlier = list[tuple[Floats, Floats]]()
        self._begin_stretch()
        self._stream.push(self._held)  # It refuses another rate or number of channels.
        if description != self._description:
            self._factors = None if self._scale is None else np.array(self._scale)
        self._description = description

    def _begin_stretch(self) -> None:
        """Forgets the signal so far, so that no window spans a gap."""
        rate, window = self._rate, self._window_seconds
        if self._markers and window is None and (steps := self._epochs.steps(rate)):
            window = steps / rate
        options: dict[str, Any] = {"sampling_rate": rate, "channel_names": self._names}
        self._stream = self._new_stream(window_seconds=window, **options)
        self._length = steps_in(window := self._stream.window_seconds, rate)
        if self._markers:  # Each epoch that is pushed then gives one answer.
            self._stream = self._model.stream(window, window_seconds=window, **options)
        self._held, self._stamps = np.empty((len(self._places), 0)), np.empty(0)
        self._began, self._received, self._pushed = 0.0, 0, 0

    def _keep_for_late_markers(self) -> None:
        """Adds the present stretch to the earlier ones, and drops those that are too old."""
        if self._markers:
            self._earlier.append((self._held, self._stamps))
            while sum(len(stamps) for _, stamps in self._earlier[1:]) > self._patient_steps:
                del self._earlier[0]

    @property
    def _patient_steps(self) -> int:
        return self._length + steps_in(_PATIENCE_SECONDS + abs(self._epochs.start or 0), self._rate)

    def _gaps(self, stamps: Floats) -> list[int]:
        """The places of the steps that follow a gap."""
        step = 1 / self._rate
        before = self._stamps[-1] if len(self._stamps) else stamps[0] - step
        lateness = np.diff(stamps, prepend=before) - step
        least, most = np.maximum(_GAP_SECONDS, np.multiply(_GAP_STEPS, step))
        # Lost steps only delay a stamp. Jitter also brings some early.
        self._jitter = max(self._jitter, -lateness[lateness > -most].min(initial=0))
        allowed, recent = np.clip(4 * self._jitter, least, most), math.ceil(_PACKET_SECONDS / step)
        # A stamp that only makes up for the early ones before it follows no loss.
        known = np.r_[self._stamps, stamps]
        delays = known - step * np.arange(len(known))
        for place in np.flatnonzero(lateness > allowed):
            end = len(self._stamps) + place
            lateness[place] = delays[end] - delays[max(0, end - recent) : end].max()
        return np.flatnonzero((lateness > allowed) | (lateness <= -most)).tolist()

    def _take(self, signal: Floats, stamps: Floats) -> list[LslAnswer]:
        """The answers that fall due with these steps of the present stretch."""
        if self._factors is None and self._pushed and not _is_flat(np.c_[self._held, signal]):
            self._begin_stretch()  # The stream holds flat steps that were not converted.
        kept = max(self._length, math.ceil(_PACKET_SECONDS * self._rate))
        if self._markers or self._factors is None:
            kept = self._patient_steps
        self._held = np.hstack([self._held[:, -kept:], signal])
        self._stamps = np.r_[self._stamps[-kept:], stamps]
        self._began = self._began if self._received else stamps[0]
        self._received += len(stamps)
        if self._factors is None:
            self._factors = self._find_factors(len(stamps))
        if self._markers or (factors := self._factors_for(self._held)) is None:
            return self._answer_markers()
        fresh = self._held[:, -len(stamps) :] if self._pushed else self._held
        self._pushed += fresh.shape[1]
        answers = []
        for answer in self._stream.push(fresh * factors):
            end = len(self._stamps) - self._pushed + steps_in(answer.time, self._rate)
            answers.append(self._stamped(answer, self._stamps[:end]))
        return answers

    def _factors_for(self, signal: Floats) -> Floats | None:
        """A flat signal needs none to get its warning."""
        if self._factors is None and signal.shape[1] >= self._length and _is_flat(signal):
            return np.ones(1)
        return self._factors

    def _find_factors(self, new_steps: int) -> Floats | None:
        """The one conversion that gives the latest window the scale of training, if any does."""
        window = self._held[:, -self._length :]
        if window.shape[1] < self._length or _is_flat(window):
            return None
        fits = partial(has_training_scale, self._model, rate=self._rate, names=self._names)
        found = {unit: by for unit, by in unit_factors(self._units).items() if fits(by * window)}
        if len(found) == 1:
            ((unit, factors),) = found.items()
            if unit:
                self._notify(f"Converting the signal to {unit}, which gives the training scale.")
            return factors
        self._unsettled += new_steps
        if self._unsettled < self._length + _PATIENCE_SECONDS * self._rate:
            return None
        units = listing(sorted({quoted(unit) if unit else "no unit" for unit in self._units}))
        likely = [f"{10.0**power:g}" for power in range(-15, 16, 3) if fits(10.0**power * window)]
        raise DataError(
            f"{quoted(self._signal.name)} states {units}, which does not tell how to bring it to "
            "the scale of the training data. Check the sensors, and give the factor with --scale"
            + (f": {listing(likely, 'or')} would fit" if likely else "")
        )

    def _stamped(self, answer: Answer, stamps: Floats) -> LslAnswer:
        """With the times of the window that ends with these stamps."""
        warning = answer.warning
        if (seconds := self._stamps[-1] - self._began) > _RATE_SECONDS:
            rate = (self._received - 1) / seconds
            if not math.isclose(rate, self._rate, rel_tol=_RATE_TOLERANCE):
                warning = warning or f"the stamps show {rate:.3g} Hz, and not {self._rate:g}"
        start, stamp = stamps[[-self._length, -1]].tolist()
        return replace(LslAnswer(**vars(answer)), start=start, time=stamp, warning=warning)

    def _pull_markers(self) -> None:
        for sample, stamp in zip(*self._markers.pull(0), strict=True) if self._markers else ():
            name = str(sample[0]).removesuffix(".0")  # as in an XDF file
            if name in self._events or not self._events:
                self._pending.append(_Marker(name, stamp, time.monotonic()))
            elif not self._has_ignored:
                self._has_ignored, events = True, listing(map(quoted, sorted(self._events)))
                self._notify(f"Answering at {events}, not at {quoted(name)}. --event names others.")

    def _answer_markers(self) -> list[LslAnswer]:
        found = [(marker, self._answer_at(marker)) for marker in self._pending]
        self._pending = [marker for marker, answer in found if answer is None]
        return [replace(answer, time=m.stamp, marker=m.name) for m, answer in found if answer]

    def _answer_at(self, marker: _Marker) -> LslAnswer | None:
        """None while its epoch may still come."""
        deadline = marker.arrival + _PATIENCE_SECONDS
        if self._description:
            offset = steps_in(self._epochs.spanned(self._rate).start or 0, self._rate)
            deadline += max(0, offset + self._length) / self._rate
            for held, stamps in (*self._earlier, (self._held, self._stamps)):
                if len(stamps) < 2:
                    continue
                # A straight line through the stamps takes out their jitter.
                slope, origin = np.polyfit(np.arange(len(stamps)), stamps - marker.stamp, 1)
                marked = round(-origin / slope) if slope > 0 else -1
                first, end = marked + offset, marked + offset + self._length
                if min(marked, first) < 0:
                    deadline = -math.inf if stamps is self._stamps else deadline
                elif max(marked + 1, end) <= len(stamps):
                    if (factors := self._factors_for(epoch := held[:, first:end])) is None:
                        break
                    (answer,) = self._stream.push(epoch * factors)
                    return self._stamped(answer, stamps[:end])
        if time.monotonic() < deadline:
            return None
        nothing, warning = np.full(len(self._model.classes), np.nan), "the epoch has a gap"
        return LslAnswer(marker.stamp, marker.stamp, None, nothing, warning)


def _is_flat(signal: Floats) -> bool:
    return not np.nan_to_num(np.diff(signal)).any()


def require_scale(scale: float | None) -> None:
    if scale is not None and not 0 < scale < math.inf:
        raise SettingsError(f"the scale must be a positive number, and is {scale:g}")
