"""Many plain numbers at once. pyarrow converts them where they lie in the text, rounding as float() does."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from specsort_models.units import Floats

Mask = NDArray[np.bool_]
Places = NDArray[np.intp]

_PLAIN = r"(?i)^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity|nan)$"


def parse_plain(text: bytes, ends: Places, padding: str, wanted: Mask | bool = True) -> tuple[Floats, Places]:
    """The number in each wanted cell, and which of them hold something else.

    A cell runs up to and including its place in `ends`, and loses any `padding` at both ends. Numbers have
    decimal points. A cell that is empty or says NA gives NaN.
    """
    import pyarrow  # binary formats do without it
    from pyarrow import compute

    bounds = np.zeros(len(ends) + 1, np.int64)
    np.add(ends, 1, out=bounds[1:])
    buffers = [None, pyarrow.py_buffer(bounds), pyarrow.py_buffer(text)]
    cells = compute.ascii_trim(
        pyarrow.Array.from_buffers(pyarrow.large_string(), len(ends), buffers), padding
    )
    bounds = np.frombuffer(cells.buffers()[1], np.int64, len(bounds))
    filled = (bounds[1:] > bounds[:-1]) & wanted
    if b"N" in text and len(short := np.flatnonzero(np.diff(bounds) == 2)):
        letters, starts = np.frombuffer(cells.buffers()[2], np.uint8), bounds[short]
        filled[short] &= (letters[starts] != ord("N")) | (letters[starts + 1] != ord("A"))
    try:
        return _converted(cells, filled), np.empty(0, np.intp)
    except pyarrow.ArrowInvalid:
        bits = compute.match_substring_regex(cells.view(pyarrow.large_binary()), _PLAIN).buffers()[1]
        is_plain = np.unpackbits(np.frombuffer(bits, np.uint8), count=len(ends), bitorder="little") == 1
        return _converted(cells, filled & is_plain), np.flatnonzero(filled & ~is_plain)


def _converted(cells: Any, chosen: Mask) -> Floats:
    """Through buffers, since pyarrow's own conversions from and to NumPy import pandas where it is found."""
    import pyarrow

    bits = pyarrow.py_buffer(np.packbits(chosen, bitorder="little"))
    cells = pyarrow.Array.from_buffers(cells.type, len(cells), [bits, *cells.buffers()[1:]])
    numbers = np.frombuffer(cells.cast(pyarrow.float64()).buffers()[1], np.float64, len(cells)).copy()
    numbers[~chosen] = np.nan
    return numbers
