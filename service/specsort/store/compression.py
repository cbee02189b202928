"""How originals and values are made smaller. Nothing is lost, not even a NaN's bits."""

import sys
import threading

import numpy as np

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_LEVEL = 1
# The low bytes of measured values are noise, and this level does not try to code them.
_VALUES_LEVEL = -1


class _Compressors(threading.local):
    """Making one costs as much as using it on a spectrum."""

    def __init__(self) -> None:
        option = zstd.CompressionParameter
        self.files = zstd.ZstdCompressor(options={option.compression_level: _LEVEL, option.checksum_flag: 1})
        self.values = zstd.ZstdCompressor(_VALUES_LEVEL)


_own = _Compressors()


def compress(content: bytes) -> bytes:
    return _own.files.compress(content, zstd.ZstdCompressor.FLUSH_FRAME)


def decompress(stored: bytes) -> bytes:
    return zstd.decompress(stored)


def compress_values(packed: bytes) -> bytes:
    """Each value's first byte, then each one's second, and so on, in a zstd frame.

    Its length is no multiple of 8, which tells it from plain values.
    """
    planes = np.frombuffer(packed, np.uint8).reshape(-1, 8).T.tobytes()
    frame = _own.values.compress(planes, zstd.ZstdCompressor.FLUSH_FRAME)
    if len(frame) >= len(packed):
        return packed
    return frame if len(frame) % 8 else b"\0" + frame


def decompress_values(stored: bytes) -> bytes:
    if len(stored) % 8 == 0:
        return stored
    return np.frombuffer(decompress(stored.removeprefix(b"\0")), np.uint8).reshape(8, -1).T.tobytes()
