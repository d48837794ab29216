"""Named arrays, as .npz, .mat and HDF5 files hold them, and which of them plays which role."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from spdcore.data.reading._names import KNOWN_NAMES, NameRole, key_of
from spdcore.data.samples import (
    PART_NAMES,
    AmbiguousDataError,
    Array,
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
        if (wanted := getattr(read, role)) is None:
            return None
        wanted = wanted.strip("/").replace("/", ".")
        names = [*self.arrays, *self.unreadable]
        found = [name for name in names if name == wanted]
        found = found or [
            name for name in names if f".{name}".lower().endswith(f".{wanted}".lower())
        ]
        self.refuse_unreadable(found)
        if not found and read.strict:
            raise DataError(
                f"data.read.{role} names {quoted(wanted)}, but the file holds {self.describe()}"
            )
        return only(found, role, f"several variables are called {quoted(wanted)}")

    def known(self, kind: str) -> list[str]:
        """The variables with one of the usual names, the most usual first."""
        usual = KNOWN_NAMES[kind]
        found = [name for name in self.arrays if key_of(name) in usual]
        if not found:
            self.refuse_unreadable(name for name in self.unreadable if key_of(name) in usual)
        return sorted(found, key=lambda name: usual.index(key_of(name)))

    def sample_candidates(self) -> list[str]:
        """The variables that could be the samples: those with the most axes, up to three."""
        taken = {name for names in KNOWN_NAMES.values() for name in names}
        axes = {
            name: min(3, _sample_axes(array))
            for name, array in self.arrays.items()
            if key_of(name) not in taken or _sample_axes(array) > 2 or len(self.arrays) == 1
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


def only(names: list[str], role: NameRole, cause: str) -> str | None:
    if len(names) > 1:
        raise AmbiguousDataError(cause, f"data.read.{role}", names)
    return names[0] if names else None


def length_of(column: Array) -> int:
    """Values in a row or column vector, or rows of a one-hot matrix."""
    return len(np.atleast_1d(np.squeeze(column)))


def names_parts(column: Array) -> bool:
    """Whether every value is train, val, test or the like."""
    if column.dtype.kind not in "USO" or not column.size:
        return False
    values = (value.decode() if isinstance(value, bytes) else value for value in column.flat)
    return all(isinstance(value, str) and value.strip().lower() in PART_NAMES for value in values)


def _sample_axes(array: Array) -> int:
    """Axes longer than one, or 0 for what is not numbers."""
    if is_ragged(array):
        holds_arrays = array.ndim == 1 and array.size and isinstance(array[0], np.ndarray)
        return 1 + max(map(_sample_axes, array[:10])) if holds_arrays else 0
    if array.dtype.kind not in "iufc" or not array.size:
        return 0
    return sum(length > 1 for length in array.shape)
