"""Samples with their labels, as the user gave them."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self, cast

import numpy as np

from spdcore.data.samples._arrays import Array, is_ragged
from spdcore.data.samples._epochs import signal_channels
from spdcore.data.samples._labels import MISSING, as_names, as_parts
from spdcore.data.samples._limits import Limits
from spdcore.data.samples._screen import look_symmetric
from spdcore.data.samples._windows import Windows
from spdcore.data.samples._wording import dimensions, listing, quoted
from spdcore.errors import DataError
from spdcore.spec import MISSING_SPELLINGS, DataSettings, Packing

COLUMNS = (
    "y",
    "groups",
    "split",
    "sessions",
    "runs",
    "times",
    "recordings",
    "_stretches",
    "_pauses",
)
"""A data set's fields that hold a value for each sample."""


@dataclass(frozen=True)
class Origin:
    """What a reader knows beside the arrays."""

    description: str = "arrays"
    sources: Sequence[str] | None = None
    """Each sample's file or line."""
    notes: tuple[str, ...] = ()
    signals: bool = False
    """The format holds channels by time, whatever the shape suggests."""
    packing: Packing = "auto"
    """How the rows held the matrices, where a single row might not show it."""
    start: float | None = None
    """The time of a sample's first step, in seconds from its marker, where that is known."""
    events: Mapping[str, str] = field(default_factory=dict)
    """The classes of the markers that a file was read with."""
    path: Path | None = None
    unreadable: Mapping[int, str] = field(default_factory=dict)
    """Why a sample's file could not be read, by row. Such a sample is all zero."""
    limits: Limits | None = None
    """None stands for those of the environment."""
    recorded_rate: float | None = None
    """The sampling rate before `data.epochs.resample`."""
    recorded_start: float | None = None
    """The `start` of samples that came cut, before `data.epochs` cropped them."""
    rate_tolerance: float = 0.0
    """The share by which the true rate may differ, where it was found from time stamps."""


@dataclass(frozen=True, eq=False)
class Dataset:
    """Matrices or signals, samples first. Make one with `from_arrays` or `read_dataset`.

    `X` is a vector of arrays where signals differ in length. Sliding windows are copied from their
    signal only as `X` is indexed; `np.asarray(X)` gives them all. `y`, `groups` and `split` hold
    strings, of which the empty one means missing. `channel_names` also name a matrix's rows.
    """

    X: Array
    y: Array | None = None
    groups: Array | None = None
    split: Array | None = None
    sampling_rate: float | None = None
    origin: Origin = field(default_factory=Origin, repr=False)
    """Internal: what its reader knew."""
    channel_names: tuple[str, ...] = ()
    sessions: Array | None = None
    runs: Array | None = None
    times: Array | None = None
    """For samples cut from longer signals: the second of the marker, or of the window's start."""
    recordings: Array | None = None
    """For those, the name of the file, or the number of the longer sample."""
    _stretches: Array | None = field(default=None, repr=False)
    """Windows with the same name here are never parted by a split."""
    columns: Mapping[str, Array] = field(default_factory=dict, repr=False)
    """Whatever else the data says of each sample, such as its person's age: strings, by name."""
    _pauses: Array | None = field(default=None, repr=False)
    """How many pauses of its recording lie before each sample. Its `times` do not show them."""
    by_labels: Callable[[], "Dataset"] | None = field(default=None, init=False, repr=False)
    """Internal: reads a model's recording again, with windows where training would put them. A
    changed copy of the data set does not have it."""

    @classmethod
    def from_arrays(
        cls,
        X: Any,
        y: Any = None,
        *,
        groups: Any = None,
        split: Any = None,
        sampling_rate: float | None = None,
        sessions: Any = None,
        runs: Any = None,
        channel_names: Any = (),
        missing: Collection[str] = MISSING_SPELLINGS,
    ) -> Self:
        """Wrap `X` without copying it: an array, a list of samples, or a single sample.

        Matrices are (samples, n, n) and signals (samples, channels, steps). `y`, `groups`, `split`
        and `sessions` have a value for each sample, and those in `missing` stand for none. MNE's
        Epochs bring their own `sampling_rate` and `channel_names`.
        """
        origin = Origin()
        if is_epochs(X := joined_epochs(X)):
            sampling_rate = sampling_rate or X.info["sfreq"]
            X, channel_names, origin = _from_epochs(X)
        columns = {
            "labels": None if y is None else as_names(y, "labels", missing),
            "groups": None if groups is None else as_names(groups, "groups", missing),
            "split": None if split is None else as_parts(split),
            "sessions": None if sessions is None else as_names(sessions, "sessions", missing),
            "runs": None if runs is None else as_names(runs, "runs", missing),
        }
        lengths = {what: len(column) for what, column in columns.items() if column is not None}
        samples = as_samples(X)
        if _is_one_sample(samples, set(lengths.values())):
            samples = samples[None]
        _check_shape(samples)
        for what, length in lengths.items():
            if length != len(samples):
                raise DataError(
                    f"there are {len(samples)} samples (shape {dimensions(samples.shape)}) "
                    f"but {length} values in the {what}"
                )
        labels, groups, split, sessions, runs = map(_unless_blank, columns.values())
        groups = next((level for level in (groups, sessions, runs) if level is not None), None)
        is_unnamed = isinstance(channel_names, tuple) and not channel_names
        names = () if is_unnamed else tuple(map(str, as_names(channel_names, "channel names")))
        return cls(
            samples, labels, groups, split, as_rate(sampling_rate), origin, names, sessions, runs
        )

    def __len__(self) -> int:
        return len(self.X)

    def as_labelled(self) -> "Dataset":
        """Internal: the samples to adapt a model to, or to explain it on."""
        with suppress(DataError):  # Its file may be gone, or no labelled window fits.
            return self.by_labels() if self.by_labels else self
        return self


def subjects_of(dataset: Dataset) -> Array | None:
    """The groups, unless they only stand in for the sessions or the runs."""
    groups, finer = dataset.groups, (dataset.sessions, dataset.runs)
    stand_in = any(level is not None and np.array_equal(level, groups) for level in finer)  # type: ignore[arg-type]
    return None if stand_in else groups


def levels_of(dataset: Dataset) -> dict[str, Array]:
    """Each sample's group, its session within that, and its run within that, as far as known."""
    levels: dict[str, Array] = {}
    for name, column in (
        ("group", subjects_of(dataset)),
        ("session", dataset.sessions),
        ("run", dataset.runs),
    ):
        if column is not None:
            outer = list(levels.values())
            levels[name] = np.char.add(np.char.add(outer[-1], "/"), column) if outer else column
    return levels


def domains_of(dataset: Dataset, settings: DataSettings) -> Array | None:
    """The names of the samples that are recentred together."""
    return (
        levels_of(dataset).get("session") if settings.recenter_by == "sessions" else dataset.groups
    )


def cut_already(signals: Array, rate: float | None, names: Sequence[str] = ()) -> Dataset:
    """Signals (samples, ..., channels, steps) that `data.epochs` is not to cut again."""
    plain = Dataset.from_arrays(signals, sampling_rate=rate, channel_names=names)
    return replace(plain, times=np.zeros(len(plain)), origin=replace(plain.origin, signals=True))


def noting(dataset: Dataset, *notes: str) -> Dataset:
    origin = dataset.origin
    return replace(dataset, origin=replace(origin, notes=(*origin.notes, *notes)))


def is_epochs(value: object) -> bool:
    """Without importing MNE, which is optional."""
    return all(hasattr(value, name) for name in ("ch_names", "events", "get_data"))


def joined_epochs(X: Any) -> Any:
    """scikit-learn splits MNE's Epochs into a list of them, with one epoch each."""
    if not (isinstance(X, list | tuple) and X and all(map(is_epochs, X))):
        return X
    from mne import concatenate_epochs

    try:
        return concatenate_epochs(list(X), verbose="error")
    except ValueError as error:
        raise DataError(f"the Epochs in the list do not fit together: {error}") from None


def _from_epochs(epochs: Any) -> tuple[Array, list[str], Origin]:
    places = signal_channels(epochs.info.get_channel_types(), epochs.ch_names, epochs.info["bads"])
    names = [epochs.ch_names[place] for place in places]
    others = [quoted(name) for name in epochs.ch_names if name not in names]
    note = f"Left out channels that are bad or hold no data: {listing(others)}."
    origin = Origin("epochs", notes=(note,) if others else (), signals=True, start=epochs.tmin)
    return epochs.get_data(places, verbose="error"), names, origin


def as_samples(X: Any) -> Array:
    """One numeric array, or a vector of them if the samples differ in shape."""
    if isinstance(X, list | tuple) or (isinstance(X, np.ndarray) and is_ragged(X) and X.ndim == 1):
        samples = [_numeric(sample) for sample in X]
        if len({sample.shape for sample in samples}) < 2:
            return np.array(samples)
        return np.fromiter(samples, object, len(samples))
    return cast(Array, X) if isinstance(X, Windows) else _numeric(X)


def _numeric(values: Any) -> Array:
    if hasattr(values, "toarray"):
        raise DataError("the samples are a sparse matrix; make it dense with toarray()")
    try:
        array = np.asarray(values)
        array = array.astype(np.float64) if is_ragged(array) else array
    except (ValueError, TypeError, RuntimeError):
        raise DataError("the samples must be arrays of numbers") from None
    if array.dtype.kind not in "biufc":
        raise DataError(f"the samples must be numbers, not {array.dtype}")
    return array


def _is_one_sample(X: Array, lengths: set[int]) -> bool:
    if is_ragged(X) or X.ndim == 0 or not X.size:
        return False
    if lengths:
        return lengths == {1} and len(X) > 1
    return X.ndim == 1 or (X.ndim == 2 and look_symmetric(X[None]))


def _check_shape(X: Array) -> None:
    if not X.size:
        raise DataError("there are no samples")
    ranks = {sample.ndim for sample in X} if is_ragged(X) else {X.ndim - 1}
    if len(ranks) > 1:
        raise DataError("the samples differ in their number of axes")
    if not 1 <= min(ranks) <= 3:
        raise DataError(
            f"an array of shape ({dimensions(X.shape)}) holds neither matrices "
            "(N×n×n or N×C×n×n) nor signals (N×time or N×channels×time)"
        )


def _unless_blank(column: Array | None) -> Array | None:
    return None if column is None or (column == MISSING).all() else column


def as_rate(value: Any) -> float | None:
    if value is None:
        return None
    try:
        rate = float(np.unique(value).item())
    except (ValueError, TypeError):
        rate = math.nan
    if not 0 < rate < math.inf:
        raise DataError(f"the sampling rate must be one positive number, not {quoted(value)}")
    return rate
