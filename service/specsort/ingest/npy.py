"""The array that a request body starts with, as `numpy.save` writes it."""

import math

import numpy as np
from numpy.lib import format as npy

from specsort_models.errors import DataError, LimitError
from specsort_models.npy_header import read_header
from specsort_models.units import Floats

_CURL = "With curl, write --data-binary @PATH."


def is_npy(body: bytes) -> bool:
    return body.startswith(npy.MAGIC_PREFIX)


def refuse_as_file(name: str, content: bytes) -> None:
    if is_npy(content):
        raise DataError(f"{name}: Send a .npy array as the request's body, not as a form's file. {_CURL}")


def split_npy(body: bytes, most_values: int) -> tuple[Floats, bytes]:
    """The array, and what follows it. `np.load` would allocate whatever size the header claims."""
    try:
        shape, order, dtype, start = read_header(body)
    except ValueError:
        raise DataError(f"The .npy header cannot be read. Write it with numpy.save. {_CURL}") from None
    if dtype.kind not in "fiu":
        raise DataError(f"The .npy array must hold real numbers, not {dtype.name}.")
    if len(shape) not in (1, 2) or min(shape) < 1:
        raise DataError(f"y must be one spectrum or rows of spectra, but its shape is {shape}.")
    if (count := math.prod(shape)) > most_values:
        raise LimitError(f"A request may hold at most {most_values:,} values.")
    end = start + count * dtype.itemsize
    if len(body) < end:
        raise DataError(f"The .npy array needs {end:,} bytes, but the body has {len(body):,}. {_CURL}")
    values = np.frombuffer(body, dtype, count, start).reshape(shape, order=order)
    return values.astype(np.float64, order="C"), body[end:]
