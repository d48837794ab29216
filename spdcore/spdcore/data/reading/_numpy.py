"""NumPy's .npy and .npz files, without pickles."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy

from spdcore.data.reading._files import File, Reading, zip_files
from spdcore.data.reading._variables import Unreadable, Variables
from spdcore.data.samples import Array, Dataset, dtype_of, is_ragged
from spdcore.errors import DataError

_PICKLED = Unreadable(
    "is an array of Python objects, which is a pickle and is never opened. Save text with "
    "numpy.asarray(y, dtype=str). Save signals of unequal length as one .npy file each, in a "
    "folder for each class, or fill them up with NaN at the end"
)


def read_npy(file: File, reading: Reading) -> Variables:
    variables = Variables()
    variables.add("X", read_array(file, reading))
    return variables


def read_npz(file: File, reading: Reading) -> Variables:
    variables = Variables()
    with file.open() as stream:
        for member in zip_files(stream, reading.limits):
            if member.suffix == ".npy":
                name = member.name[: -len(member.suffix)].replace("/", ".")
                variables.add(name, read_array(member, reading))
    return variables


def read_array(file: File, reading: Reading) -> Array | Unreadable:
    with file.open() as stream:
        major, _ = npy.read_magic(stream)
        read_header = npy.read_array_header_1_0 if major == 1 else npy.read_array_header_2_0
        shape, _, dtype = read_header(stream)
        if dtype.hasobject:
            return _PICKLED
        size = math.prod(max(1, length) for length in shape) * max(1, dtype.itemsize)
        reading.reserve(size)
        if size > file.size and all(shape):
            raise DataError("it is cut short: an array has fewer bytes than its header says")
        stream.seek(0)
        array: Array = npy.read_array(stream, allow_pickle=False)
        stream.read(1)  # an archive checks a member's checksum at its end
        return array


def write_npz(dataset: Dataset, path: str | Path) -> None:
    """Save `dataset` at `path`, for `read_dataset`. Shorter signals are filled up with NaN."""
    names = ("y", "groups", "split", "sessions", "runs", "sampling_rate")
    arrays: dict[str, Any] = {name: getattr(dataset, name) for name in names}
    arrays["channel_names"] = dataset.channel_names or None
    arrays["X"] = _padded(dataset.X) if is_ragged(dataset.X) else dataset.X
    with Path(path).open("wb") as file:
        np.savez(file, **{name: value for name, value in arrays.items() if value is not None})


def _padded(signals: Array) -> Array:
    if len({signal.shape[:-1] for signal in signals}) > 1:
        raise DataError("only samples that differ in their last axis alone fit into one array")
    shape = (len(signals), *signals[0].shape[:-1], max(signal.shape[-1] for signal in signals))
    padded = np.full(shape, np.nan, np.result_type(dtype_of(signals), np.float32))
    for row, signal in zip(padded, signals, strict=True):
        row[..., : signal.shape[-1]] = signal
    return padded
