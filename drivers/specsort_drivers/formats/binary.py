"""Bounds-checked access to little-endian files."""

import struct
from typing import Any

import numpy as np

from specsort_models.errors import IncompleteFileError
from specsort_models.units import Floats


def require(data: bytes, size: int) -> None:
    if size > len(data):
        raise IncompleteFileError(f"It is cut off: it has {len(data):,} bytes and needs at least {size:,}.")


def unpack(layout: str, data: bytes, offset: int) -> tuple[Any, ...]:
    require(data, offset + struct.calcsize(f"<{layout}"))
    return struct.unpack_from(f"<{layout}", data, offset)


def floats(dtype: str, count: int, data: bytes, offset: int) -> Floats:
    require(data, offset + count * np.dtype(dtype).itemsize)
    return np.frombuffer(data, f"<{dtype}", count, offset).astype(np.float64)
