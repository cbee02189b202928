"""Plain numbers in bulk.

orjson rounds as float() does, at several times the speed of NumPy's and pandas' text readers.
"""

import struct
from functools import cache

import orjson

from specsort_models.units import Floats

_IN_NUMBERS = b"0123456789eE+- \r"


def parse_numbers(text: bytes, separator: str, mark: str, out: Floats) -> bool:
    """Fill each row of `out` from a line of `text`; or return False, if they hold anything else."""
    rows, columns = out.shape
    if rows > 1:
        skeleton = text.translate(None, (_IN_NUMBERS + mark.encode()).replace(separator.encode(), b""))
        if skeleton != b"\n".join([separator.encode() * (columns - 1)] * rows):
            return False
    # One line with commas and points is JSON as it stands, unless it holds true or false.
    if rows > 1 or (separator, mark) != (",", ".") or b"u" in text or b"a" in text:
        text = text.translate(_to_json(separator, mark))
    try:
        out.data.cast("B")[:] = struct.Struct(f"{out.size}d").pack(*_numbers(text))
    except (ValueError, struct.error):
        return False
    return True


def _numbers(text: bytes) -> list[float]:
    try:
        numbers: list[float] = orjson.loads(b"[%b]" % text)
    except orjson.JSONDecodeError:  # JSON has no .5, +1 or 007
        numbers = list(map(float, text.translate(_to_json(",", ".")).split(b",")))
    return numbers


@cache
def _to_json(separator: str, mark: str) -> bytes:
    table = bytearray(byte if byte in _IN_NUMBERS else ord("?") for byte in range(256))
    table[ord(mark)] = ord(".")
    table[ord(separator)] = table[ord("\n")] = ord(",")
    return bytes(table)
