"""From a data set to three parts of matrices that a network can train on."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import cast

import numpy as np

from spdcore.data._targets import classes_of, standardised, without_strays
from spdcore.data._usable_data import UsableData, check_data
from spdcore.data.checking import (
    are_labels_by_person,
    find_duplicates,
    find_stretches,
    leak_warnings,
    neighbour_warnings,
    overlap_warnings,
    scale_warnings,
)
from spdcore.data.matrices import (
    Preprocessor,
    RawMatrices,
    Selection,
    Transformed,
    economised,
    fit_preprocessor,
    lengths_of,
)
from spdcore.data.samples import (
    MISSING,
    AmbiguousDataError,
    Array,
    Dataset,
    Rows,
    Target,
    as_numbers,
    describe_faults,
    domains_of,
    tally,
    task_of,
)
from spdcore.data.splitting import Split, Units, split_rows
from spdcore.errors import DataError, SettingsError
from spdcore.spec import DataSettings, TaskName
from spdcore.uncertainty import Sampling

_MOST_KNOWN, _FEWEST_OF_A_KNOWN = 32, 20


@dataclass(frozen=True, eq=False)
class Part(Selection):
    """Some labelled samples. Their matrices are computed when asked for."""

    labels: Array
    """Positions in `PreparedData.classes`, with −1 for a class that only the test part has; or
    the standardised targets of a regression."""
    groups: Array | None
    _units: Units = field(repr=False)

    def __getitem__(self, rows: Rows) -> "Part":
        groups = None if self.groups is None else self.groups[rows]
        return replace(self, indices=self.indices[rows], labels=self.labels[rows], groups=groups)

    def __add__(self, other: "Part") -> "Part":
        if other._whitened is not self._whitened:
            raise ValueError("only parts of the same PreparedData can be joined")
        groups = None
        if self.groups is not None and other.groups is not None:
            groups = np.concatenate([self.groups, other.groups])
        indices = np.concatenate([self.indices, other.indices])
        labels = np.concatenate([self.labels, other.labels])
        return replace(self, indices=indices, labels=labels, groups=groups)

    def as_in(self, data: "PreparedData") -> "Part":
        """Internal: the same samples on other channels, from `on_channels`."""
        return replace(self, _whitened=data.train._whitened)

    @property
    def _strata(self) -> Rows:
        return self.labels if self.labels.dtype.kind == "i" else np.zeros(len(self), np.int64)


@dataclass(frozen=True, eq=False)
class PreparedData:
    """Three parts, repaired and whitened by what was fitted on the first."""

    train: Part
    val: Part
    test: Part
    classes: tuple[str, ...]
    preprocessor: Preprocessor
    notices: tuple[str, ...]
    matrix_size: int
    channels: int
    condition: float
    """The largest condition number among the training and validation matrices."""
    recentred: bool
    dataset: Dataset = field(repr=False)
    """Internal: as `data.epochs` and the checks have left it. The parts' indices count here."""
    target: Target | None = None
    """For a regression, which has no `classes`."""
    strays: tuple[int, ...] = ()
    """Internal: the rows that a regression's test part lost, as their targets are strays."""
    labels_by_person: bool = False
    """Internal: whether each group has one label, and those of the test part are new."""
    _drawn: "_Drawn | None" = field(default=None, repr=False)

    def sampling(self, rows: Rows) -> Sampling:
        """Internal: how these rows of the data set depend on each other."""
        assert self._drawn is not None
        return self._drawn.units.sampling(rows, np.union1d(self.train.indices, self.val.indices))

    @property
    def chosen_channels(self) -> tuple[str, ...]:
        """Internal: the names or numbers of those that `on_channels` has kept, if it made this."""
        record = self.preprocessor.record
        if self._drawn is None or record.layout.rows == self._drawn.usable.layout.rows:
            return ()
        return record.channel_names or tuple(map(str, record.kept))

    @property
    def outputs(self) -> int:
        return len(self.classes) or 1


def prepare(
    dataset: Dataset, settings: DataSettings, seed: int, task: TaskName = "classification"
) -> PreparedData:
    """Set the bad samples of `dataset` aside, split the rest, and fit the preprocessing.

    That is fitted on the training part, as `settings` say. `seed` draws the split, and `task` is
    as in the settings of a run.
    """
    return prepare_parts(dataset, settings, seed, task, with_test=True, fit_on_validation=False)


def prepare_parts(
    dataset: Dataset,
    settings: DataSettings,
    seed: int,
    task: TaskName = "classification",
    *,
    with_test: bool,
    fit_on_validation: bool,
    economise: bool = False,
) -> PreparedData:
    """`prepare`, for runs that need no test part, or that will train on the validation part.

    To `economise` is to project very large matrices, and to take rougher means of many.
    """
    drawn = draw_parts(
        dataset, settings, seed, task, with_test=with_test, fit_on_validation=fit_on_validation
    )
    return replace(drawn, economise=economise).prepared(drawn.usable)


def draw_parts(
    dataset: Dataset,
    settings: DataSettings,
    seed: int,
    task: TaskName,
    *,
    with_test: bool,
    fit_on_validation: bool,
) -> "_Drawn":
    """Checks the samples and their labels, and splits them. No matrix is made yet."""
    if dataset.y is None:
        raise DataError(
            "the data has no labels. Save them as `y` beside `X`, put the files into a folder "
            "for each class, or name their variable or column in data.read.labels"
        )
    usable = check_data(dataset, settings)
    dataset = usable.dataset
    if settings.recenter and domains_of(dataset, settings) is None:
        by = settings.recenter_by
        raise SettingsError(
            f"data.recenter needs {by}, and the data has none; save them as `{by}`, or name "
            f"their variable or column in data.read.{by}"
        )
    y, groups = cast(Array, dataset.y), dataset.groups
    is_regression, task_notices, question = task_of(y, task, groups)
    if question := question or usable.people_question(is_regression):
        raise AmbiguousDataError(**dict(question))
    units = usable.units(is_regression)
    chained = units.with_chains(usable.chains)
    usable = _in_order_if_overlapping(usable, units)
    split_settings = usable.settings.split
    units = units if split_settings.method == "chronological" else chained
    split = split_rows(
        dataset, units, usable.rows, split_settings, seed, with_test, fit_on_validation
    )
    drawn = split
    if is_regression:
        split = without_strays(drawn, as_numbers(y), dataset)
    fitted = np.union1d(split.train, split.val) if fit_on_validation else split.train
    if is_regression:
        classes, class_notices = tuple[str, ...](), list[str]()
        labels, target = standardised(y, fitted)
    else:
        (classes, class_notices), target = classes_of(y, split), None
        places = {name: place for place, name in enumerate(classes)}
        labels = np.array([places.get(name, -1) for name in y], np.int64)
    return _Drawn(
        usable,
        split,
        fitted,
        labels,
        classes,
        target,
        [*task_notices, *split.notices, *class_notices],
        [] if groups is None else _known_people(groups, fitted, drawn.test),
        tuple(np.setdiff1d(drawn.test, split.test).tolist()),
        _tests_new_people(y, groups, usable.rows, split),
        chained.with_label_runs(usable.rows),
    )


@dataclass(frozen=True, eq=False)
class _Drawn:
    """The split and its labels, which stay the same whichever channels are kept."""

    usable: UsableData
    split: Split
    fitted: Rows
    labels: Array
    classes: tuple[str, ...]
    target: Target | None
    notices: list[str]
    known_people: list[str]
    strays: tuple[int, ...]
    labels_by_person: bool
    units: Units
    economise: bool = False

    def prepared(self, usable: UsableData) -> PreparedData:
        """Fits the preprocessing to `usable`, which has all of the channels or some."""
        dataset, groups, split = usable.dataset, usable.dataset.groups, self.split
        source, source_notices = usable.source(split.train, self.target is not None)
        if self.economise:
            source, economies = economised(source)
            source_notices += economies
        preprocessor, repairs = fit_preprocessor(
            source, self.fitted, dataset, usable.left_out, usable.given_rate, len(self.classes)
        )
        parts, units = [split.train, split.val, split.test], split.units
        if self.known_people:
            preprocessor = preprocessor.knowing(self.known_people)
            units = replace(units, knows_groups=True)
        domains = domains_of(dataset, usable.settings)
        whitened, remarks = preprocessor._whitened(source, parts, domains, groups)
        train, val, test = (
            Part(rows, whitened, self.labels[rows], None if groups is None else groups[rows], units)
            for rows in parts
        )
        notices = (
            *usable.notices,
            *self.notices,
            *_leaks(self.usable, split, source),
            *(preprocessor._failed_channels(source, split.test)[1] if len(split.test) else ()),
            *source_notices,
            *scale_warnings(source.scales[split.train], split.train),
            *repairs,
            *remarks,
            *whitened.ridge_notices(np.concatenate(parts)),
        )
        _, channels, size, _ = preprocessor.whiteners.shape
        return PreparedData(
            train,
            val,
            test,
            self.classes,
            preprocessor,
            notices,
            size,
            channels,
            float(whitened.conditions[np.union1d(split.train, split.val)].max()),
            usable.settings.recenter,
            dataset,
            self.target,
            self.strays,
            self.labels_by_person,
            self,
        )


def on_channels(data: PreparedData, choices: Sequence[tuple[int, ...]]) -> list[PreparedData]:
    """The same split on each choice of channels. Equal choices give the same object.

    The first choice is the model's. A sample that is silent in it is set aside, and so is a
    training or validation sample that is silent in any other.
    """
    drawn = data._drawn
    assert drawn is not None
    usable = {choice: drawn.usable.on_channels(choice) for choice in dict.fromkeys(choices)}
    split, final = drawn.split, usable[choices[0]]
    faults = {row: fault for each in usable.values() for row, fault in each.faults.items()}
    faults = {row: faults[row] for row in faults if row not in split.test or row in final.faults}
    before = split.train, split.val, split.test
    train, val, test = after = [rows[~np.isin(rows, list(faults))] for rows in before]
    notices = describe_faults(faults, final.dataset.origin.sources)
    if any(2 * len(kept) < len(rows) for kept, rows in zip(after, before, strict=True)):
        raise DataError(f"max_channels leaves too few usable samples. {' '.join(notices)}")
    drawn = replace(
        drawn,
        split=replace(split, train=train, val=val, test=test),
        fitted=np.setdiff1d(drawn.fitted, list(faults)).astype(np.int64),
        notices=[*drawn.notices, *(f"For the choice of channels: {text}" for text in notices)],
    )
    untested = replace(drawn, split=replace(drawn.split, test=test[:0]))
    prepared = {
        choice: (drawn if each is final else untested).prepared(each)
        for choice, each in usable.items()
    }
    return [prepared[choice] for choice in choices]


def _tests_new_people(labels: Array, groups: Array | None, rows: Rows, split: Split) -> bool:
    """Samples without a group are no person. They may be learned from, but cannot be pooled."""
    if groups is None:
        return False
    known = {MISSING, *groups[split.train], *groups[split.val]}
    named = rows[groups[rows] != MISSING]
    return known.isdisjoint(groups[split.test]) and are_labels_by_person(labels, groups, named)


def sampling_of(samples: Transformed, is_regression: bool, tested: Rows, learned: Rows) -> Sampling:
    """How the `tested` rows of `samples` depend on each other, for a model of the `learned`."""
    dataset, rows, layout = samples.dataset, samples.indices, samples.originals.layout
    lengths, duplicates = lengths_of(dataset.X, layout), find_duplicates(dataset.X, rows)
    stretches = find_stretches(dataset, layout, rows, lengths, duplicates)
    units = Units.of(dataset, is_regression, stretches.touching).with_chains(stretches.chains(rows))
    return units.with_label_runs(rows).sampling(tested, learned)


def _in_order_if_overlapping(usable: UsableData, units: Units) -> UsableData:
    """Epochs that overlap in one recording lose the fewest samples to a split in time."""
    dataset, rows = usable.dataset, usable.rows
    are_epochs = dataset.times is not None and dataset._stretches is None
    if not (are_epochs and usable.leaves_the_split_open() and units.touching(rows, rows).any()):
        return usable
    split = usable.settings.split.model_copy(update={"method": "chronological"})
    return replace(usable, settings=usable.settings.model_copy(update={"split": split}))


def _known_people(groups: Array, learned: Rows, tested: Rows) -> list[str]:
    """The training groups, if they are few, and most test samples name one and none another."""
    known = tally(groups[learned])
    named = groups[tested][groups[tested] != MISSING]
    are_same = 2 * len(named) > len(tested) and np.isin(named, list(known)).all()
    are_few = 2 <= len(known) <= min(_MOST_KNOWN, len(learned) / _FEWEST_OF_A_KNOWN)
    return list(known) if are_same and are_few else []


def _leaks(usable: UsableData, split: Split, source: RawMatrices) -> list[str]:
    """What the split has not kept apart, as it was told or has no means to."""
    dataset, learned = usable.dataset, np.union1d(split.train, split.val)
    parts = np.full(len(dataset), MISSING, "U5")
    parts[split.train], parts[split.val], parts[split.test] = "train", "val", "test"
    leaks = leak_warnings(parts, dataset.groups)
    leaks += overlap_warnings(usable.stretches, split.test, learned)
    if split.is_shuffled and len(split.units.leaders(learned)[0]) > len(learned) / 2:
        labels = split.units.strata.astype(str)
        leaks += neighbour_warnings(source.take, learned, labels, dataset.groups)
    return leaks
