"""Warnings about data that can be used, but may mislead."""

import hashlib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from itertools import chain

import numpy as np

from spdcore.data.checking._overlap import Stretches
from spdcore.data.samples import (
    MISSING,
    Array,
    Floats,
    Rows,
    counted,
    divided,
    in_pieces,
    listing,
    quoted,
    some_of,
    tally,
)

_TINY_CLASS = 5
_IMBALANCE = 5
_SCALE_OUTLIER = 1e6
_FEWEST_PAIRS, _MOST_PAIRS, _COMPARED_ROWS = 30, 150, 16
# Windows that overlap by half lie at half the squared distance.
_NEAR = 0.6
_REMEDY = (
    "Scores are too high when such samples lie on both sides of a split: set "
    "data.split.method=chronological, or name each sample's recording in data.read.groups."
)


def class_warnings(counts: Mapping[str, int]) -> list[str]:
    warnings = []
    if tiny := [quoted(name) for name, count in counts.items() if count < _TINY_CLASS]:
        warnings.append(
            f"{counted(len(tiny), 'class has', 'classes have')} under {_TINY_CLASS} samples to "
            f"learn from: {listing(tiny)}. Add samples, or merge classes."
        )
    warnings += _spelling_warnings(counts, "classes", "class")
    if counts and max(counts.values()) >= _IMBALANCE * min(counts.values()):
        largest = max(counts, key=counts.__getitem__)
        warnings.append(
            f"The classes are imbalanced: always answering {quoted(largest)} is right "
            f"{counts[largest] / sum(counts.values()):.0%} of the time. Judge by balanced accuracy."
        )
    return warnings


def group_warnings(groups: Array | None, rows: Rows) -> list[str]:
    if groups is None:
        return []
    warnings = _spelling_warnings(tally(groups[rows]), "groups", "group")
    if len(lacking := rows[groups[rows] == MISSING]):
        warnings.append(
            f"{counted(len(lacking), 'sample has', 'samples have')} no group ({listing(lacking)}), "
            "and count as one group of their own. If they belong to the others, fill it in, or "
            "scores may be too high."
        )
    return warnings


def _spelling_warnings(names: Iterable[str], plural: str, singular: str) -> list[str]:
    spellings = defaultdict(list)
    for name in names:
        plain = unicodedata.normalize("NFKC", name).casefold().rstrip(".")
        # Without leading zeros, and without the mark after a letter, as in `sub-01`.
        plain = re.sub(r"(?<=[^\W\d_])[\s_-]+(?=\w)", "", plain)
        spellings[re.sub(r"(?<![\d.,])0+(?=\d)", "", plain)].append(quoted(name))
    if alike := [" and ".join(group) for group in spellings.values() if len(group) > 1]:
        return [
            f"Some {plural} differ only in spelling, and are kept apart: {listing(alike)}. "
            f"If they are one {singular}, spell them alike."
        ]
    return []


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

    def digests_of(piece: Rows) -> list[bytes]:
        return [hashlib.sha256(X[row].tobytes()).digest() for row in piece]

    digests = np.fromiter(chain(*in_pieces(digests_of, X, rows)), "S12")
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


def leak_warnings(parts: Array, groups: Array | None) -> list[str]:
    """`parts` names each sample's part."""
    tested = parts == ("test" if "test" in parts else "val")
    learned = np.isin(parts, ["train", "val"]) & ~tested
    if groups is None or len(np.unique(groups[tested | learned])) < 2:
        return []
    if not len(shared := np.intersect1d(groups[learned], groups[tested])):
        return []
    return [
        f"{counted(len(shared), 'group is', 'groups are')} in both the training data and the test "
        "part, so the score does not hold for a new group. data.split.method=group keeps groups "
        "whole."
    ]


def overlap_warnings(stretches: Stretches, tested: Rows, learned: Rows) -> list[str]:
    if not (count := int(stretches.touching(tested, learned).sum())):
        return []
    return [
        f"{count} of {len(tested)} test samples share a stretch of signal with training samples, "
        "so the scores are too high."
    ]


def neighbour_warnings(
    matrices: Callable[[Rows], Floats], rows: Rows, labels: Array, groups: Array | None
) -> list[str]:
    """For a shuffled split. Matrices of overlapping windows show it only by their likeness."""
    kinds = labels[rows] if groups is None else np.char.add(labels[rows], groups[rows])
    order = np.argsort(kinds, kind="stable")
    rows, kinds = rows[order], kinds[order]
    places = some_of(np.flatnonzero(kinds[:-1] == kinds[1:]), _MOST_PAIRS)
    if len(places) < _FEWEST_PAIRS:
        return []
    first, last = (kinds.searchsorted(kinds[places], side) for side in ("left", "right"))
    shifts = np.random.default_rng(0).integers(1, last - first)
    anywhere = first + (places - first + shifts) % (last - first)

    def distances(trio: Rows) -> Floats:
        shapes = _shapes(matrices(trio)[:, :1, :_COMPARED_ROWS, :_COMPARED_ROWS])
        squares: Floats = np.square(shapes[1:] - shapes[0]).sum(axis=1)
        return squares

    near, far = np.median(list(map(distances, rows[np.c_[places, places + 1, anywhere]])), axis=0)
    if near >= _NEAR * far:
        return []
    return [
        "Samples that follow each other are much more alike than others of their class, as when "
        f"windows overlap or come in blocks from one subject or recording. {_REMEDY}"
    ]


def _shapes(matrices: Floats) -> Floats:
    """Correlations, with the logarithms of the variances on the diagonal."""
    deviations = np.sqrt(np.abs(np.diagonal(matrices, axis1=-2, axis2=-1)))
    shapes = divided(matrices, deviations[..., None] * deviations[..., None, :])
    np.einsum("...ii->...i", shapes)[...] = 2 * np.log(np.where(deviations > 0, deviations, 1))
    return shapes.reshape(len(shapes), -1)
