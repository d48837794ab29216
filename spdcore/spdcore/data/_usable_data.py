"""The first look at training data, which `prepare` and `inspect_dataset` share."""

from dataclasses import dataclass, replace

import numpy as np

from spdcore.data.checking import (
    Faults,
    Stretches,
    describe_faults,
    describing_channels,
    find_faults,
    find_stretches,
    group_warnings,
    rows_without,
)
from spdcore.data.matrices import (
    RawMatrices,
    check_expansion,
    check_size,
    embeds,
    lengths_of,
    make_source,
    shortest_length,
    with_estimator,
    with_rate,
    with_window,
)
from spdcore.data.samples import (
    MISSING,
    Dataset,
    Rows,
    SampleLayout,
    as_epochs_say,
    channel_title,
    find_layout,
    listing,
    noting,
    with_channels_at,
    with_diagonals,
    with_fitting_names,
)
from spdcore.data.splitting import chosen_rows, follows_given_split
from spdcore.errors import DataError
from spdcore.spec import DataSettings, SignalSettings


@dataclass(frozen=True, eq=False)
class UsableData:
    dataset: Dataset
    layout: SampleLayout
    settings: DataSettings
    faults: Faults
    rows: Rows
    """The usable samples."""
    notices: list[str]
    left_out: list[int]
    """The channels that the data came with and `dataset` lacks, by position."""
    given_rate: float | None
    """The sampling rate before any resampling, where the settings alone gave it."""

    def stretches(self) -> Stretches:
        X = self.dataset.X
        return find_stretches(X, self.layout, self.rows, lengths_of(X, self.layout))

    def source(
        self, training_rows: Rows, is_regression: bool = False
    ) -> tuple[RawMatrices, DataSettings, list[str]]:
        """The matrices, the settings with the estimator that made them, and notices."""
        dataset, layout, settings = self.dataset, self.layout, self.settings
        notices = []
        if layout.kind == "signals":
            steps = int(lengths_of(dataset.X, layout)[self.rows].sum())
            check_expansion(len(self.rows), steps, layout, settings.signal, dataset._origin.limits)
            signal = with_estimator(
                settings.signal,
                replace(dataset, y=None) if is_regression else dataset,
                layout,
                training_rows,
            )
            if settings.signal.estimator == "auto" and signal.estimator == "second_moment":
                notices.append(
                    "The channels' means differ between the classes, so the matrices are uncentred "
                    "second moments, which keep them. data.signal.estimator=sample centres them."
                )
            settings = settings.model_copy(update={"signal": signal})
        source = make_source(dataset.X, self.rows, layout, settings, embeds(layout, settings))
        return source, settings, notices


def check_data(dataset: Dataset, settings: DataSettings) -> UsableData:
    dataset = as_epochs_say(with_diagonals(dataset, settings), settings)
    dataset, layout, left_out = _measurements(dataset, settings)
    given_rate = settings.signal.sampling_rate
    if settings.epochs.resample:
        signal = settings.signal.model_copy(update={"sampling_rate": None})
        settings = settings.model_copy(update={"signal": signal})
    notices = list(dataset._origin.notes)
    is_marked = dataset.times is not None or "epochs" in dataset._origin.description
    if not is_marked and (settings.epochs.events or settings.epochs.crop):
        notices.append("The data is no recording, so data.epochs.events and .crop have no effect.")
    if layout.kind == "signals":
        lengths = lengths_of(dataset.X, layout)
        signal = with_window(
            with_rate(settings.signal, dataset.sampling_rate),
            layout,
            lengths[_may_train(dataset, settings)],
        )
        settings = settings.model_copy(update={"signal": signal})
        if np.median(lengths) < layout.rows and signal.time_axis == "auto":
            notices.append(
                f"The signals were read as {layout.rows} channels of about "
                f"{np.median(lengths):.0f} time steps. If that is the wrong way round, set "
                f"data.signal.time_axis={'last' if layout.time_first else 'first'}."
            )
    elif settings.signal != SignalSettings():
        notices.append("The data holds matrices, so the data.signal settings have no effect.")
    check_size(len(dataset), layout, settings, dataset._origin.limits)
    faults = find_faults(
        dataset.X, layout, shortest_length(settings.signal), dataset._origin, settings.epochs.reject
    )
    if 2 * len(faults) > len(dataset):
        described = " ".join(describe_faults(faults, dataset._origin.sources))
        raise DataError(f"{len(faults)} of {len(dataset)} samples are unusable. {described}")
    faults = _unassigned(dataset, settings) | faults
    notices += describe_faults(faults, dataset._origin.sources)
    rows = chosen_rows(dataset, rows_without(faults, len(dataset)), settings.split)
    if not len(rows):
        raise DataError(f"no sample is usable. {' '.join(notices)}")
    notices += group_warnings(dataset.groups, rows)
    faults = dict(sorted(faults.items()))
    return UsableData(dataset, layout, settings, faults, rows, notices, left_out, given_rate)


def _measurements(
    dataset: Dataset, settings: DataSettings
) -> tuple[Dataset, SampleLayout, list[int]]:
    """Without the channels that only describe the samples, and their positions."""
    layout = find_layout(dataset, settings)
    dataset = with_fitting_names(dataset, layout)
    if not (left_out := describing_channels(dataset, layout)):
        return dataset, layout, []
    titles = listing(channel_title(dataset.channel_names, place) for place in left_out)
    kept = [place for place in range(layout.rows) if place not in left_out]
    dataset = noting(
        with_channels_at(dataset, layout, kept),
        f"Left out {titles}: time stamps, counters and markers are no measurements.",
    )
    return dataset, layout.model_copy(update={"rows": len(kept)}), left_out


def _may_train(dataset: Dataset, settings: DataSettings) -> Rows:
    given = dataset.split is not None and follows_given_split(dataset, settings.split)
    marked = np.flatnonzero(dataset.split == "train") if given else ()
    return np.asarray(marked) if len(marked) else np.arange(len(dataset))


def _unassigned(dataset: Dataset, settings: DataSettings) -> Faults:
    columns = {"has no label": dataset.y}
    if follows_given_split(dataset, settings.split):
        columns["is in no part of the split"] = dataset.split
    return {
        int(row): fault
        for fault, column in columns.items()
        if column is not None
        for row in np.flatnonzero(column == MISSING)
    }
