"""Arrays that begin where the hardware wants them to."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

_CACHE_LINE = 64


def aligned(shape: tuple[int, ...], dtype: np.dtype[Any], boundary: int = _CACHE_LINE) -> NDArray[Any]:
    """An empty array whose address is a multiple of `boundary`."""
    room = np.empty(math.prod(shape) * dtype.itemsize + boundary, np.uint8)
    return np.ndarray(shape, dtype, room, -room.ctypes.data % boundary)
