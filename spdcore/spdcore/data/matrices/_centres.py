"""Which mean each sample is whitened by: that of the training part, or that of its group."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from spdcore.data.matrices._repair import Repair
from spdcore.data.matrices._source import RawMatrices
from spdcore.data.matrices._whitening import fit_whitener
from spdcore.data.samples import MISSING, Array, Floats, Rows, listing, quoted, tally
from spdcore.spec import DataSettings

# The mean of fewer samples is mostly those samples, and whitening by it would erase them.
_FEWEST = 4


@dataclass(frozen=True, eq=False)
class Centres:
    whiteners: Floats
    """(1 + groups, channels, n, n): that of the whole training part, then one for each group."""
    groups: tuple[str, ...]

    @classmethod
    def fit(
        cls,
        source: RawMatrices,
        repair: Repair,
        rows: Rows,
        groups: Array | None,
        settings: DataSettings,
    ) -> Self:
        members = dict(_members(rows, groups)) if settings.recenter else {}
        known = {name: own for name, own in members.items() if name and len(own) >= _FEWEST}
        whiteners = [_whitener(source, repair, own, settings) for own in (rows, *known.values())]
        return cls(np.stack(whiteners), tuple(known))

    def assign(
        self,
        source: RawMatrices,
        repair: Repair,
        parts: Sequence[Rows],
        groups: Array | None,
        settings: DataSettings,
    ) -> tuple[Floats, Rows, list[str]]:
        """Whiteners, the one that each sample takes, and notices.

        A new group's mean is taken within each part, so that no part learns from another.
        """
        choice = np.zeros(len(source.stored), np.int64)
        if not settings.recenter:
            return self.whiteners, choice, []
        whiteners = list(self.whiteners)
        stored = {name: place for place, name in enumerate(self.groups, start=1)}
        known, new, small = [], [], []
        for name, rows in (member for part in parts for member in _members(part, groups)):
            if name in stored:
                known.append(name)
                choice[rows] = stored[name]
            elif len(rows) >= _FEWEST:
                new.append(name)
                choice[rows] = len(whiteners)
                whiteners.append(_whitener(source, repair, rows, settings))
            else:
                small.append(name)
        outcomes = {
            "Recentred by the group's mean in the training data: {}.": known,
            "Recentred by the mean of the group's own unlabelled samples, so that their "
            "predictions depend on each other: {}.": new,
            f"Too few samples to recentre (under {_FEWEST}), so whitened by the mean of all "
            "training data: {}.": small,
        }
        notices = [text.format(_named(names)) for text, names in outcomes.items() if names]
        return np.stack(whiteners), choice, notices


def _members(rows: Rows, groups: Array | None) -> Iterator[tuple[str, Rows]]:
    """Each group's rows. Samples without a group form one."""
    names = np.full(len(rows), MISSING) if groups is None else groups[rows]
    for name in (*tally(names), MISSING):
        if len(own := rows[names == name]):
            yield name, own


def _whitener(source: RawMatrices, repair: Repair, rows: Rows, settings: DataSettings) -> Floats:
    return fit_whitener(repair.apply(source.take(source.probe(rows))), settings.max_condition)


def _named(groups: list[str]) -> str:
    names = [quoted(name) for name in tally(groups)]
    return listing([*names, "the samples without a group"] if MISSING in groups else names)
