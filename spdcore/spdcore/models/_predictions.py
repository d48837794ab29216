"""A model's answers for a whole file, by sample or by person."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from spdcore.data import (
    Array,
    Floats,
    Transformed,
    counted,
    quoted,
    seconds_since_previous,
    subjects_of,
    tally,
)
from spdcore.errors import DataError, SettingsError
from spdcore.models._steady import Steadier
from spdcore.tasks import chosen_classes

if TYPE_CHECKING:
    from spdcore.models._model import Model


@dataclass(frozen=True)
class Predictions:
    """One row for each sample of a file, or each person. One that is set aside has None and NaN."""

    labels: list[str | None]
    probabilities: NDArray[np.float64]
    notices: tuple[str, ...]
    warnings: tuple[str | None, ...] = ()
    """For each sample, which channel has failed in it, if any. Its answer is not to be trusted."""
    values: NDArray[np.float64] | None = None
    """A regression's predictions. Its `labels` are None, and it has no `probabilities`."""
    intervals: NDArray[np.float64] | None = None
    """(samples, 2): around each of those, for 90% of samples like the held-out training ones."""
    times: NDArray[np.float64] | None = None
    """For a recording, the second of each sample's marker, or of the start of its window."""
    recordings: tuple[str, ...] | None = None
    groups: tuple[str, ...] | None = None
    """Each row's subject, if the data names them."""
    unknown: list[bool | None] | None = None
    """Whether a sample, or most of a person's, is unlike the training data. Models of formats 1
    and 2 cannot tell."""


def predictions_of(
    model: "Model", samples: Transformed, per_person: bool, steady_seconds: float | None
) -> Predictions:
    classes, threshold, steadier = model.classes, model.threshold, None
    if steady_seconds is not None:
        if per_person:
            raise SettingsError("a person has one answer, so it cannot be steadied over time")
        steadier, elapsed = Steadier(steady_seconds, threshold is not None), _elapsed(samples)
    usable, unknown = model.marked_answers(samples)
    # The marks are a last column, so that they are pooled with the answers.
    table = np.full((samples.samples, usable.shape[1] + 1), np.nan)
    table[samples.indices] = np.c_[usable, np.zeros(len(usable)) if unknown is None else unknown]
    warnings = [samples.warnings.get(row) for row in range(len(table))]
    groups, times, recordings = subjects_of(samples.dataset), samples.times, samples.recordings
    if per_person:
        groups, table, warnings = _pooled(_people_of(samples), table, warnings)
        times = recordings = None
    answers, marks = table[:, :-1], table[:, -1]
    chosen = chosen_classes(answers, classes, threshold, per_person)
    if steadier:
        answers, chosen = steadier.through(answers, chosen, elapsed)
    is_labelled = ~np.isnan(answers[:, 0]) & bool(classes)
    notices = list(samples.notices)
    if threshold is not None:
        bound = threshold.for_people if per_person else threshold.for_samples
        notices.append(
            f"The label is {quoted(threshold.positive_class)} where its probability is over "
            f"{bound:.3g}, the model's threshold for a specificity of {threshold.specificity:.1%}."
        )
    return Predictions(
        [classes[k] if known else None for k, known in zip(chosen, is_labelled, strict=True)],
        answers[:, : len(classes)],
        tuple(notices),
        tuple(warnings),
        None if classes else answers[:, 0],
        None if classes else intervals_around(answers),
        times,
        None if recordings is None else tuple(recordings.tolist()),
        None if groups is None else tuple(groups.tolist()),
        None if unknown is None else [None if np.isnan(x) else x > 0.5 for x in marks.tolist()],
    )


def _elapsed(samples: Transformed) -> Floats:
    """For each sample of the input, the seconds since the one before, or NaN after a gap."""
    dataset, settings = samples.dataset, samples.originals.source.settings
    rate = dataset.sampling_rate or settings.signal.sampling_rate
    if dataset.times is None or not rate:
        raise DataError(
            "steady answers need samples that follow one another in time, and these have no "
            "times. Give a continuous recording with data.epochs.window, or stream the signal"
        )
    longest = max(samples.originals.lengths.max() / rate, (settings.epochs.hop or 0) + 0.5 / rate)
    elapsed = seconds_since_previous(dataset, np.arange(len(dataset)), longest)
    if len(elapsed) > 1 and np.isnan(elapsed).all():
        raise DataError(
            "steady answers need samples that follow one another in time, and each of these comes "
            "after a gap, or from another recording. data.epochs.window slides over a recording"
        )
    return elapsed


def _people_of(samples: Transformed) -> Array:
    """Each sample's group, or without groups the file of its recording."""
    people = samples.recordings if samples.dataset.groups is None else samples.dataset.groups
    if people is None or (people == "").any():
        raise DataError(
            "an answer for each person needs every sample's subject; save them as `groups`, or "
            "name their variable or column in data.read.groups"
        )
    return people


def _pooled(
    people: Array, answers: Floats, warnings: list[str | None]
) -> tuple[Array, Floats, list[str | None]]:
    """The people's names, the mean of each one's usable answers, and a warning for each."""
    names, pooled, notes = list(tally(people)), [], list[str | None]()
    for name in names:
        rows = np.flatnonzero(people == name)
        usable = rows[~np.isnan(answers[rows, 0])]
        pooled.append(answers[usable if len(usable) else rows].mean(axis=0))
        failed = [warnings[row] for row in rows if warnings[row]]
        share = f"in {len(failed)} of {counted(len(rows), 'sample')}"
        notes.append(f"{failed[0]} ({share})" if failed else None)
    return np.array(names), np.array(pooled), notes


def intervals_around(answers: Floats) -> Floats:
    """(rows, 2), from a regression's numbers and half widths."""
    return np.asarray(answers[:, :1] + np.array([-1, 1]) * answers[:, 1:])
