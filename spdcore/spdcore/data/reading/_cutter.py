"""The samples that `data.epochs` cuts from a recording."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np

from spdcore.data.reading._files import Reading
from spdcore.data.reading._recording import BAD, Marker, Recording, UncutRecording
from spdcore.data.reading._roles import assign_roles, named
from spdcore.data.reading._step_labels import runs_of, target_at, target_in
from spdcore.data.samples import (
    MISSING,
    AmbiguousDataError,
    Array,
    Dataset,
    Origin,
    Rows,
    Signal,
    TrainedEpochs,
    as_trained,
    bridged,
    channel_key,
    counted,
    listing,
    natural_key,
    picked_places,
    printable,
    quoted,
    resampled_first,
    samples_at,
    signal_channels,
    steps_in,
    windows_in,
)
from spdcore.errors import DataError
from spdcore.spec import EpochSettings

# One long stretch with a continuous target must still fill the parts of a split.
_TARGET_BLOCKS = 20
_MOST_CHOICES = 100


class NoSamplesError(DataError):
    """A recording has none of the markers that were asked for. Others beside it may have."""


class MarkersQuestion(AmbiguousDataError):  # noqa: N818
    """Which markers start the samples?"""

    counts: Mapping[str, int]

    @classmethod
    def about(cls, counts: Mapping[str, int]) -> Self:
        names = sorted(counts, key=natural_key)[:_MOST_CHOICES]
        found = ", ".join(f"{quoted(name)} ({counts[name]})" for name in names)
        question = cls(f"it is continuous, with the markers {found}", "data.epochs.events", names)
        question.counts = counts
        return question

    def __str__(self) -> str:
        example = json.dumps(dict(zip(self.choices, ("left", "right"), strict=False)))
        return (
            f"{self.cause}. Which start the samples? Give their classes in data.epochs.events, "
            f"such as {example}, and seconds from the marker in data.epochs.start and "
            "data.epochs.stop. Or cut sliding windows with data.epochs.window"
        )


_Stretch = tuple[int, int, int, str]
"""An epoch, or what is cut into windows: its first step, its end, its marker's step, its class."""


class _Cuts(NamedTuple):
    """Each has a value for every sample. The first three count in steps."""

    firsts: Array
    ends: Array
    marked: Array
    """An epoch's marker, or a window's start."""
    labels: Array
    blocks: Array


def cut(recording: Recording, reading: Reading) -> Dataset:
    """For training, and for every use of a model, whose `reading` is not strict."""
    recording, fact = _with_named_labels(recording, reading)
    epochs = trained = as_trained(reading.settings.epochs)
    rows, pauses = _channels(recording, epochs, reading), np.array(recording.pauses, np.int64)
    signal, lost = bridged(Signal(recording.signals, recording.rate, rows, pauses))
    if lost:
        reading.notes.append(
            f"Bridged short drop-outs in {quoted(recording.name)} by straight lines: "
            f"{counted(lost, 'missing step')} of {signal.steps}."
        )
    (signal,) = resampled_first([signal], epochs, reading.reserve)
    rate, target = signal.rate, target_in(recording, reading)
    epochs = epochs if epochs.window else epochs.spanned(rate)
    markers = [marker for marker in recording.markers if not _is_bad(marker, epochs)]
    classes = recording.labels if target is None else None
    runs = [] if classes is None else runs_of(classes, recording.rate)
    if reading.watch:
        bad = [marker for marker in recording.markers if _is_bad(marker, epochs)]
        reading.watch(UncutRecording(recording, signal, rows.tolist(), runs + markers, bad, target))
    if classes is not None:
        markers = runs + (markers if epochs.events else [])
    elif epochs.window and not epochs.events and (target is not None or fact):
        markers = []
    stretches = _stretches(sorted(markers, key=lambda marker: marker[:3]), signal, epochs, reading)
    if epochs.window and (not stretches or not reading.wants_labels):
        block = epochs.block
        if target is not None and not block:
            block = max(len(target) / recording.rate / _TARGET_BLOCKS, 2 * epochs.window)
        epochs = epochs.model_copy(update={"block": block if reading.wants_labels else None})
        cuts = _sliding(stretches, signal, epochs, reading)
    elif stretches:
        cuts = _cuts(stretches, rate, epochs, reading)
        if epochs.window and (rest := _steps_outside(stretches, signal.steps)) > len(stretches):
            what = f"{rest / rate:.4g} s of {quoted(recording.name)}"
            reading.notes.append(f"Left out {what}, for having no label that is in use.")
    else:
        reading.notes.append(
            "The recording has none of the model's markers, so it was cut into consecutive windows."
        )
        window = (epochs.steps(rate) or 1) / rate
        epochs = epochs.model_copy(update={"window": window, "block": None})
        cuts = _sliding([], signal, epochs, reading)
    firsts, ends, marked, labels, blocks = _usable(cuts, signal, recording, reading)
    steps = np.array([np.maximum(firsts, marked), ends - 1]) * recording.rate / rate
    begins, lasts = steps.astype(np.int64).clip(0, recording.signals.shape[-1] - 1)
    columns = {name: np.full(len(firsts), value) for name, value in recording.facts.items()}
    columns |= {name: column[begins] for name, column in recording.columns.items()}
    labels = labels if target is None else target_at(target, lasts)
    roles = assign_roles(columns, reading.amended("read", labels=fact), given={"labels": labels})
    spans, names = np.c_[0 * firsts, firsts, ends], [recording.channel_names[row] for row in rows]
    X = samples_at([signal], spans, trained, reading.reserve, as_views=bool(epochs.window))
    origin = Origin(
        f"{'windows' if reading.settings.epochs.window else 'epochs'} of a continuous recording",
        [f"at {step / rate:.3f} s" for step in marked],
        signals=True,
        start=None if epochs.window else epochs.start,
        recorded_rate=recording.rate,
        rate_tolerance=recording.rate_tolerance,
    )
    return replace(
        roles.dataset(X, sampling_rate=epochs.resample or rate, channel_names=names),
        times=marked / rate,
        recordings=np.full(len(firsts), printable(recording.name)),
        _stretches=blocks if epochs.window else None,
        _pauses=np.sort(signal.pauses).searchsorted(firsts, "right").astype(str),
        origin=origin,
    )


def _channels(recording: Recording, epochs: TrainedEpochs, reading: Reading) -> Rows:
    """A model also gets the good channels that it was trained on, whatever their kind."""
    names, bad = list(recording.channel_names), recording.bad_channels
    if epochs.channels:
        return np.array(picked_places(names, epochs.needed_channels))
    known = set(map(channel_key, epochs.known_channels))
    places = {k for k, name in enumerate(names) if channel_key(name) in known and name not in bad}
    places |= set(signal_channels(recording.kinds or ["eeg"] * len(names), names, bad))
    if others := [quoted(name) for place, name in enumerate(names) if place not in places]:
        reading.notes.append(f"Left out channels that are bad or hold no data: {listing(others)}.")
    return np.array(sorted(places))


def _is_bad(marker: Marker, epochs: EpochSettings) -> bool:
    return bool(BAD.fullmatch(marker.name)) and marker.name not in (epochs.events or ())


def _with_named_labels(recording: Recording, reading: Reading) -> tuple[Recording, str | None]:
    """Obeys `data.read.labels` for a column. If that names a fact, it also returns the name."""
    read, columns = reading.settings.read, dict(recording.columns)
    is_labelled = recording.labels is not None or bool(recording.markers)
    lenient = read.model_copy(update={"strict": read.strict and not is_labelled})
    name = named("labels", [*recording.facts, *columns], lenient)
    if name in columns:
        return replace(recording, labels=columns.pop(name), columns=columns), None
    return replace(recording, labels=None) if name else recording, name


def _stretches(
    markers: Sequence[Marker], signal: Signal, epochs: TrainedEpochs, reading: Reading
) -> list[_Stretch]:
    """One for each marker that has a class. Without any, the whole recording is to be used."""
    counts, rate = Counter(marker.name for marker in markers), signal.rate
    if not epochs.window and not epochs.events:
        if not markers:
            raise DataError("it is continuous and has no markers; set data.epochs.window")
        raise MarkersQuestion.about(counts)
    classes, stretches = epochs.events or {name: name for name in counts}, []
    followers = [*(steps_in(marker.onset, rate) for marker in markers[1:]), signal.steps]
    for marker, following in zip(markers, followers, strict=False):
        if not (label := classes.get(marker.name) or classes.get(marker.code)):
            continue
        # As MNE does, it rounds the marker and the two times one by one.
        step, length = steps_in(marker.onset, rate), steps_in(marker.duration, rate)
        if epochs.stop is not None:
            end = step + steps_in(epochs.stop, rate) + 1
        elif length > 1 or epochs.window:
            end = step + length if length > 1 else following
        else:
            raise DataError(f"the marker {quoted(marker.name)} is an instant; set data.epochs.stop")
        stretches.append((step + steps_in(epochs.start or 0, rate), end, step, label))
    needs_markers = reading.settings.read.strict or epochs.has_new_events
    if classes and not stretches and (needs_markers or epochs.window is epochs.stop is None):
        raise NoSamplesError(
            f"data.epochs.events names {listing(map(quoted, classes))}, but the markers are "
            f"{listing(f'{quoted(name)} ({count})' for name, count in counts.items())}"
        )
    return stretches


def _steps_outside(stretches: Sequence[_Stretch], steps: int) -> int:
    """For stretches in the order of their starts. Rounding may leave a step between any two."""
    firsts, ends = np.clip([stretch[:2] for stretch in stretches], 0, steps).T
    return int((np.r_[firsts, steps] - np.r_[0, np.maximum.accumulate(ends)]).clip(0).sum())


def _sliding(
    labelled: Sequence[_Stretch], signal: Signal, epochs: EpochSettings, reading: Reading
) -> _Cuts:
    """Windows over the whole recording. One that lies wholly in a stretch gets its label."""
    cuts = _cuts([(0, signal.steps, 0, MISSING)], signal.rate, epochs, reading)
    places = np.full(len(cuts.firsts), -1)
    for place, (first, end, *_) in enumerate(labelled):
        places[cuts.firsts.searchsorted(first) : cuts.ends.searchsorted(end, "right")] = place
    return cuts._replace(labels=np.array([*(label for *_, label in labelled), MISSING])[places])


def _cuts(spans: Sequence[_Stretch], rate: float, epochs: EpochSettings, reading: Reading) -> _Cuts:
    firsts, ends, marked, labels = map(np.array, zip(*spans, strict=True))
    if not epochs.window:
        return _Cuts(firsts, ends, marked, labels, labels)
    places, firsts, blocks = windows_in(np.c_[firsts, ends], rate, epochs, reading.limits)
    if short := Counter(np.delete(labels, places).tolist()):
        found = listing(f"{count} of {quoted(label)}" for label, count in short.items())
        reading.notes.append(f"Left out stretches shorter than data.epochs.window: {found}.")
    return _Cuts(firsts, firsts + steps_in(epochs.window, rate), firsts, labels[places], blocks)


def _usable(cuts: _Cuts, signal: Signal, recording: Recording, reading: Reading) -> _Cuts:
    """It counts the others by their reason."""
    (firsts, ends, marked, *_), epochs = cuts, reading.settings.epochs
    rate, steps, pauses = signal.rate, signal.steps, signal.pauses
    low, high = (steps_in(edge, rate) for edge in epochs.crop or (0, steps / rate))
    outside = (firsts < low) | (ends > min(steps, high + 1)) | (ends <= firsts)
    bad = [(m.onset, m.onset + m.duration) for m in recording.markers if _is_bad(m, epochs)]
    # Nor may a pause lie between an epoch and its marker.
    parted = _touch(np.minimum(firsts, marked), np.maximum(ends, marked + 1), np.c_[pauses, pauses])
    # A prediction keeps the samples with a drop-out, and has no answer for them.
    holes = signal.holes if reading.wants_labels else ()
    kept, name = np.ones(len(firsts), bool), quoted(recording.name)
    for marks, why in (
        (outside, "reaching past its ends or data.epochs.crop"),
        (_touch(firsts, ends, np.round(np.array(bad) * rate)), "touching a bad stretch"),
        (parted, "crossing a pause or a gap"),
        (_touch(firsts, ends, holes), "a drop-out too long to bridge"),
    ):
        if count := int((marks & kept).sum()):
            reading.notes.append(f"Left out {counted(count, 'sample')} of {name}, for {why}.")
        kept &= ~marks
    if not kept.any():
        raise NoSamplesError(
            f"no sample of the length that data.epochs asks for fits into its {steps / rate:g} s, "
            "between its markers, bad stretches, pauses and drop-outs"
        )
    return _Cuts(*(column[kept] for column in cuts))


def _touch(firsts: Array, ends: Array, spans: Any) -> Array:
    """Which samples overlap any of the `spans`, which are pairs of a first step and an end."""
    lows, highs = np.sort(np.reshape(spans, (-1, 2)), axis=0).T
    return np.asarray(lows.searchsorted(ends) > highs.searchsorted(firsts, "right"))
