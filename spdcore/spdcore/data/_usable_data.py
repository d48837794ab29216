"""The first look at training data, which `prepare` and `inspect_dataset` share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from spdcore.data.checking import (
    Stretches,
    describing_channels,
    find_duplicates,
    find_stretches,
    group_warnings,
    people_question,
)
from spdcore.data.matrices import (
    RawMatrices,
    check_expansion,
    check_size,
    embeds,
    lengths_of,
    shortest_length,
    with_estimator,
    with_rate,
    with_window,
)
from spdcore.data.samples import (
    MISSING,
    Dataset,
    Faults,
    Rows,
    SampleLayout,
    as_epochs_say,
    channel_title,
    describe_faults,
    find_faults,
    find_layout,
    listing,
    look_symmetric,
    noting,
    quoted,
    with_channels_at,
    with_diagonals,
)
from spdcore.data.splitting import Units, chosen_rows, follows_given_split
from spdcore.errors import DataError
from spdcore.spec import DataSettings, EpochSettings, Question, SignalSettings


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
    """The sampling rate before any resampling."""

    @cached_property
    def duplicates(self) -> list[Rows]:
        return find_duplicates(self.dataset.X, self.rows)

    @cached_property
    def stretches(self) -> Stretches:
        lengths = lengths_of(self.dataset.X, self.layout)
        return find_stretches(self.dataset, self.layout, self.rows, lengths, self.duplicates)

    @cached_property
    def chains(self) -> Rows:
        return self.stretches.chains(self.rows)

    def units(self, is_regression: bool) -> Units:
        return Units.of(self.dataset, is_regression, self.stretches.touching)

    def leaves_the_split_open(self) -> bool:
        """Whether no setting, mark or group says how to draw the test part."""
        split = self.settings.split
        is_given = split.method != "auto" or follows_given_split(self.dataset, split)
        return not is_given and not self.units(False).level(self.rows, 2)

    def people_question(self, is_regression: bool) -> Question | None:
        dataset = self.dataset
        if dataset.y is None or not dataset.columns or not self.leaves_the_split_open():
            return None
        blocks = self.units(is_regression).with_chains(self.chains).blocks
        return people_question(dataset.columns, dataset.y, blocks, self.rows)

    def on_channels(self, places: Sequence[int]) -> "UsableData":
        """With just these. Its `faults` are those of the samples that the others made usable."""
        dataset = with_channels_at(self.dataset, self.layout, list(places))
        layout, signal = self.layout.model_copy(update={"rows": len(places)}), self.settings.signal
        if layout.kind == "signals":
            lengths = lengths_of(dataset.X, layout)[_may_train(dataset, self.settings)]
            signal = with_window(signal, layout, lengths)
        faults = find_faults(dataset.X, layout, shortest_length(signal), None, {})
        faults = {row: fault for row, fault in faults.items() if row in self.rows}
        given = np.arange(self.layout.rows + len(self.left_out))
        return replace(
            self,
            dataset=dataset,
            layout=layout,
            settings=self.settings.model_copy(update={"signal": signal}),
            faults=faults,
            rows=self.rows[~np.isin(self.rows, list(faults))],
            left_out=np.delete(given, np.delete(given, self.left_out)[list(places)]).tolist(),
        )

    def source(
        self, training_rows: Rows, is_regression: bool = False
    ) -> tuple[RawMatrices, list[str]]:
        """The matrices, with the estimator that suits the `training_rows`, and notices."""
        dataset, layout, settings = self.dataset, self.layout, self.settings
        source = RawMatrices(dataset.X, self.rows, layout, settings, embeds(layout, settings))
        if layout.kind == "matrices":
            return source, []
        check_expansion(source, dataset.origin.limits)
        with_classes = replace(dataset, y=None) if is_regression else dataset
        signal, notices = with_estimator(settings.signal, with_classes, layout, training_rows), []
        if settings.signal.estimator == "auto" and signal.estimator == "second_moment":
            notices.append(
                "The channels' means differ between the classes, so the matrices are uncentred "
                "second moments, which keep them. data.signal.estimator=sample centres them."
            )
        return replace(source, settings=settings.model_copy(update={"signal": signal})), notices


def check_data(dataset: Dataset, settings: DataSettings) -> UsableData:
    if (name := settings.read.groups) in dataset.columns:  # It was read before that was known.
        others = {key: column for key, column in dataset.columns.items() if key != name}
        dataset = replace(dataset, groups=dataset.columns[str(name)], columns=others)
    if look_symmetric(dataset.X):
        dataset = with_diagonals(dataset, settings)
    if settings.epochs != EpochSettings():
        dataset = as_epochs_say(dataset, settings)
    dataset, layout, left_out = _measurements(dataset, settings)
    given_rate = settings.signal.sampling_rate
    if settings.epochs.resample:
        given_rate = dataset.origin.recorded_rate
        signal = settings.signal.model_copy(update={"sampling_rate": None})
        settings = settings.model_copy(update={"signal": signal})
    notices = list(dataset.origin.notes)
    is_marked = dataset.times is not None or "epochs" in dataset.origin.description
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
    X, origin = dataset.X, dataset.origin
    check_size(RawMatrices(X, np.arange(len(X)), layout, settings, embed=False), origin.limits)
    shortest, widest = shortest_length(settings.signal), settings.epochs.reject
    faults = find_faults(X, layout, shortest, widest, origin.unreadable)
    if 2 * len(faults) > len(dataset):
        described = " ".join(describe_faults(faults, dataset.origin.sources))
        raise DataError(f"{len(faults)} of {len(dataset)} samples are unusable. {described}")
    faults = _unassigned(dataset, settings) | faults
    notices += describe_faults(faults, dataset.origin.sources)
    rows = chosen_rows(dataset, np.delete(np.arange(len(dataset)), list(faults)), settings.split)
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
    dataset = _with_fitting_names(dataset, layout)
    if not (left_out := describing_channels(dataset, layout)):
        return dataset, layout, []
    titles = listing(channel_title(dataset.channel_names, place) for place in left_out)
    kept = [place for place in range(layout.rows) if place not in left_out]
    dataset = noting(
        with_channels_at(dataset, layout, kept),
        f"Left out {titles}: time stamps, counters and markers are no measurements.",
    )
    return dataset, layout.model_copy(update={"rows": len(kept)}), left_out


def _with_fitting_names(dataset: Dataset, layout: SampleLayout) -> Dataset:
    """Names that do not tell the channels apart are dropped."""
    names = dataset.channel_names
    if not names or len(set(names) - {""}) == len(names) == layout.rows:
        return dataset
    return noting(
        replace(dataset, channel_names=()),
        f"The channel names ({listing(map(quoted, names))}) were not used, as they are not "
        f"{layout.rows} different names, one for each channel.",
    )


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
