"""The header of a `.npy` array.

NumPy reads it with Python's own parser, which before 3.11.8 fails at random while another thread parses.
"""

import re
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.lib.format import MAGIC_PREFIX

_MAX_BYTES = 10_000  # as in NumPy
_TYPE = re.compile(rb"""descr['"]\s*:\s*(?:['"]([<>|=]?[A-Za-z]\w*(?:\[\w+\])?)['"]|\[)""")
_FORTRAN = re.compile(rb"""fortran_order['"]\s*:\s*(True|False)""")
_SHAPE = re.compile(rb"""shape['"]\s*:\s*\(([-\dL,\s]*)\)""")


class Header(NamedTuple):
    shape: tuple[int, ...]
    order: Literal["C", "F"]
    dtype: np.dtype[Any]
    start: int  # where the values begin


def read_header(data: bytes) -> Header:
    """Raises ValueError. An array of records is given the type `void`."""
    first = 10 if data[6:7] == b"\1" else 12
    start = first + int.from_bytes(data[8:first], "little")
    if not data.startswith(MAGIC_PREFIX) or start > min(len(data), _MAX_BYTES):
        raise ValueError("no .npy header")
    kind, fortran, shape = (field.search(data, first, start) for field in (_TYPE, _FORTRAN, _SHAPE))
    if not (kind and fortran and shape):
        raise ValueError("the .npy header lacks a field")
    try:
        dtype = np.dtype((kind[1] or b"void").decode())
    except TypeError as error:
        raise ValueError("the .npy header names no type") from error
    sizes = tuple(int(size) for size in re.findall(rb"-?\d+", shape[1]))
    return Header(sizes, "F" if fortran[1] == b"True" else "C", dtype, start)
