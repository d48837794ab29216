"""Checks the parts of an HDF5 file that hold text of variable length.

The HDF5 library loops for ever on a heap whose sizes are wrong, and takes as much memory as a
damaged length asks for.
"""

import re
import struct
from collections.abc import Iterator
from typing import IO, Any

import numpy as np

_SIGNATURE = b"GCOL\x01\x00\x00\x00"
_HEADER_BYTES = 16
_BLOCK_BYTES = 2**18


def check_heaps(stream: IO[bytes]) -> None:
    """A global heap is a header and a row of objects, which must fill it exactly."""
    for start in _signatures(stream):
        stream.seek(start + len(_SIGNATURE))
        (size,) = struct.unpack("<Q", stream.read(8))
        position = _HEADER_BYTES
        while position + _HEADER_BYTES <= size:
            stream.seek(start + position)
            index, length = struct.unpack("<H6xQ", stream.read(_HEADER_BYTES))
            # Object 0 is the free space, and its length includes its header.
            step = _HEADER_BYTES + length + -length % 8 if index else length
            if not _HEADER_BYTES <= step <= size - position:
                raise ValueError("the objects of an HDF5 heap do not fit together")
            position += step


def _signatures(stream: IO[bytes]) -> Iterator[int]:
    for offset in range(0, stream.seek(0, 2), _BLOCK_BYTES):
        stream.seek(offset)
        block = stream.read(_BLOCK_BYTES + len(_SIGNATURE) - 1)
        yield from (offset + match.start() for match in re.finditer(_SIGNATURE, block))


def stated_length(dataset: Any, stream: IO[bytes]) -> int:
    """The lengths that a dataset's items claim, summed. 0 where it is not stored in one piece."""
    if (offset := dataset.id.get_offset()) is None or not dataset.size:
        return 0
    stream.seek(offset)
    items = np.frombuffer(stream.read(dataset.id.get_storage_size()), "<u4")
    return int(items.reshape(dataset.size, -1)[:, 0].sum(dtype=np.uint64))
