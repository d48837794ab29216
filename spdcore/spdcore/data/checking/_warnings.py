"""Warnings about data that can be used, but may mislead."""

import hashlib
import unicodedata
from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from spdcore.data.samples import Array, Floats, Rows, counted, listing, quoted

_TINY_CLASS = 5
_IMBALANCE = 5
_SCALE_OUTLIER = 1e6


def class_warnings(counts: Mapping[str, int]) -> list[str]:
    warnings = []
    if tiny := [quoted(name) for name, count in counts.items() if count < _TINY_CLASS]:
        warnings.append(
            f"{counted(len(tiny), 'class has', 'classes have')} under {_TINY_CLASS} samples to "
            f"learn from: {listing(tiny)}. Add samples, or merge classes."
        )
    spellings = defaultdict(list)
    for name in counts:
        spellings[unicodedata.normalize("NFKC", name).casefold().rstrip(".")].append(quoted(name))
    if alike := [" and ".join(names) for names in spellings.values() if len(names) > 1]:
        warnings.append(
            f"Some classes differ only in spelling, and are kept apart: {listing(alike)}. "
            "If they are one class, spell them alike."
        )
    if counts and max(counts.values()) >= _IMBALANCE * min(counts.values()):
        largest = max(counts, key=counts.__getitem__)
        warnings.append(
            f"The classes are imbalanced: always answering {quoted(largest)} is right "
            f"{counts[largest] / sum(counts.values()):.0%} of the time. Judge by balanced accuracy."
        )
    return warnings


def scale_warnings(scales: Floats, rows: Rows) -> list[str]:
    typical = np.median(scales)
    far = rows[(scales > typical * _SCALE_OUTLIER) | (scales < typical / _SCALE_OUTLIER)]
    if not len(far):
        return []
    return [
        f"{counted(len(far), 'sample is', 'samples are')} over a million times larger or smaller "
        f"than the median: {listing(far)}. Check for artefacts and mixed units."
    ]


def find_duplicates(X: Array, rows: Rows) -> list[Rows]:
    """The sets of `rows` whose samples are exactly equal."""
    digests = np.fromiter(
        (hashlib.blake2b(X[row].tobytes(), digest_size=12).digest() for row in rows), "S12"
    )
    _, codes, counts = np.unique(digests, return_inverse=True, return_counts=True)
    copies = defaultdict(list)
    for place in np.flatnonzero(counts[codes] > 1):
        copies[codes[place]].append(rows[place])
    return [np.array(alike) for alike in copies.values()]


def straddling(duplicates: list[Rows], names: Array | None) -> list[str]:
    """The sets of equal samples that differ in `names`, as `3 = 17`."""
    if names is None:
        return []
    return [" = ".join(map(str, rows[:4])) for rows in duplicates if len(set(names[rows])) > 1]


def leak_warnings(duplicates: list[Rows], parts: Array, groups: Array | None) -> list[str]:
    """`parts` names each sample's part."""
    warnings = []
    if leaks := straddling(duplicates, parts):
        warnings.append(
            f"Duplicate samples lie in different parts, which inflates scores: {listing(leaks)}. "
            "Remove the copies."
        )
    if groups is not None and len(np.unique(groups)) > 1:
        tested = parts == ("test" if "test" in parts else "val")
        if len(shared := np.intersect1d(groups[parts == "train"], groups[tested])):
            warnings.append(
                f"{counted(len(shared), 'group is', 'groups are')} in both the training and the "
                "test part, so the score does not hold for a new group. data.split.method=group "
                "keeps groups whole."
            )
    return warnings
