"""Checks the framing of a v5 to v7 .mat file before SciPy parses it.

SciPy trusts the sizes and type codes in a file: it unpacks without bound, and a wrong code ends the
process with a segmentation fault.
"""

import math
import struct
import zlib
from collections.abc import Iterator
from typing import IO

from spdcore.data.reading._files import Reading

_HEADER_BYTES, _TAG_BYTES = 128, 8
_MATRIX, _COMPRESSED = 14, 15
_DATA_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
_CELL, _STRUCT, _OBJECT, _CHAR, _SPARSE, _FUNCTION, _OPAQUE = 1, 2, 3, 4, 5, 16, 17
_COMPLEX_FLAG = 0x800
_DEEPEST = 32
# What an array costs in Python beside its numbers, which for a cell array of scalars is all.
_ARRAY_OVERHEAD = 128


def checked_variables(stream: IO[bytes], reading: Reading) -> Iterator[bytes]:
    """Each variable as an uncompressed .mat file of its own."""
    header = stream.read(_HEADER_BYTES)
    order = "<" if header[-2:] == b"IM" else ">"
    while tag := stream.read(_TAG_BYTES):
        kind, size = struct.unpack(f"{order}II", tag)
        if kind == _COMPRESSED:
            inflater = zlib.decompressobj()
            tag = inflater.decompress(_read(stream, size), _TAG_BYTES)
            kind, size = struct.unpack(f"{order}II", tag)
            reading.reserve(size)
            content = header + tag + inflater.decompress(inflater.unconsumed_tail, size + 1)
            _require(inflater.eof)
        else:
            reading.reserve(size)
            content = header + tag + _read(stream, size)
        body = memoryview(content)[_HEADER_BYTES + _TAG_BYTES :]
        _require(kind == _MATRIX and len(body) == size)
        _check_array(body, order, reading, depth=0)
        yield content


def _read(stream: IO[bytes], size: int) -> bytes:
    data = stream.read(size)
    _require(len(data) == size)
    return data


def _require(condition: object) -> None:
    if not condition:
        raise ValueError("the elements of the .mat file do not fit together")


def _elements(body: memoryview, order: str) -> Iterator[tuple[int, memoryview]]:
    position = 0
    while position < len(body):
        kind, size = struct.unpack_from(f"{order}II", body, position)
        start, step = position + _TAG_BYTES, _TAG_BYTES + size + -size % 8
        if kind >> 16:  # up to four bytes share the tag's eight
            kind, size, start, step = kind & 0xFFFF, kind >> 16, position + 4, _TAG_BYTES
            _require(size <= 4 and kind != _MATRIX)
        _require(start + size <= len(body) and (kind == _MATRIX or kind in _DATA_TYPES))
        yield kind, body[start : start + size]
        position += step


def _check_array(body: memoryview, order: str, reading: Reading, depth: int) -> None:
    """An array is some data elements (flags, shape, name, numbers), then the arrays within it."""
    _require(depth < _DEEPEST)
    reading.reserve(_ARRAY_OVERHEAD)
    if not body:
        return
    data: list[memoryview] = []
    children = 0
    for kind, content in _elements(body, order):
        if kind == _MATRIX:
            children += 1
            _check_array(content, order, reading, depth + 1)
        else:
            data.append(content)
            _require(not children and len(data) <= 7)
    flags, _ = struct.unpack(f"{order}II", data[0])
    _require((len(data), children) == _expected(flags, data, len(body), order))


def _expected(flags: int, data: list[memoryview], size: int, order: str) -> tuple[int, int]:
    """The numbers of data elements and of inner arrays that an array of this class must have."""
    kind, imaginary = flags & 0xFF, bool(flags & _COMPLEX_FLAG)
    if kind == _OPAQUE:
        return 4, 1
    if kind == _SPARSE:
        return 6 + imaginary, 0
    shape = struct.unpack(f"{order}{len(data[1]) // 4}I", data[1])
    count = math.prod(shape)
    _require(len(shape) >= 2 and count <= size and max(shape) < 2**31)
    if kind == _CHAR:
        _require(math.prod(shape[:-1]) <= size)
        return 4, 0
    if kind in (_STRUCT, _OBJECT):
        (name_length,) = struct.unpack(f"{order}I", data[-2])
        return 5 + (kind == _OBJECT), count * (len(data[-1]) // name_length)
    return {_CELL: (3, count), _FUNCTION: (3, 1)}.get(kind, (4 + imaginary, 0))
