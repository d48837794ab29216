"""Finds the signals that were cut from one recording and share a stretch of it.

The signs of a stretch's curvature make a key of 64 bits, which a window's own offset and gain leave
alone. A sample whose first key occurs inside another is compared with it there.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, starmap

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from spdcore.data.samples import Array, Dataset, Rows, SampleLayout, divided, in_pieces, some_of

_MOST_CHANNELS, _KEY_BITS, _FEWEST_KEY_BITS = 8, 64, 16
_SIEVE = 2**22 - 3
_TRIED_MATCHES, _TOLERANCE = 8, 2e-3
# A chain with more than this share of the samples is cut into pieces, each of which holds about
# the second share, and at least so many samples' lengths.
_LARGEST_CHAIN, _PIECE, _LENGTHS_IN_A_PIECE = 1 / 5, 1 / 24, 4


@dataclass(frozen=True, eq=False)
class Stretches:
    """Where each sample lies on one line of time, on which recordings follow each other."""

    starts: Rows
    ends: Rows

    def touching(self, rows: Rows, others: Rows) -> Array:
        """Which of `rows` share time steps with any of `others`."""
        begun = np.sort(self.starts[others]).searchsorted(self.ends[rows], "left")
        over = np.sort(self.ends[others]).searchsorted(self.starts[rows], "right")
        return begun - over - np.isin(rows, others) > 0

    def chains(self, rows: Rows) -> Rows:
        """A number for each sample, which those of `rows` share that are linked by overlaps.

        A chain that is too long for a split to keep whole is cut into pieces, which still touch.
        """
        rows = rows[np.argsort(self.starts[rows], kind="stable")]
        starts, ends = self.starts[rows], self.ends[rows]
        is_first = np.r_[True, starts[1:] >= np.maximum.accumulate(ends)[:-1]]
        firsts = np.flatnonzero(is_first)
        for first, end in zip(firsts, [*firsts[1:], len(rows)], strict=True):
            if end - first > max(1, _LARGEST_CHAIN * len(rows)):
                overlapping = starts[first:end].searchsorted(ends[first])
                size = max(_PIECE * len(rows), _LENGTHS_IN_A_PIECE * overlapping)
                count = max(1, int((end - first) / size))
                is_first[first + np.arange(count) * (end - first) // count] = True
        numbers = len(rows) + 1 + np.arange(len(self.starts))
        numbers[rows] = is_first.cumsum()
        return numbers


def find_stretches(
    dataset: Dataset, layout: SampleLayout, rows: Rows, lengths: Rows, duplicates: Sequence[Rows]
) -> Stretches:
    """`duplicates` are sets of equal samples, which get one place."""
    X, rate = dataset.X, dataset.sampling_rate
    links = [[alike[0], row, 0] for alike in duplicates for row in alike[1:]]
    if dataset.times is not None and rate:
        links += _links_in_time(dataset, rows, np.round(dataset.times * rate), lengths)
    elif layout.kind == "signals":
        links += _links(X, layout, rows, lengths)
    neighbours: dict[int, list[tuple[int, int]]] = {}
    for row, later, offset in links:
        neighbours.setdefault(row, []).append((later, offset))
        neighbours.setdefault(later, []).append((row, -offset))
    room = 2 * int(lengths.sum())
    starts, placed = room * np.arange(len(X)), set()
    for first in (row for row in neighbours if row not in placed):
        placed.add(first)
        waiting = [first]
        for row in waiting:
            for other, offset in neighbours[row]:
                if other not in placed:
                    placed.add(other)
                    waiting.append(other)
                    starts[other] = starts[row] + offset
    return Stretches(starts, starts + lengths)


def _links_in_time(dataset: Dataset, rows: Rows, steps: Array, lengths: Rows) -> list[list[int]]:
    """As `_links`, for samples whose first `steps` in their recordings are known."""
    names = np.zeros(len(dataset)) if dataset.recordings is None else dataset.recordings
    rows = rows[np.lexsort((steps[rows], names[rows]))]
    earlier, later, offsets = rows[:-1], rows[1:], np.diff(steps[rows]).astype(np.int64)
    is_inside = (names[earlier] == names[later]) & (offsets < lengths[earlier])
    return list(np.c_[earlier, later, offsets][is_inside].tolist())


def _links(X: Array, layout: SampleLayout, rows: Rows, lengths: Rows) -> Iterator[list[int]]:
    """A sample, one that starts inside it, and the step at which it does."""
    channels = _liveliest(X, layout, rows)
    # A power of two, and at most a quarter of a usual sample.
    most = min(_KEY_BITS // len(channels), np.median(lengths[rows]) / 4)
    steps = 2 ** int(math.log2(max(1, most)))
    span = steps + 2
    rows = rows[lengths[rows] > span]
    if steps * len(channels) < _FEWEST_KEY_BITS or len(rows) < 2:
        return
    heads, firsts = np.zeros((len(X), len(channels), span)), np.zeros(len(X), np.uint64)

    def note_heads(piece: Rows) -> None:
        for part, batch in layout.batches(X, piece):
            head = batch[:, 0, channels, :span].real
            heads[part], firsts[part] = _standardised(head), _keys(head, steps)[:, 0]

    in_pieces(note_heads, X, rows)
    rows_by_key = rows[np.argsort(firsts[rows], kind="stable")]
    known, sieve = firsts[rows_by_key], np.zeros(_SIEVE, bool)
    sieve[known[known > 0] % _SIEVE] = True

    def links_from(part: Rows, batch: Array) -> list[list[int]]:
        signals = batch[:, 0, channels].real
        keys = _keys(signals, steps)[:, 1:]
        inside, at = np.nonzero(sieve[keys % _SIEVE])
        places = known.searchsorted(keys[inside, at]).clip(max=len(known) - 1)
        hit = known[places] == keys[inside, at]
        inside, at, later = inside[hit], at[hit] + 1, rows_by_key[places[hit]]
        early = np.arange(len(inside)) - inside.searchsorted(inside) < _TRIED_MATCHES
        inside, at, later = inside[early], at[early], later[early]
        there = _standardised(sliding_window_view(signals, span, axis=-1)[inside, :, at])
        same = np.abs(there - heads[later]).max(axis=(1, 2), initial=0) < _TOLERANCE
        # Steps and ramps recur by themselves, and a periodic signal recurs within itself.
        is_curved = (np.abs(np.diff(there, 2)) > _TOLERANCE).mean(axis=(1, 2)) > 0.25
        same &= is_curved & (part[inside] != later)
        return list(np.c_[part[inside], later, at][same].tolist())

    for links in in_pieces(lambda x: [*starmap(links_from, layout.batches(X, x))], X, rows):
        yield from chain(*links)


def _liveliest(X: Array, layout: SampleLayout, rows: Rows) -> Rows:
    """The channels that least often stand still."""
    batches = layout.batches(X, some_of(rows, 25))
    still = sum((np.diff(batch[:, 0]) == 0).sum(axis=(0, 2)) for _, batch in batches)
    return np.argsort(still, kind="stable")[:_MOST_CHANNELS]


def _keys(signals: Array, steps: int) -> Array:
    """(samples, channels, time) to a key for each stretch of `steps` + 2 time steps."""
    slopes = np.diff(signals)
    # With a margin, so that rounding does not decide between two equal slopes.
    curved = np.diff(slopes) > 1e-3 * (np.abs(slopes[..., 1:]) + np.abs(slopes[..., :-1]))
    keys: Array = np.packbits(curved, axis=1, bitorder="little")[:, 0].astype(np.uint64)
    for covered in 2 ** np.arange(int(math.log2(steps))):
        keys = keys[:, :-covered] | keys[:, covered:] << np.uint64(covered * signals.shape[1])
    return keys


def _standardised(signals: Array) -> Array:
    centred = signals - signals.mean(axis=-1, keepdims=True)
    return divided(centred, centred.std(axis=-1, keepdims=True))
