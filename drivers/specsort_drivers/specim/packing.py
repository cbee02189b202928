"""GigE Vision's pixel formats."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from specsort_drivers.specim.frames import Frames

# Full scale and bits on the wire.
PIXEL_FORMATS = {"Mono12Packed": (4095, 12), "Mono12": (4095, 16), "Mono16": (65535, 16)}


def payload_bytes(pixel_format: str, pixels: int) -> int:
    return pixels * PIXEL_FORMATS[pixel_format][1] // 8


def decode(pixel_format: str, payload: NDArray[np.uint8], frame: Frames) -> None:
    """Fill one uint16 frame from a payload of at least `payload_bytes`."""
    if pixel_format == "Mono12Packed":
        _unpack(payload, frame.reshape(-1))
    else:
        frame.reshape(-1)[:] = payload[: frame.nbytes].view("<u2")


@njit(cache=True, nogil=True)
def _unpack(payload: NDArray[np.uint8], pixels: NDArray[np.uint16]) -> None:
    # The middle byte holds the low four bits of both pixels, unlike in Mono12p.
    for pair in range(len(pixels) // 2):
        first, shared, second = payload[3 * pair], payload[3 * pair + 1], payload[3 * pair + 2]
        pixels[2 * pair] = (first << 4) | (shared & 15)
        pixels[2 * pair + 1] = (second << 4) | (shared >> 4)
