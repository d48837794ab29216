"""Validation folds over the samples that a model may learn from."""

from typing import NamedTuple, Protocol

import numpy as np

from spdcore.data.samples import Array, Rows
from spdcore.data.splitting import _holdout as holdout
from spdcore.spec import SplitSettings


class Fold(NamedTuple):
    """Positions in a part."""

    train: Rows
    val: Rows


class _Labelled(Protocol):
    @property
    def indices(self) -> Rows: ...
    @property
    def labels(self) -> Rows: ...
    @property
    def groups(self) -> Array | None: ...


def validation_folds(part: _Labelled, count: int, settings: SplitSettings, seed: int) -> list[Fold]:
    """Up to `count` folds that are held out as the test part is: by group, by time, or by class."""
    rng, labels = np.random.default_rng([seed, 4]), part.labels
    groups = np.zeros_like(labels)
    if part.groups is not None:
        groups = np.unique(part.groups, return_inverse=True)[1]
    assigned = None
    if settings.method == "chronological":
        order = np.argsort(part.indices)
        times = holdout.positions_in_time(groups[order])[np.argsort(order)]
        assigned = (times * count).astype(np.int64)
    elif settings.method != "stratified" and groups.max() > 0:
        assigned = holdout.group_folds(labels, groups, min(count, groups.max() + 1), rng)
    folds = [] if assigned is None else _usable_folds(labels, assigned)
    return folds or _usable_folds(labels, holdout.stratified_folds(labels, count, rng))


def _usable_folds(labels: Rows, assigned: Rows) -> list[Fold]:
    """A sample of a class that the fold cannot learn tells no models apart, and is not scored."""
    folds = []
    for number in np.unique(assigned):
        train = np.flatnonzero(assigned != number)
        val = np.flatnonzero((assigned == number) & np.isin(labels, labels[train]))
        if len(val) and len(np.unique(labels[train])) > 1:
            folds.append(Fold(train, val))
    return folds
