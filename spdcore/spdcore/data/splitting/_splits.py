"""Divides the usable samples into training, validation and test parts."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from spdcore.data.samples import Array, Dataset, Rows, counted, listing, quoted, tally
from spdcore.data.splitting import _holdout as holdout
from spdcore.errors import DataError, SettingsError
from spdcore.spec import SplitSettings


@dataclass(frozen=True, eq=False)
class Split:
    train: Rows
    val: Rows
    test: Rows
    notices: list[str]
    is_shuffled: bool
    """Whether some part was drawn without regard to groups or time."""


def follows_given_split(dataset: Dataset, settings: SplitSettings) -> bool:
    if settings.method == "given" and dataset.split is None:
        raise SettingsError("data.split.method is `given`, but the data has no split of its own")
    chosen = settings.method not in ("auto", "given") or settings.folds or settings.test_groups
    return dataset.split is not None and not chosen


def split_rows(
    dataset: Dataset,
    rows: Rows,
    settings: SplitSettings,
    seed: int,
    with_test: bool,
    touching: Callable[[Rows, Rows], Array],
) -> Split:
    """Divide `rows`, which all have a label. `touching` tells which rows overlap some others."""
    divider = _Divider(dataset, settings, np.random.default_rng(seed))
    train, val, test = rows, rows[:0], rows[:0]
    notices = []
    if dataset.split is not None and follows_given_split(dataset, settings):
        train, val, test = (rows[dataset.split[rows] == part] for part in ("train", "val", "test"))
        if not len(train):
            raise DataError(
                "the data's split marks no usable sample as train; mend it, or set "
                "data.split.method to stratified or group"
            )
        if with_test and len(val) and not len(test):
            val, test = test, val
            notices.append("The data has no test part, so its val part serves as the test part.")
    elif dataset.split is not None:
        notices.append("The data's own split was not used, as data.split asks for another.")
    if with_test and not len(test):
        train, test, how = divider.take_test(train)
        notices.append(f"The test part is {counted(len(test), 'sample')}, {how}.")
        if settings.method == "chronological" and (near := touching(train, test)).any():
            train = train[~near]
            notices.append(f"Left out {counted(near.sum(), 'sample')} that overlap the test part.")
    if not len(val):
        train, val, how = divider.take_val(train)
        notices.append(
            f"The validation part is {counted(len(val), 'sample')} of the training data, {how}."
        )
    if settings.train_share < 1:
        train, val = divider.thin(train), divider.thin(val)
        notices.append(f"data.split.train_share leaves {len(train) + len(val)} samples to fit.")
    if not (len(train) and len(val) and (len(test) or not with_test)):
        raise DataError(
            f"{counted(len(rows), 'usable sample')} in "
            f"{counted(len(np.unique(_codes(dataset.y, rows))), 'class', 'classes')} cannot fill a "
            "training, a validation and a test part; each class needs several samples"
        )
    return Split(train, val, test, notices, "stratified" in divider.methods_used)


@dataclass(frozen=True)
class _Divider:
    """Each method returns the rows kept, the rows held out, and how they were chosen."""

    dataset: Dataset
    settings: SplitSettings
    rng: np.random.Generator
    methods_used: set[str] = field(default_factory=set)

    def take_test(self, rows: Rows) -> tuple[Rows, Rows, str]:
        settings = self.settings
        if settings.test_groups:
            return self._named_groups(rows)
        method = self._method(rows, fewest_groups=2)
        if settings.method == "group" and method != "group":
            raise SettingsError("data.split.method is `group`, but the data has under two groups")
        if settings.folds:
            held = self._folds(rows, method, settings.folds) == settings.fold
            how = f"fold {settings.fold} of {settings.folds}, {self._how(method, rows[held])}"
            return rows[~held], rows[held], how
        return self._take(rows, method, settings.test_fraction, is_test=True)

    def take_val(self, rows: Rows) -> tuple[Rows, Rows, str]:
        fraction = self.settings.val_fraction / (1 - self.settings.test_fraction)
        method = self._method(rows, fewest_groups=3)
        kept, held, how = self._take(rows, method, fraction)
        if method == "group" and self._classes(kept) < min(2, self._classes(rows)):
            return self._take(rows, "stratified", fraction)
        return kept, held, how

    def thin(self, rows: Rows) -> Rows:
        """Every class keeps a sample."""
        labels, unused = _codes(self.dataset.y, rows), 1 - self.settings.train_share
        return rows[~holdout.stratified(labels, unused, self.rng)]

    def _classes(self, rows: Rows) -> int:
        return len(np.unique(_codes(self.dataset.y, rows)))

    def _method(self, rows: Rows, fewest_groups: int) -> str:
        if self.settings.method in ("stratified", "chronological"):
            return self.settings.method
        groups = len(np.unique(_codes(self.dataset.groups, rows)))
        return "group" if groups >= fewest_groups else "stratified"

    def _take(
        self, rows: Rows, method: str, fraction: float, is_test: bool = False
    ) -> tuple[Rows, Rows, str]:
        labels, groups = _codes(self.dataset.y, rows), _codes(self.dataset.groups, rows)
        if len(rows) < 2:
            held = np.zeros(len(rows), bool)
        elif method == "group":
            by_group = holdout.by_group_unseen if is_test else holdout.by_group
            held = by_group(labels, groups, fraction, self.rng)
        elif method == "chronological":
            held = holdout.latest(groups, fraction)
        else:
            held = holdout.stratified(labels, fraction, self.rng)
        return rows[~held], rows[held], self._how(method, rows[held])

    def _folds(self, rows: Rows, method: str, folds: int) -> Rows:
        labels, groups = _codes(self.dataset.y, rows), _codes(self.dataset.groups, rows)
        units, noun = (groups.max() + 1, "group") if method == "group" else (len(rows), "sample")
        if folds > units:
            raise SettingsError(
                f"data.split.folds is {folds}, but the data has only {counted(units, noun)}"
            )
        if method == "group":
            blind = holdout.classes_span_groups(labels, groups)
            return holdout.group_folds(0 * labels if blind else labels, groups, folds, self.rng)
        if method == "chronological":
            return (holdout.positions_in_time(groups) * folds).astype(np.int64)
        return holdout.stratified_folds(labels, folds, self.rng)

    def _named_groups(self, rows: Rows) -> tuple[Rows, Rows, str]:
        groups, wanted = self.dataset.groups, self.settings.test_groups
        present = {} if groups is None else tally(groups[rows])
        if groups is None or not set(wanted) < set(present):
            raise SettingsError(
                "data.split.test_groups must name some, but not all, of the data's groups: "
                f"{listing(map(quoted, present)) if present else 'it has none'}"
            )
        held = np.isin(groups[rows], wanted)
        return rows[~held], rows[held], self._how("group", rows[held])

    def _how(self, method: str, held: Rows) -> str:
        self.methods_used.add(method)
        if method == "group" and self.dataset.groups is not None:
            return f"by whole groups ({listing(map(quoted, tally(self.dataset.groups[held])))})"
        return "in the order of the file" if method == "chronological" else "stratified by class"


def _codes(names: Array | None, rows: Rows) -> Rows:
    """Numbers for the names of `rows` alone, so that no other row can affect a draw."""
    if names is None:
        return np.zeros(len(rows), np.int64)
    return np.unique(names[rows], return_inverse=True)[1]
