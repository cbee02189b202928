"""How originals and values are made smaller. Nothing is lost, not even a NaN's bits."""

import sys
import threading
from contextlib import suppress
from typing import Any

import numpy as np
import numpy.typing as npt

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_LEVEL = 1
# The low bytes of measured values are noise, and this level does not try to code them.
_VALUES_LEVEL = -1
_MOST_DECIMALS = 12
# ZSTD_c_literalCompressionMode, which zstd calls experimental and so may drop. Any zstd reads the frames.
_CODE_LITERALS = 1002


class _Compressors(threading.local):
    """Making one costs as much as using it on a spectrum."""

    def __init__(self) -> None:
        option = zstd.CompressionParameter
        options: dict[int, int] = {option.compression_level: _LEVEL, option.checksum_flag: 1}
        self.files = self.json = zstd.ZstdCompressor(options=options)
        # Looking for repeats among digits would take three times as long, to save a seventh.
        with suppress(ValueError, zstd.ZstdError):
            self.json = zstd.ZstdCompressor(options={**options, option.target_length: 200, _CODE_LITERALS: 1})
        self.values = zstd.ZstdCompressor(_VALUES_LEVEL)


_own = _Compressors()


def compress(content: bytes) -> bytes:
    compressor = _own.json if content.startswith(b"{") else _own.files
    return compressor.compress(content, zstd.ZstdCompressor.FLUSH_FRAME)


def decompress(stored: bytes) -> bytes:
    return zstd.decompress(stored)


def compress_values(packed: bytes, *, try_decimals: bool = False) -> bytes:
    """A zstd frame of each number's first byte, then each one's second, and so on.

    The numbers are the values or, where one more byte follows with a count of decimals, their `_steps`.
    The length is no multiple of 8, which tells it from plain values.
    """
    numbers, suffix = np.frombuffer(packed, "<f8"), b""
    if found := _steps(numbers) if try_decimals else None:
        numbers, suffix = found[0], bytes([found[1]])
    planes = numbers.view(np.uint8).reshape(-1, 8).T.tobytes() + suffix
    frame = (_own.files if found else _own.values).compress(planes, zstd.ZstdCompressor.FLUSH_FRAME)
    if len(frame) >= len(packed):
        return packed
    return frame if len(frame) % 8 else b"\0" + frame


def decompress_values(stored: bytes) -> bytes:
    if len(stored) % 8 == 0:
        return stored
    planes = decompress(stored.removeprefix(b"\0"))
    count, has_decimals = divmod(len(planes), 8)
    numbers = np.frombuffer(planes, np.uint8, 8 * count).reshape(8, count).T.tobytes()
    return _values(np.frombuffer(numbers, "<i8"), planes[-1]) if has_decimals else numbers


def _steps(y: npt.NDArray[Any]) -> tuple[npt.NDArray[Any], int] | None:
    """Values that were read from text, as whole numbers: each step, doubled and with its sign last."""
    decimals = 0
    for value in y[:: len(y) // 8 + 1].tolist():
        if (decimals := max(decimals, len(repr(value).partition(".")[2]))) > _MOST_DECIMALS:
            return None
    with np.errstate(all="ignore"):
        steps = np.rint(y * 10**decimals).astype("<i8")
    steps[1:] -= steps[:-1].copy()
    steps = (steps << 1) ^ (steps >> 63)
    return (steps, decimals) if _values(steps, decimals) == y.tobytes() else None


def _values(steps: npt.NDArray[Any], decimals: int) -> bytes:
    whole = np.cumsum((steps >> 1) ^ -(steps & 1))
    values: npt.NDArray[Any] = whole / 10**decimals
    return values.astype("<f8", copy=False).tobytes()
