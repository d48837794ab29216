"""What a data set's axes mean."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import product
from typing import Literal

import numpy as np

from spdcore.data.samples._ambiguity import AmbiguousDataError
from spdcore.data.samples._arrays import Array, Rows, batches, dtype_of, is_ragged
from spdcore.data.samples._dataset import Dataset
from spdcore.data.samples._screen import look_symmetric, value_faults
from spdcore.data.samples._wording import counted, dimensions
from spdcore.errors import DataError
from spdcore.spec import DataSettings, Spec


class SampleLayout(Spec):
    """One sample: `stacks` matrices of `rows`×`rows`, or as many signals of `rows` channels."""

    kind: Literal["matrices", "signals"]
    stacks: int
    rows: int
    is_complex: bool
    time_first: bool = False

    def batches(self, X: Array, rows: Rows) -> Iterator[tuple[Rows, Array]]:
        """Batches of shape (samples, stacks, rows, columns or time)."""
        for part, batch in batches(X, rows):
            batch = batch.mT if self.time_first and batch.ndim > 2 else batch
            yield part, batch.reshape(len(batch), self.stacks, self.rows, batch.shape[-1])

    def describe(self) -> str:
        number = "complex " if self.is_complex else ""
        if self.kind == "matrices":
            noun = counted(self.stacks, f"{number}matrix", f"{number}matrices")
            return f"{noun} of {self.rows}×{self.rows}"
        return f"{counted(self.stacks, f'{number}signal')} of {counted(self.rows, 'channel')}"


def shape_of(X: Array) -> tuple[int | None, ...]:
    """The shape, with None for an axis whose length varies."""
    if not is_ragged(X):
        return X.shape
    axes = zip(*(sample.shape for sample in X), strict=True)
    return len(X), *(lengths[0] if len(set(lengths)) == 1 else None for lengths in axes)


def find_layout(dataset: Dataset, settings: DataSettings) -> SampleLayout:
    X = dataset.X
    kind = "signals" if dataset.origin.signals else settings.kind
    if kind == "auto":
        kind = _guess_kind(X)
    layout = _layout_as(X, kind, _time_is_first(dataset, settings))
    if layout is None:
        raise DataError(_why_not(X, kind, dataset.origin.sources))
    return layout


def _guess_kind(X: Array) -> Literal["matrices", "signals"]:
    if is_ragged(X):
        square = [sample.ndim > 1 and sample.shape[-1] == sample.shape[-2] for sample in X]
        return "matrices" if np.mean(square) > 0.5 else "signals"
    if X.ndim < 3 or X.shape[-1] != X.shape[-2]:
        return "signals"
    if X.shape[-1] > 1 and not look_symmetric(X):
        for rows, batch in batches(X, np.arange(min(len(X), 25))):
            for row, sample, fault in zip(rows, batch, value_faults(batch), strict=True):
                if not fault and not look_symmetric(sample[None]):
                    raise AmbiguousDataError(
                        f"the samples are square, but sample {row} and most others are not "
                        "symmetric: they are faulty matrices, or signals with as many time steps "
                        "as channels",
                        "data.kind",
                        ["signals", "matrices"],
                    )
    return "matrices"


def _time_is_first(dataset: Dataset, settings: DataSettings) -> bool:
    shape = shape_of(dataset.X)
    if dataset.origin.signals or len(shape) < 3:
        return False
    if settings.signal.time_axis != "auto":
        return settings.signal.time_axis == "first"
    if shape[-1] == len(dataset.channel_names) != shape[-2]:
        return True
    return shape[-1] == 1 or (shape[-2] is None and shape[-1] is not None)


def _layout_as(
    X: Array, kind: Literal["matrices", "signals"], time_first: bool
) -> SampleLayout | None:
    sample = shape_of(X)[1:]
    if not 1 <= len(sample) <= 3:
        return None
    time_first = time_first and kind == "signals"
    stacks, rows, columns = (1, 1, *sample)[-3:]
    if time_first and len(sample) > 1:
        rows, columns = columns, rows
    if not stacks or not rows or (kind == "matrices" and not 2 <= rows == columns):
        return None
    is_complex = dtype_of(X).kind == "c"
    return SampleLayout(
        kind=kind, stacks=stacks, rows=rows, is_complex=is_complex, time_first=time_first
    )


def _why_not(X: Array, kind: str, sources: Sequence[str] | None) -> str:
    if not is_ragged(X):
        return f"matrices must be square and at least 2×2, but the shape is {dimensions(X.shape)}"
    keys = [sample.shape if kind == "matrices" else sample.shape[:-1] for sample in X]
    usual = keys.index(Counter(keys).most_common(1)[0][0])
    odd = next((row for row, key in enumerate(keys) if key != keys[usual]), len(X) - 1)
    rule = "matrices must have one size" if kind == "matrices" else "only time may vary in length"
    return (
        f"sample {odd}{f' ({sources[odd]})' if sources else ''} is {dimensions(X[odd].shape)} "
        f"and sample {usual} is "
        f"{dimensions(X[usual].shape)}, but {rule}"
    )


def match_layout(
    dataset: Dataset, wanted: SampleLayout, channels: Sequence[Collection[int]]
) -> tuple[Array, SampleLayout]:
    """New samples, arranged as a model's training data was.

    `channels` are the counts that they may have, in tiers. Within a tier the plainest reading wins,
    so that as many samples as the model has channels are not taken for those channels.
    """
    X = dataset.X
    readings = [X]
    if not is_ragged(X) and dataset.y is dataset.groups is dataset.times is None:
        # With nothing to count the samples by, this may be one sample, or have them last.
        readings += [X[None], np.moveaxis(X, -1, 0)]
    is_signal = dataset.origin.signals or not look_symmetric(X)
    orientations = [False] if dataset.origin.signals else [wanted.time_first, not wanted.time_first]
    if wanted.kind == "matrices" or is_signal:
        for counts, time_first, reading in product(channels, orientations, readings):
            found = _layout_as(reading, wanted.kind, time_first)
            if found and found.stacks == wanted.stacks and found.rows in counts:
                return reading, found
    shape = dimensions("any" if length is None else length for length in shape_of(X))
    raise DataError(
        f"the model takes {wanted.describe()} per sample, but the data "
        f"{'has' if is_signal else 'holds matrices, in'} shape {shape}"
    )
