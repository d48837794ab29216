"""Named arrays, as .npz, .mat and HDF5 files hold them, and which of them plays which role."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from spdcore.data.reading._names import Kind, NameRole, is_usual, key_of, usual
from spdcore.data.reading._roles import named, only
from spdcore.data.samples import (
    Array,
    as_rate,
    dimensions,
    is_ragged,
    listing,
    printable,
    quoted,
)
from spdcore.errors import DataError
from spdcore.spec import ReadSettings


@dataclass
class Variables:
    """Fields of structs and members of HDF5 groups have dotted names."""

    arrays: dict[str, Array] = field(default_factory=dict)
    unreadable: dict[str, str] = field(default_factory=dict)
    """Why a variable was skipped. That is an error only if the variable is needed."""
    from_matlab: bool = False
    cells: set[str] = field(default_factory=set)
    """The variables that were lists, whose first axis therefore counts the items."""

    def add(self, name: str, value: object) -> None:
        """Add an array, or the arrays within nested dicts and lists."""
        if isinstance(value, dict):
            for key, member in value.items():
                self.add(f"{name}.{key}" if name else str(key), member)
        elif isinstance(value, list):
            self._add_list(name, value)
        elif isinstance(value, Unreadable):
            self.unreadable[name] = value.reason
        elif isinstance(value, np.ndarray) and value.dtype.names:
            self.add(name, {key: value[key] for key in value.dtype.names})
        else:
            self.arrays[name] = np.asarray(value)

    def _add_list(self, name: str, items: list[object]) -> None:
        if items and all(isinstance(item, dict) for item in items):
            records = [item for item in items if isinstance(item, dict)]
            self.add(name, {key: [record.get(key) for record in records] for key in records[0]})
        elif any(isinstance(item, dict | list | Unreadable | None) for item in items):
            self.unreadable[name] = "is a nested cell array; save one cell for each sample"
        else:
            arrays = [np.asarray(item) for item in items]
            self.cells.add(name)
            if all(array.size <= 1 for array in arrays):
                scalars = [array.item() if array.size else None for array in arrays]
                self.arrays[name] = np.array(scalars, object)
            elif len({array.shape for array in arrays}) == 1:
                self.arrays[name] = np.array(arrays)
            else:
                self.arrays[name] = np.fromiter(arrays, object, len(arrays))

    def describe(self) -> str:
        shapes = [
            f"{printable(name)} ({dimensions(array.shape) or 'one value'})"
            for name, array in self.arrays.items()
        ]
        return listing(shapes)

    def refuse_unreadable(self, names: Iterable[str]) -> None:
        for name in names:
            if name in self.unreadable:
                raise DataError(f"{quoted(name)} {self.unreadable[name]}")

    def named(self, role: NameRole, read: ReadSettings) -> str | None:
        """The variable that the settings give this role to."""
        name = named(role, [*self.arrays, *self.unreadable], read)
        self.refuse_unreadable([name] if name else [])
        return name

    def known(self, kind: Kind) -> list[str]:
        """The variables with one of the usual names, the most usual first."""
        if not (found := usual(kind, self.arrays)):
            self.refuse_unreadable(usual(kind, self.unreadable))
        return found

    def rate(self) -> float | None:
        return next((as_rate(self.arrays[name]) for name in self.known("rate")), None)

    def lists_of_names(self) -> dict[str, Array]:
        """Those that may name the channels. FieldTrip and EEGLAB call them labels."""
        found = usual("channels", self.arrays) + usual("labels", self.arrays)
        vectors = {name: np.atleast_1d(np.squeeze(self.arrays[name])) for name in found}
        return {
            name: own
            for name, own in vectors.items()
            if own.ndim == 1 and not key_of(name).startswith(("class", "target", "y"))
            if all(isinstance(value, str | bytes) for value in own) and len(set(own)) == len(own)
        }

    def channel_list(self, sample: Array) -> str | None:
        """The variable that names this sample's channels."""
        lists = self.lists_of_names().items()
        return next((name for name, own in lists if 1 < len(own) in sample.shape[-2:]), None)

    def sample_candidates(self) -> list[str]:
        """The variables that could be the samples: those with the most axes, up to three."""
        axes = {
            name: min(3, _sample_axes(array))
            for name, array in self.arrays.items()
            if not is_usual(name) or _sample_axes(array) > 2 or len(self.arrays) == 1
        }
        most = max([1, *axes.values()])
        return [name for name, count in axes.items() if count == most]

    def samples(self, read: ReadSettings) -> str:
        if name := self.named("samples", read):
            return name
        self.refuse_unreadable(name for name in self.unreadable if key_of(name) == "x")
        found = self.sample_candidates()
        plain = [name for name in ("X", "x") if name in self.arrays]
        if plain and (plain[0] in found or _sample_axes(self.arrays[plain[0]]) > 1 or not found):
            return plain[0]
        if not found or _sample_axes(self.arrays[found[0]]) < 2:
            self.refuse_unreadable(self.unreadable)
        counts = {length_of(self.arrays[name]) for name in self.known("labels")}
        found = [name for name in found if counts & set(self.arrays[name].shape)] or found
        if name := only(found, "samples", "several variables could be the samples"):
            return name
        raise DataError(f"it holds no array of matrices or signals, but {self.describe()}")


@dataclass(frozen=True)
class Unreadable:
    reason: str


def length_of(column: Array) -> int:
    """Values in a row or column vector, or rows of a one-hot matrix."""
    return len(np.atleast_1d(np.squeeze(column)))


def _sample_axes(array: Array) -> int:
    """Axes longer than one, or 0 for what is not numbers."""
    if is_ragged(array):
        holds_arrays = array.ndim == 1 and array.size and isinstance(array[0], np.ndarray)
        return 1 + max(map(_sample_axes, array[:10])) if holds_arrays else 0
    if array.dtype.kind not in "iufc" or not array.size:
        return 0
    return sum(length > 1 for length in array.shape)
