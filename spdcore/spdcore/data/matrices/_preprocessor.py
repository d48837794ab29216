"""Everything that was fitted on the training data, as a model stores it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from pydantic import ValidationError

from spdcore.cores import side_by_side
from spdcore.data.checking import channel_ranges, failed_channels
from spdcore.data.matrices._centres import (
    assign_domains,
    fewest_to_recentre,
    groups_to_store,
    whitener_of,
)
from spdcore.data.matrices._estimators import ESTIMATORS
from spdcore.data.matrices._record import Record, fit_together
from spdcore.data.matrices._repair import Repair, fit_repair
from spdcore.data.matrices._signals import lengths_of, shortest_length, signal_columns, with_rate
from spdcore.data.matrices._source import (
    Originals,
    RawMatrices,
    as_real_matrices,
    check_size,
    embeds,
)
from spdcore.data.matrices._whitened import Transformed, WhitenedMatrices
from spdcore.data.samples import (
    Array,
    Dataset,
    Floats,
    Rows,
    SampleLayout,
    Windows,
    as_epochs_say,
    as_samples,
    counted,
    describe_faults,
    domains_of,
    find_faults,
    listing,
    match_layout,
    noting,
    quoted,
    usable_rows,
    with_channels,
    with_channels_at,
    with_diagonals,
)
from spdcore.errors import DataError, ModelFileError
from spdcore.spec import DataSettings, EpochSettings, SignalSettings, explain

# A slip between milli and whole units, a factor of 1000, lands beyond this for most data.
_FAR_OFF = 30.0
_UNCUT = EpochSettings()
_WITHOUT_GROUPS = (
    "This model recentres its {0} and was given no {0}, so it took all samples as one. If "
    "they are of several subjects or sessions, the answers are poor: give `{0}`. scikit-learn "
    "passes them on after sklearn.set_config(enable_metadata_routing=True)."
)


@dataclass(frozen=True, eq=False)
class Preprocessor:
    """Treats new data as the training data was treated. `prepare` makes one."""

    record: Record
    """Internal: all but the arrays."""
    _repair: Repair = field(repr=False)
    whiteners: Floats = field(repr=False)
    """Internal: (1 + groups, channels, n, n), for all training data and then for each group."""
    _ranges: Floats | None = field(default=None, repr=False)
    """Of each channel's variance. Format 1 has none."""

    @cached_property
    def settings(self) -> DataSettings:
        """The settings to read new files with."""
        settings = self.record.settings
        stacks = "samples" if self.record.layout.stacks == 1 else "channels"
        read = settings.read.model_copy(update={"strict": False, "stacks": stacks})
        rate, epochs = self.record.given_rate or settings.signal.sampling_rate, self.record.epochs
        signal = settings.signal.model_copy(update={"sampling_rate": rate})
        return settings.model_copy(update={"read": read, "signal": signal, "epochs": epochs})

    @property
    def domains(self) -> int:
        """Internal: the number of means that it stores."""
        return len(self.whiteners)

    @property
    def rate_doubt(self) -> str | None:
        """Internal: a warning for signals that state no rate, if the model cannot know theirs."""
        if not (rate := self.record.settings.epochs.resample) or self.record.given_rate:
            return None
        return (
            f"This model resamples, and knows no one rate that its training data had before. It "
            f"takes signals that state no sampling rate to have {rate:g} Hz."
        )

    @property
    def varying_channels(self) -> Array:
        """Internal: (stacks, channels), true for those that were not flat in training."""
        shape = self.record.layout.stacks, self.record.layout.rows
        return np.zeros(shape, bool) if self._ranges is None else self._ranges[0] > 0

    def usual_steps(self, rate: float | None = None) -> int | None:
        """Internal: a training signal's length at this rate, or at that before any resampling."""
        record, rate = self.record, rate or self.settings.signal.sampling_rate
        was_cut_here = record.epochs.resample and record.came_cut is False
        if rate and was_cut_here and (steps := record.epochs.steps(rate)):
            return steps
        trained = record.settings.signal.sampling_rate
        return record.steps and round(record.steps * (rate / trained if rate and trained else 1))

    def transform(self, dataset: Dataset) -> Transformed:
        """Labels are not read. Unless groups are recentred, no sample affects another."""
        found = self.screen(dataset)
        check_size(found.originals.source, dataset.origin.limits)
        ridged = found._whitened.ridge_notices(found.indices)
        return replace(found, notices=(*found.notices, *ridged))

    def screen(self, dataset: Dataset) -> Transformed:
        """Internal: `transform` without making the plain matrices, which views do not read."""
        settings, trained = self.record.settings, self.record.layout
        if trained.kind == "matrices":
            dataset = with_diagonals(dataset, settings)
        if dataset.sampling_rate is None and (doubt := self.rate_doubt):
            dataset = noting(dataset, doubt)
        if settings.epochs != _UNCUT or dataset.origin.start is not None:
            dataset = as_epochs_say(dataset, self.settings)
        given, (dataset, layout) = len(dataset), self._arranged(dataset)
        X, origin = dataset.X, dataset.origin
        if layout.is_complex and not trained.is_complex and not settings.real_part:
            raise DataError("the data is complex, but the model was trained on real data")
        if layout.kind == "signals":
            with_rate(settings.signal, dataset.sampling_rate)
        if len(X) != given:  # The reader took other things for the samples.
            origin = replace(origin, notes=(), sources=None)
        shortest, widest = shortest_length(settings.signal), settings.epochs.reject
        faults = find_faults(X, layout, shortest, widest, origin.unreadable)
        notices = [*origin.notes, *describe_faults(faults, origin.sources)]
        rows = usable_rows(len(X), faults, notices)
        keep = not isinstance(X, Windows)
        source = RawMatrices(X, rows, layout, settings, embeds(trained, settings), keep)
        groups = domains_of(dataset, settings)
        whitened, remarks = self._whitened(source, [rows], groups, dataset.groups)
        strangers = int((whitened.originals.people[rows] == 0).sum())
        if strangers and self.record.reads_people:
            notices.append(self.strangers_notice(counted(strangers, "sample is", "samples are")))
        warnings, failures = self._failed_channels(source, rows)
        if groups is None and whitened.new_domains:
            notices.append(_WITHOUT_GROUPS.format(settings.recenter_by))
        notices += [*failures, *remarks]
        return Transformed(rows, whitened, len(X), dataset, tuple(notices), warnings)

    def strangers_notice(self, subject: str) -> str:
        """Internal: for samples, as `subject` and its verb say, whose person the model lacks."""
        return (
            f"The model has parts for the groups {listing(map(quoted, self.record.people))}, and "
            f"{subject} given as none of them, so the answers may be poorer. Give `groups`, or "
            "`adapt` it to one person, with a Dataset that names the group if it is one of those."
        )

    def knowing(self, people: Sequence[str]) -> Self:
        """Internal: one that tells these groups apart."""
        return replace(self, record=self.record.model_copy(update={"people": tuple(people)}))

    def with_markers(self, events: Mapping[str, str]) -> Self:
        """Internal: one that also cuts at these, if it cuts recordings at markers at all."""
        settings = self.record.settings
        if not settings.epochs.events:
            return self
        epochs = settings.epochs.model_copy(update={"events": {**events, **settings.epochs.events}})
        settings = settings.model_copy(update={"epochs": epochs})
        return replace(self, record=self.record.model_copy(update={"settings": settings}))

    def for_person(self, name: str | None) -> Self:
        """Internal: one that takes every sample for this person's, who may be a stranger."""
        known = self.record.people
        person = 1 + known.index(name) if name in known else 0
        return replace(self, record=self.record.model_copy(update={"person": person}))

    def unchecked(self, arrays: Sequence[Array], people: Rows | None = None) -> Transformed:
        """Internal: samples as `Transformed.arrays` gives them, centred on the first mean."""
        X, rows, record = as_samples(list(arrays)), np.arange(len(arrays)), self.record
        changes = {"time_first": False, "is_complex": np.iscomplexobj(X[0])}
        layout, embed = (
            record.layout.model_copy(update=changes),
            embeds(record.layout, record.settings),
        )
        originals = self._originals(RawMatrices(X, rows, layout, record.settings, embed))
        originals = originals if people is None else replace(originals, people=people)
        return Transformed(
            rows, WhitenedMatrices(originals, self.whiteners[:1]), len(X), Dataset(X)
        )

    def columns_of(self, samples: Any, signal: SignalSettings) -> Any:
        """Internal: what `Originals.take` gives, for a tensor (samples, stacks, rows, columns)."""
        if self.record.layout.kind == "signals":
            return signal_columns(samples, signal)
        return self.repaired(samples)

    def repaired(self, samples: Any) -> Any:
        """Internal: likewise for `Originals.repaired`."""
        layout, settings = self.record.layout, self.record.settings
        if layout.kind == "signals":
            estimate = ESTIMATORS[settings.signal.estimator]
            samples = estimate(signal_columns(samples, settings.signal))
        return self._repair.apply(as_real_matrices(samples, embeds(layout, settings)))

    def with_centre(self, whitener: Floats) -> Self:
        """Internal: one that whitens every sample alike, whatever its group."""
        settings = self.record.settings.model_copy(update={"recenter": False})
        record = self.record.model_copy(update={"settings": settings, "groups": ()})
        return replace(self, record=record, whiteners=whitener[None])

    def _arranged(self, dataset: Dataset) -> tuple[Dataset, SampleLayout]:
        """The samples with the training data's channels: by name, if both have names."""
        record, trained = self.record, self.record.layout
        names = dataset.channel_names
        # Readers number the rows of a continuous array that has no names.
        if names == tuple(map(str, range(len(names)))) and not {*record.channel_names} <= {*names}:
            names = ()
        named = len(names) if record.channel_names else 0
        X, layout = match_layout(dataset, trained, channels=([named], [trained.rows, record.width]))
        dataset = dataset if X is dataset.X else replace(dataset, X=X)
        if layout.rows == trained.rows and dataset.channel_names == record.channel_names:
            return dataset, layout
        if layout.rows == named:
            dataset = with_channels(dataset, layout, record.channel_names)
        elif layout.rows > trained.rows:
            dataset = with_channels_at(replace(dataset, channel_names=()), layout, record.kept)
        return dataset, layout.model_copy(update={"rows": trained.rows})

    def _failed_channels(self, source: RawMatrices, rows: Rows) -> tuple[dict[int, str], list[str]]:
        layout, ranges = source.layout, self._ranges
        if ranges is None:
            # Only a flat channel can be told, and only if training projected none out.
            lowest = np.finfo(float).tiny if self._repair.basis is None else 0.0
            ranges = np.multiply.outer([lowest, 1, np.inf], np.ones((layout.stacks, layout.rows)))
        record = self.record
        names = record.channel_names or (tuple(map(str, record.kept)) if record.left_out else ())
        return failed_channels(source.samples, layout, rows, ranges, names)

    def _originals(self, source: RawMatrices) -> Originals:
        originals = Originals.of(source, self._repair)
        return replace(originals, people=originals.people + (self.record.person or 0))

    def _whitened(
        self, source: RawMatrices, parts: Sequence[Rows], groups: Array | None, people: Array | None
    ) -> tuple[WhitenedMatrices, list[str]]:
        """The parts' matrices, not yet computed, and notices of their centres and scales."""
        originals, new, notices = self._originals(source), list[Rows](), list[str]()
        if self.record.settings.recenter:
            domains, new, notices = assign_domains(len(originals), parts, groups, self.record)
            originals = replace(originals, domains=domains)
        if people is not None and self.record.reads_people:
            known = self.record.people
            originals = replace(
                originals, people=(people[:, None] == known) @ np.arange(1, len(known) + 1)
            )
        notices += self.scale_notices(source.scales[np.concatenate(parts)])
        return WhitenedMatrices(originals, self.whiteners, new), notices

    def scale_notices(self, scales: Floats) -> list[str]:
        """Internal: a warning if any of these mean eigenvalues is far from those of training."""
        low, high = self.record.scale_range
        if not len(far := scales[(scales < low / _FAR_OFF) | (scales > high * _FAR_OFF)]):
            return []
        return [
            f"{counted(len(far), 'sample is', 'samples are')} far off the training scale: a "
            f"mean eigenvalue of about {np.median(far):.2g}, where training had {low:.2g} to "
            f"{high:.2g}. Check the units."
        ]

    def state(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """A JSON value and named arrays, from which `from_state` builds an equal preprocessor."""
        named = {"whiteners": self.whiteners, "basis": self._repair.basis, "ranges": self._ranges}
        arrays = {name: np.ascontiguousarray(a) for name, a in named.items() if a is not None}
        return self.record.model_dump(mode="json"), arrays

    @classmethod
    def from_state(cls, json: Mapping[str, Any], arrays: Mapping[str, Array]) -> Self:
        try:
            record = Record.model_validate(json)
        except ValidationError as error:
            raise ModelFileError(f"the preprocessing cannot be read: {explain(error)}") from None
        if not fit_together(record, arrays):
            raise ModelFileError("the preprocessing's arrays do not match its description")
        repair = Repair(arrays.get("basis"), record.shrinkage)
        return cls(record, repair, arrays["whiteners"], arrays.get("ranges"))


def fit_preprocessor(
    source: RawMatrices,
    rows: Rows,
    dataset: Dataset,
    left_out: Sequence[int],
    given_rate: float | None,
    outputs: int,
) -> tuple[Preprocessor, list[str]]:
    """The preprocessor for the training `rows`, and a notice for each repair."""
    settings = source.settings
    repair, notices = fit_repair(source.take(source.probe(rows)), source.noise, settings)
    originals, groups = Originals.of(source, repair), domains_of(dataset, settings)
    stored = groups_to_store(rows, groups) if settings.recenter else {}
    whiteners = np.stack(side_by_side(partial(whitener_of, originals), (rows, *stored.values())))
    sizes = () if groups is None else np.unique(groups[rows], return_counts=True)[1]
    lengths = np.sort(lengths_of(source.samples, source.layout)[rows])
    if (packing := dataset.origin.packing) != "auto":
        read = settings.read.model_copy(update={"packing": packing})
        settings = settings.model_copy(update={"read": read})
    record = Record(
        settings=settings,
        layout=source.layout,
        shrinkage=repair.shrinkage,
        scale_range=(source.scales[rows].min(), source.scales[rows].max()),
        groups=tuple(stored),
        channel_names=dataset.channel_names,
        left_out=left_out,
        given_rate=given_rate,
        steps=lengths[len(lengths) // 2] if source.layout.kind == "signals" else None,
        fewest_recentred=fewest_to_recentre(outputs, list(sizes)),
        start=dataset.origin.start,
        recorded_start=dataset.origin.recorded_start,
        came_cut=dataset.times is None,
    )
    ranges = channel_ranges(source.samples, source.layout, rows)
    return Preprocessor(record, repair, whiteners, ranges), notices
