"""The arrays in a MATLAB file, by name.

Matrices of real numbers are most of a file's bytes, and need no compiled parser, so they are taken here.
Every other variable, and every one that is at all irregular, goes to SciPy in the worker process.
"""

import struct
import zlib
from contextlib import suppress
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from specsort_drivers.formats.binary import require, unpack
from specsort_drivers.formats.limits import MAX_UNPACKED_BYTES, check_limit
from specsort_drivers.formats.worker import unpack_in_worker
from specsort_models.errors import LimitError, ReadError

Arrays = dict[str, NDArray[Any]]

_HEADER_BYTES = 128
_MATRIX, _COMPRESSED = 14, 15
_NUMERIC_CLASSES, _CLASS_AND_COMPLEX = range(6, 16), 0x8FF
_TYPES = {1: "i1", 2: "u1", 3: "<i2", 4: "<u2", 5: "<i4", 6: "<u4", 7: "<f4", 9: "<f8", 12: "<i8", 13: "<u8"}
# Past this many variables, the rest stay under the worker's limits of time and memory.
_MOST_TAKEN = 100


def of_version_4(data: bytes) -> Arrays:
    check_limit(len(data), MAX_UNPACKED_BYTES, "bytes")
    offset = 0
    while offset < len(data):
        kind, rows, columns, is_complex, name = unpack("5I", data, offset)
        size = (8, 4, 4, 2, 2, 1)[min(kind // 10, 5)]
        require(data, offset := offset + 20 + name + rows * columns * size * (1 + is_complex))
    return _in_worker(data)


def of_version_5(data: bytes) -> Arrays:
    bounds, view = _bounds(data), memoryview(data)
    variables = [view[start:stop] for start, stop in pairwise(bounds)]
    taken = [_real_matrix(variable) for variable in variables]
    arrays = dict(filter(None, taken))
    if all(taken) and bounds[-1] == len(data):
        return arrays
    rest = [_empty(own[0]) if own else variable for variable, own in zip(variables, taken, strict=True)]
    return _in_worker(b"".join([view[:_HEADER_BYTES], *rest, view[bounds[-1] :]])) | arrays


def _empty(name: str) -> bytes:
    """A matrix of no values, which keeps a variable's place in the order."""
    letters = name.encode() + bytes(-len(name) % 8)
    heading = struct.pack("<12I", _MATRIX, 48 + len(letters), 6, 8, 6, 0, 5, 8, 0, 0, 1, len(name))
    return heading + letters + struct.pack("<2I", 9, 0)


def _in_worker(data: bytes) -> Arrays:
    return dict(zip(*unpack_in_worker("matlab", data), strict=True))


def _bounds(data: bytes) -> list[int]:
    """Where the first variables start and end, once the sizes of all are found to be in order."""
    require(data, _HEADER_BYTES)
    if data[126:128] != b"IM":
        raise ReadError("It is damaged, or from a big-endian machine; save it again with a current MATLAB.")
    bounds, offset, unpacked = [_HEADER_BYTES], _HEADER_BYTES, 0
    while offset < len(data):
        kind, size = unpack("II", data, offset)
        require(data, end := offset + 8 + size)
        if kind not in (_MATRIX, _COMPRESSED) or not size:
            raise ReadError(f"It is damaged: no variable starts at byte {offset:,}.")
        if kind == _COMPRESSED:
            try:
                unpacked += int.from_bytes(_opening(memoryview(data)[offset:end])[4:8], "little")
            except zlib.error as error:
                raise ReadError("It is damaged: a variable cannot be unpacked.") from error
        if unpacked > MAX_UNPACKED_BYTES:
            raise LimitError(f"It unpacks to more than the limit of {MAX_UNPACKED_BYTES:,} bytes.")
        offset = end
        if len(bounds) <= _MOST_TAKEN:
            bounds.append(end)
    return bounds


def _opening(compressed: memoryview) -> bytes:
    """The variable's type, unpacked size and flags."""
    return zlib.decompressobj().decompress(compressed[8:1032], 20)


def _real_matrix(variable: memoryview) -> tuple[str, NDArray[Any]] | None:
    """Its name and values, as SciPy squeezes them."""
    with suppress(struct.error, zlib.error, ValueError, KeyError):
        is_packed = struct.unpack_from("<I", variable)[0] == _COMPRESSED
        kind, size, _, _, flags = struct.unpack_from("<5I", _opening(variable) if is_packed else variable)
        if kind != _MATRIX or flags & _CLASS_AND_COMPLEX not in _NUMERIC_CLASSES:
            return None
        if is_packed:
            stream = zlib.decompressobj()
            variable = memoryview(stream.decompress(variable[8:], 8 + size + 1))
            if not stream.eof or len(variable) != 8 + size:
                return None
        _, shape, rest = _element(variable[24:])
        _, letters, rest = _element(rest)
        kind, values, _ = _element(rest)
        array = np.frombuffer(values, _TYPES[kind]).reshape(struct.unpack("<2I", shape), order="F")
        if array.size and (name := str(letters[:64], "ascii"))[:1].isalpha() and len(letters) <= 64:
            return name, array.squeeze().copy("C")
    return None


def _element(data: memoryview) -> tuple[int, memoryview, memoryview]:
    """The first element's type and content, and what follows it. Up to four bytes lie within the tag."""
    kind, small, size = struct.unpack_from("<HHI", data)
    if small:
        return kind, data[4:8][:small], data[8:]
    return kind, data[8 : 8 + size], data[8 + size + -size % 8 :]
