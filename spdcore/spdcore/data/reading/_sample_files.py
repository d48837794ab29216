"""Collections with one file for each sample."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from spdcore.data.reading._files import File, Reading, blamed_on
from spdcore.data.reading._formats import TABLES, VARIABLE_READERS
from spdcore.data.reading._names import NameRole
from spdcore.data.reading._paths import find_places, labels_in_names
from spdcore.data.reading._table import read_grid
from spdcore.data.reading._variables import Variables
from spdcore.data.samples import (
    MISSING,
    AmbiguousDataError,
    Array,
    Dataset,
    Origin,
    as_names,
    as_rate,
    as_samples,
    counted,
    is_ragged,
    listing,
    look_symmetric,
    printable,
)
from spdcore.errors import DataError, LimitError


@dataclass
class _Stack:
    """Gathers samples into one array as they come, so that they are not held twice."""

    count: int
    most_bytes: int
    alike: Array | None = None
    odd: dict[int, Array] = field(default_factory=dict)

    def put(self, row: int, sample: Array) -> None:
        if self.alike is None:
            fits = self.count * sample.nbytes <= self.most_bytes
            self.alike = np.zeros((self.count if fits else row + 1, *sample.shape), sample.dtype)
        alike = self.alike
        if (sample.shape, sample.dtype) == (alike.shape[1:], alike.dtype) and row < len(alike):
            alike[row] = sample
        else:
            self.odd[row] = sample

    def samples(self) -> Array | None:
        """A row that was never put is zero."""
        if self.alike is None or (not self.odd and len(self.alike) == self.count):
            return self.alike
        alike, blank = self.alike, np.zeros_like(self.alike[0])
        rows = range(self.count)
        return as_samples([self.odd.get(r, alike[r] if r < len(alike) else blank) for r in rows])


def read_sample_files(files: Sequence[File], reading: Reading) -> Dataset:
    stack = _Stack(len(files), reading.limits.max_unpacked_bytes)
    inner: dict[NameRole, list[str]] = {"labels": [], "groups": []}
    faults, rates = {}, set()
    for row, file in enumerate(files):
        variables = Variables()
        try:
            with blamed_on(file.name):
                sample, variables = _read_sample(file, reading)
                rates |= {as_rate(variables.arrays[name]) for name in variables.known("rate")}
                stack.put(row, sample)
        except (LimitError, AmbiguousDataError):
            raise
        except DataError as error:
            faults[row] = f"cannot be read ({str(error).removeprefix(f'{printable(file.name)}: ')})"
        for role, values in inner.items():
            values.append(_scalar(variables, role, reading))
    if (X := stack.samples()) is None:
        raise DataError(f"no file is usable: {printable(files[0].name)} {faults[0]}")
    if len(rates) > 1:
        raise DataError(f"the files' sampling rates differ: {listing(rates)} Hz; resample to one")
    columns, description = _columns(files, inner, reading)
    X, owners = _unstacked(X, reading)
    y, groups, split = (np.array(column)[owners] if column else None for column in columns)
    dataset = Dataset.from_arrays(
        X, y, groups=groups, split=split, sampling_rate=next(iter(rates), None)
    )
    origin = Origin(
        description,
        sources=[printable(files[owner].name) for owner in owners],
        unreadable={row: faults[owner] for row, owner in enumerate(owners) if owner in faults},
    )
    return replace(dataset, _origin=origin)


def _read_sample(file: File, reading: Reading) -> tuple[Array, Variables]:
    if file.suffix in TABLES:
        return np.squeeze(read_grid(file, reading)), Variables()
    if file.suffix not in VARIABLE_READERS:
        raise DataError("it holds a data set, where the other files hold one sample each")
    variables = VARIABLE_READERS[file.suffix](file, reading)
    sample = np.squeeze(variables.arrays[variables.samples(reading.settings.read)])
    if sample.dtype.kind not in "iufc" or not sample.size or not 1 <= sample.ndim <= 3:
        raise DataError(f"it holds no matrix or signal, but {variables.describe()}")
    if sample.ndim == 3 and not look_symmetric(sample):
        rolled = np.moveaxis(sample, -1, 0)
        sample = rolled if variables.from_matlab or look_symmetric(rolled) else sample
    return sample, variables


def _scalar(variables: Variables, role: NameRole, reading: Reading) -> str:
    """The label or group that a file states for its sample."""
    read = reading.settings.read
    names = [name for name in (getattr(read, role),) if name in variables.arrays]
    arrays = [variables.arrays[name] for name in names or variables.known(role)]
    return next((str(as_names(array, role)[0]) for array in arrays if array.size == 1), MISSING)


def _columns(
    files: Sequence[File], inner: dict[NameRole, list[str]], reading: Reading
) -> tuple[list[list[str]], str]:
    """The labels, groups and parts of the files, and how they were found."""
    stated = inner["labels"] if any(inner["labels"]) else []
    named = labels_in_names(files)
    places = find_places(files, bool(stated or named), reading)
    options = {"folder": places.classes, "content": stated, "name": named}
    how, labels = next(((how, labels) for how, labels in options.items() if labels), ("", []))
    groups = inner["groups"] if any(inner["groups"]) else places.groups
    description = counted(len(files), "file") + (f", labelled by {how}" if how else "")
    return [labels, groups, places.parts], description


def _unstacked(X: Array, reading: Reading) -> tuple[Array, Array]:
    """The samples and the file of each, where a file may be a stack of samples."""
    files, choice = np.arange(len(X)), reading.settings.read.stacks
    if choice == "channels" or all(sample.ndim != 3 for sample in X):
        return X, files
    if choice == "auto" and len({(sample.ndim, len(sample)) for sample in X}) == 1:
        reading.notes.append(
            f"Each file was taken as one sample of {len(X[0])} matrices or signals. If those are "
            "separate samples, set data.read.stacks=samples."
        )
        return X, files
    stacks = [sample if sample.ndim == 3 else sample[None] for sample in X]
    owners = np.repeat(files, [len(stack) for stack in stacks])
    if is_ragged(X):
        return as_samples([sample for stack in stacks for sample in stack]), owners
    return X.reshape(-1, *X.shape[2:]), owners
