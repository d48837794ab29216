"""HDF5 files, and MATLAB's v7.3 files, which are HDF5 with the axes reversed."""

import io
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO, Any

import numpy as np

from spdcore.data.reading._files import File, Reading
from spdcore.data.reading._hdf5_heaps import check_heaps, stated_length
from spdcore.data.reading._names import SUBJECT, key_of, usual
from spdcore.data.reading._variables import Unreadable, Variables
from spdcore.data.samples import Array, enforce
from spdcore.errors import DataError

MATLAB_OBJECT = Unreadable(
    "is a MATLAB object, such as a string, categorical, table or sparse array; save it as "
    "cellstr(...), double(...) or full(...)"
)
CELL_TABLE = Unreadable("is a cell array with rows and columns; save one cell for each sample")
_OUTSIDE = Unreadable("refers to another file; copy its data into this one")
_MATLAB_CLASSES = {"", "cell", "struct", "char", "logical", "single", "double", "canonical empty"}
_MATLAB_CLASSES |= {f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)}
_DEEPEST = 32
# A sample that is a struct takes one object for each field.
_OBJECTS_PER_FILE = 10
_OBJECT_BYTES = 64


def read_hdf5(file: File, reading: Reading, from_matlab: bool = False) -> Variables:
    import h5py

    variables = Variables(from_matlab=from_matlab)
    with file.open() as stream:
        # Seeking backwards in an archive's member unpacks it anew from its start.
        seekable = stream if isinstance(stream, io.BufferedReader) else io.BytesIO(stream.read())
        check_heaps(seekable)
        with h5py.File(seekable, "r") as root:
            variables.add("", _Walk(root, seekable, reading, from_matlab).value(root, depth=0))
    return variables


@dataclass
class _Walk:
    """Turns groups into dicts and arrays of references into lists."""

    root: Any
    stream: IO[bytes]
    reading: Reading
    from_matlab: bool
    visits: int = 0
    outer: list[Any] = field(default_factory=list)

    def value(self, node: Any, depth: int) -> object:
        import h5py

        self.visits += 1
        objects = self.visits // _OBJECTS_PER_FILE
        enforce(self.reading.limits, "max_files", objects, "it holds as many arrays as {} files")
        if depth > _DEEPEST:
            raise DataError("its groups or cells contain themselves, or are nested too deeply")
        matlab_class = _text(node.attrs.get("MATLAB_class", "")) if self.from_matlab else ""
        if matlab_class not in _MATLAB_CLASSES or "MATLAB_sparse" in node.attrs:
            return MATLAB_OBJECT
        if isinstance(node, h5py.Group):
            return self._group(node, depth)
        if not isinstance(node, h5py.Dataset) or node.shape is None:
            return np.empty(0)
        if obstacle := _obstacle(node):
            return obstacle
        array = self._array(node)
        if h5py.check_ref_dtype(node.dtype):
            if not all(array.flat) or (array.size == 1 and not self.from_matlab):
                return np.empty(0)  # It points at nothing, or at what has a name of its own.
            if np.squeeze(array).ndim > 1:
                return CELL_TABLE
            items = [self.value(self.root[reference], depth + 1) for reference in array.flat]
            return items[0] if len(items) == 1 else items
        if self.from_matlab:
            return np.empty(0) if "MATLAB_empty" in node.attrs else _matlab(array, matlab_class)
        return list(array) if array.dtype == object and array.ndim == 1 else array

    def _group(self, group: Any, depth: int) -> dict[str, object]:
        import h5py

        members: dict[str, object] = {}
        self.outer.append(group)
        for name in group:
            link = group.get(name, getlink=True)
            if isinstance(link, h5py.ExternalLink):
                members[name] = _OUTSIDE
            # A soft link, or one back to an outer group, repeats what has a name of its own.
            elif (
                isinstance(link, h5py.HardLink) and name[0] != "#" and group[name] not in self.outer
            ):
                members[name] = self.value(group[name], depth + 1)
                if isinstance(group[name], h5py.Dataset) and not self.from_matlab:
                    members |= {f"{name}.{key}": own for key, own in _attributes(group[name])}
        self.outer.pop()
        return members if self.from_matlab else dict(_attributes(group)) | members

    def _array(self, dataset: Any) -> Array:
        import h5py

        each = _OBJECT_BYTES if dataset.dtype.hasobject else dataset.dtype.itemsize
        values = math.prod(max(1, length) for length in dataset.shape)
        self.reading.reserve(max(values, math.prod(dataset.chunks or ())) * each)
        if (items := h5py.check_vlen_dtype(dataset.dtype)) is not None:
            length = stated_length(dataset, self.stream)
            if length > self.stream.seek(0, io.SEEK_END):
                raise ValueError("the items of a dataset are longer than the file")
            self.reading.reserve(length * max(1, np.dtype(items).itemsize))
        array = np.asarray(dataset[()])
        if array.dtype.names == ("real", "imag"):
            return np.asarray(array["real"] + 1j * array["imag"])
        return array


def _obstacle(dataset: Any) -> Unreadable | None:
    import h5py

    if dataset.is_virtual or dataset.external:
        return _OUTSIDE
    pipeline = dataset.id.get_create_plist()
    for code, _, _, name in map(pipeline.get_filter, range(pipeline.get_nfilters())):
        if not h5py.h5z.filter_avail(code):
            return Unreadable(
                f"is compressed with the HDF5 filter {code} ({name.decode(errors='replace')!r})"
                ", which is not built in; save it with gzip or without compression"
            )
    return None


def _attributes(node: Any) -> Iterator[tuple[str, object]]:
    """Vectors, a rate and a subject. Other single values are the notes of whatever wrote it."""
    import h5py

    for key in node.attrs:
        stored = node.attrs.get_id(key)
        is_plain = stored.dtype.kind in "biuf" or h5py.check_string_dtype(stored.dtype)
        is_vector = len(stored.shape or ()) == 1 and stored.shape[0] > 1
        if is_plain and (is_vector or usual("rate", [key]) or SUBJECT.fullmatch(key_of(key))):
            yield key, node.attrs[key]


def _text(value: object) -> str:
    return value.decode() if isinstance(value, bytes) else str(value)


def _matlab(array: Array, matlab_class: str) -> Array:
    if matlab_class == "char":
        rows = np.atleast_2d(array.T).astype("<u2")
        return np.squeeze(np.array([row.tobytes().decode("utf-16-le") for row in rows]))
    return np.squeeze(array.T)
