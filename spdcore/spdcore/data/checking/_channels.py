"""Channels that are no measurements, and channels that have failed since training."""

from collections.abc import Sequence

import numpy as np

from spdcore.data.samples import (
    Array,
    Dataset,
    Floats,
    Rows,
    SampleLayout,
    channel_title,
    chunks,
    counted,
    describes_samples,
    divided,
    listing,
    some_of,
)

_PROBED, _FEWEST_STEPS, _MOST_RANGED = 25, 12, 2000
# In variance, so five times the amplitude. Bad contact and railing lie far beyond.
_FAR_OFF = 25.0
_TAIL = 0.005
_FINDINGS = ("is flat", "is nearly flat", "is far noisier than in training")


def describing_channels(dataset: Dataset, layout: SampleLayout) -> list[int]:
    """The rows of a signal that hold time stamps, counters or markers."""
    if layout.kind != "signals" or layout.rows < 2:
        return []
    names = dataset.channel_names
    found = {place for place, name in enumerate(names) if describes_samples(name)}
    slopes = []
    for _, batch in layout.batches(dataset.X, some_of(np.arange(len(dataset)), _PROBED)):
        if batch.shape[-1] >= _FEWEST_STEPS and not layout.is_complex:
            slopes.append(_clock_slopes(batch[np.isfinite(batch).all(axis=(1, 2, 3)), 0]))
    if slopes and len(own := np.concatenate(slopes)):
        # A quantity that rises in every sample does not do so at one pace.
        found |= set(np.flatnonzero(own.min(axis=0) > 0.95 * own.max(axis=0)).tolist())
    return sorted(found) if len(found) < layout.rows else []


def _clock_slopes(signals: Array) -> Floats:
    """The rise in a step, for the channels that rise along a straight line, and 0 for the rest."""
    rise, steps = signals[..., -1] - signals[..., 0], signals.shape[-1]
    line = signals[..., :1] + rise[..., None] * np.linspace(0, 1, steps)
    is_straight = np.abs(signals - line).max(axis=-1) < rise * max(0.02, 1 / steps)
    return np.where(is_straight & (np.diff(signals) >= 0).all(axis=-1), rise / (steps - 1), 0)


def _variances(X: Array, layout: SampleLayout, rows: Rows) -> Floats:
    """(len(X), stacks, channels), with zeros for the samples that are not in `rows`."""
    variances = np.zeros((len(X), layout.stacks, layout.rows))
    for part, batch in layout.batches(X, rows):
        is_signal = layout.kind == "signals"
        # Less the first value, so that a constant gives exactly 0.
        own = (batch - batch[..., :1]).var(-1) if is_signal else batch.diagonal(0, -2, -1).real
        variances[part] = own
    return variances


def channel_ranges(X: Array, layout: SampleLayout, rows: Rows) -> Floats:
    """(3, stacks, channels): a low, the median and a high variance of each channel."""
    rows = some_of(rows, _MOST_RANGED)
    variances = _variances(X, layout, rows)[rows]
    ranges: Floats = np.quantile(variances, [_TAIL, 0.5, 1 - _TAIL], axis=0, method="nearest")
    return ranges


def _findings(variances: Floats, ranges: Floats) -> Array:
    """For each of `_FINDINGS`, the samples and channels of which it is true."""
    low, usual, high = ranges
    ratios = divided(variances, usual).reshape(len(variances), -1)
    by_gain = divided(variances, np.median(ratios, axis=1)[:, None, None])
    others = variances if ratios.shape[1] == 2 else by_gain
    flat = (variances == 0) & (low > 0)
    faint = (np.maximum(variances, others) < low / _FAR_OFF) & ~flat
    return np.array([flat, faint, np.minimum(variances, others) > high * _FAR_OFF])


def failed_channels(
    X: Array, layout: SampleLayout, rows: Rows, ranges: Floats, names: Sequence[str]
) -> tuple[dict[int, str], list[str]]:
    """A warning for each sample with a channel far from its `ranges`, by row, and notices.

    A change that all channels share is one of units or gain, and is not theirs.
    """
    variances, parts = _variances(X, layout, rows), chunks(len(rows), ranges[0].size)
    if (
        (ranges[0] / _FAR_OFF <= variances[rows]) & (variances[rows] <= ranges[2] * _FAR_OFF)
    ).all():
        return {}, []
    findings = np.concatenate([_findings(variances[rows[part]], ranges) for part in parts], axis=1)
    marks: dict[int, list[str]] = {}
    notices = []
    for finding, found in zip(_FINDINGS, findings, strict=True):
        if not (places := np.flatnonzero(found.any(axis=(0, 1))).tolist()):
            continue
        for place in places:
            for row in rows[found[..., place].any(axis=1)].tolist():
                marks.setdefault(row, []).append(f"{channel_title(names, place)} {finding}")
        marked = rows[found.any(axis=(1, 2))]
        notices.append(
            f"In {counted(len(marked), 'sample')} ({listing(marked)}), "
            f"{listing((channel_title(names, place) for place in places), 'or')} {finding}. "
            "The answers for them are not to be trusted, however confident."
        )
    return {row: listing(texts) for row, texts in marks.items()}, notices
