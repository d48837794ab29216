"""Shows a file's signal and the samples that settings would give, even while they give none."""

from collections import Counter
from pathlib import Path

import numpy as np

from spdcore.data._overview import histogram_of
from spdcore.data._report import report_of
from spdcore.data._signal_preview import preview_signal, spans_within
from spdcore.data._usable_data import UsableData, check_data
from spdcore.data.matrices import lengths_of
from spdcore.data.reading import Reading, Recording, UncutRecording, read_path
from spdcore.data.samples import (
    MISSING,
    AmbiguousDataError,
    Limits,
    Signal,
    as_numbers,
    natural_key,
    printable,
    quoted,
    rows_by_name,
)
from spdcore.errors import DataError, LimitError, SettingsError
from spdcore.spec import DataPreview, DataSettings, Question, SignalChoice, SignalPreview, TaskName

_DEFAULTS, _FIRST_SIGNAL = DataSettings(), SignalChoice()
_MOST_SIGNALS, _MOST_MARKERS = 1000, 100


def preview_dataset(
    path: str | Path,
    settings: DataSettings = _DEFAULTS,
    limits: Limits | None = None,
    task: TaskName = "auto",
    choice: SignalChoice = _FIRST_SIGNAL,
) -> DataPreview:
    """A stretch of the signal at `path` with its markers, gaps and channel types, and its samples.

    `choice` picks the stretch. `settings`, `limits` and `task` are as for `read_dataset`, and the
    report is that of `inspect_dataset`. Where those would refuse the data or the settings, the
    reason is the preview's `problem`; only past the limits does it raise, with `LimitError`.
    """
    recordings = _Recordings(choice)
    try:
        dataset = read_path(Path(path), Reading(settings, limits, task=task, watch=recordings.note))
        usable = check_data(dataset, settings)
        report = report_of(usable, task)
    except LimitError:
        raise
    except (DataError, SettingsError) as error:
        question = None
        if isinstance(error, AmbiguousDataError):
            question = Question(cause=error.cause, setting=error.setting, choices=error.choices)
        return recordings.preview().model_copy(update={"problem": str(error), "question": question})
    preview = recordings.preview()
    if preview.signal:
        signal = _with_samples(preview.signal, preview.signals[preview.signal.place], usable)
        preview = preview.model_copy(update={"signal": signal})
    elif report.kind == "signals":
        preview = _of_cut_samples(usable, choice, by_class=report.target is None)
    labels, target = usable.dataset.y, None
    if report.target and labels is not None:
        target = histogram_of(as_numbers(labels)[usable.rows])
    return preview.model_copy(update={"report": report, "target": target})


class _Recordings:
    """Keeps a little of each recording as it is read, since all of them may not fit the memory."""

    def __init__(self, choice: SignalChoice) -> None:
        self._choice = choice
        self._names: list[str] = []
        self._markers = Counter[str]()
        self._signal: SignalPreview | None = None

    def note(self, uncut: UncutRecording) -> None:
        if (place := len(self._names)) in (0, self._choice.signal) and place < _MOST_SIGNALS:
            self._signal = preview_signal(uncut, place, self._choice)
        self._names.append(printable(uncut.recording.name))
        self._markers.update(marker.name for marker in uncut.markers)

    def preview(self) -> DataPreview:
        names = sorted(self._markers, key=natural_key)[:_MOST_MARKERS]
        return DataPreview(
            signals=self._names[:_MOST_SIGNALS],
            markers={name: self._markers[name] for name in names},
            signal=self._signal,
        )


def _with_samples(signal: SignalPreview, name: str, usable: UsableData) -> SignalPreview:
    dataset = usable.dataset
    if dataset.times is None or dataset.recordings is None or not dataset.sampling_rate:
        return signal
    rows = usable.rows[dataset.recordings[usable.rows] == name]
    starts = dataset.times[rows] + (dataset.origin.start or 0)
    stops = starts + lengths_of(dataset.X, usable.layout)[rows] / dataset.sampling_rate
    labels = np.full(len(rows), MISSING) if dataset.y is None else dataset.y[rows]
    spans = zip(starts.tolist(), stops.tolist(), labels.tolist(), strict=True)
    samples = tuple(spans_within(spans, signal.start, signal.stop))
    return signal.model_copy(update={"samples": samples})


def _of_cut_samples(usable: UsableData, choice: SignalChoice, by_class: bool) -> DataPreview:
    """The first sample of each class stands in for a recording."""
    dataset, rows = usable.dataset, usable.rows
    classes = rows_by_name(dataset.y[rows] if by_class and dataset.y is not None else None)
    firsts = {int(rows[found[0]]): f", of class {quoted(name)}" for name, found in classes.items()}
    shown = list((firsts or {int(rows[0]): ""}).items())[:_MOST_SIGNALS]
    place = choice.signal if choice.signal < len(shown) else 0
    ((_, batch),) = usable.layout.batches(dataset.X, np.array([shown[place][0]]))
    values, rate = batch[0, 0], dataset.sampling_rate or usable.settings.signal.sampling_rate
    names = dataset.channel_names or [str(row) for row in range(len(values))]
    recording = Recording("", values, rate or 1, names)
    uncut = UncutRecording(recording, Signal(values, rate or 1), range(len(values)), (), (), None)
    return DataPreview(
        signals=[f"Sample {row}{about}" for row, about in shown],
        markers={},
        signal=preview_signal(uncut, place, choice).model_copy(update={"sampling_rate": rate}),
    )
