"""The plain rows of a large table, parsed in one compiled pass. Numbers round exactly as float() does."""

from collections.abc import Callable
from fractions import Fraction
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit
from numpy.typing import NDArray

from specsort_models.units import Floats

_Bytes = NDArray[np.uint8]
_Indices = NDArray[np.intp]
_Function = TypeVar("_Function", bound=Callable[..., Any])

_TAB, _LF, _CR, _SPACE, _QUOTE, _PLUS, _MINUS, _ZERO, _A, _E, _N = b'\t\n\r "+-0aen'
_LOWER_CASE = 32
_MOST_DIGITS = 19
_MOST_EXPONENT = 100
_EXACT_POWERS = 22
# Each power of ten as a float, and what that float leaves out.
_POWERS = np.array(
    [
        (float(power), float(power - Fraction(float(power))))
        for power in (Fraction(10) ** exponent for exponent in range(-_MOST_EXPONENT, _MOST_EXPONENT + 1))
    ]
)
# An unsigned index spares each access the test for a negative one.
_u = np.uint64


def _inner(function: _Function) -> _Function:
    """Inlined, and without reference counts, which would cost more than the parsing."""
    options: dict[str, Any] = {"forceinline": True, "_nrt": False}
    return cast(_Function, njit(**options)(function))


@njit(cache=True, nogil=True)
def parse_rows(
    text: _Bytes, starts: _Indices, ends: _Indices, separator: int, mark: int, slots: _Indices, out: Floats
) -> _Indices:
    """Put cell `c` of each row in column `slots[c]` of `out`, unless that is negative.

    Returns each row's count of missing values; or -1 where it has another number of cells than `slots`,
    or one that needs a closer look.
    """
    missing = np.full(len(starts), -1)
    for row in range(len(starts)):
        at, end = starts[row], ends[row]
        while end > at and (text[end - 1] in (_LF, _CR) or _is_padding(text[end - 1], separator)):
            end -= 1
        gaps = 0
        for column, slot in enumerate(slots):
            at = _skip_padding(text, at, end, separator)
            if slot < 0:
                at = _skip_cell(text, at, end, separator)
            else:
                is_quoted = at < end and text[_u(at)] == _QUOTE
                value, at = _number(text, at + is_quoted, end, mark)
                if is_quoted:
                    at = at + 1 if at < end and text[_u(at)] == _QUOTE else end + 1
                out[_u(row), _u(slot)] = value
                gaps += np.isnan(value)
            if at < end and text[_u(at)] == separator:
                at += 1
                continue
            after = _skip_padding(text, at, end, separator)
            if after >= end:
                if after == end and column == len(slots) - 1:
                    missing[row] = gaps
                break
            if text[_u(after)] == separator:
                at = after + 1
            elif separator != _SPACE or after == at:
                break
    return missing


@_inner
def _is_padding(byte: int, separator: int) -> bool:
    return byte == _SPACE or (byte == _TAB and separator != _TAB)


@_inner
def _skip_padding(text: _Bytes, at: int, end: int, separator: int) -> int:
    while at < end and _is_padding(text[_u(at)], separator):
        at += 1
    return at


@_inner
def _skip_cell(text: _Bytes, at: int, end: int, separator: int) -> int:
    is_quoted, inside = at < end and text[at] == _QUOTE, False
    while at < end and (inside or not (text[at] == separator or (text[at], separator) == (_TAB, _SPACE))):
        inside ^= is_quoted and text[at] == _QUOTE
        if is_quoted and not inside and at + 1 < end and text[at + 1] not in (_QUOTE, separator):
            return end + 1
        at += 1
    return at + inside


@_inner
def _digits(text: _Bytes, at: int, end: int, whole: np.uint64) -> tuple[np.uint64, int]:
    while at < end:
        digit = _u(text[_u(at)]) - _u(_ZERO)
        if digit > _u(9):
            break
        whole = whole * _u(10) + digit
        at += 1
    return whole, at


@_inner
def _number(text: _Bytes, at: int, end: int, mark: int) -> tuple[float, int]:
    """The value, NaN for nothing, NA or NaN, and where it stops: past `end`, if it is too hard."""
    start = at
    is_negative = at < end and text[_u(at)] == _MINUS
    first = at + (is_negative or (at < end and text[_u(at)] == _PLUS))
    whole, at = _digits(text, first, end, _u(0))
    count, exponent = at - first, 0
    if at < end and text[_u(at)] == mark:
        fraction = at + 1
        whole, at = _digits(text, fraction, end, whole)
        count, exponent = count + at - fraction, fraction - at
    if count == 0:
        at = start
        while at < min(end, start + 3) and text[at] | _LOWER_CASE == (_A if at == start + 1 else _N):
            at += 1
        return np.nan, start if at == start + 1 else at
    while count > _MOST_DIGITS and (text[first] == _ZERO or text[first] == mark):
        count -= text[first] == _ZERO
        first += 1
    if at + 1 < end and text[_u(at)] | _LOWER_CASE == _E:
        first = at + 1 + (text[at + 1] == _MINUS or text[at + 1] == _PLUS)
        power, stop = _digits(text, first, min(end, first + 4), _u(0))
        exponent += -int(np.intp(power)) if text[at + 1] == _MINUS else int(np.intp(power))
        at = stop if stop > first else end + 1
    if whole < _u(2**53) and -_EXACT_POWERS <= exponent <= 0 and count <= _MOST_DIGITS:
        # Returning here keeps the next cell's start from waiting for the division.
        value = np.intp(whole) / _POWERS[_u(_MOST_EXPONENT - exponent), 0]
        return -value if is_negative else value, at
    value = _scaled(whole, exponent)
    is_sure = count <= _MOST_DIGITS and not np.isnan(value)
    return -value if is_negative else value, at if is_sure else end + 1


@_inner
def _scaled(whole: np.uint64, exponent: int) -> float:
    """whole * 10**exponent, worked out in twice the precision; NaN if it could round either way."""
    if abs(exponent) > _MOST_EXPONENT:
        return np.nan
    high, low = float(whole), 0.0
    if whole >= _u(2**53):
        high, low = float(whole & ~_u(2047)), float(whole & _u(2047))
    power, rest = _POWERS[_MOST_EXPONENT + exponent, 0], _POWERS[_MOST_EXPONENT + exponent, 1]
    product = high * power
    (a, b), (c, d) = _halves(high), _halves(power)
    tail = a * c - product + a * d + b * c + b * d + high * rest + low * power
    value = product + tail
    left_over = tail - (value - product)
    return float(value if value + left_over * 1.000001 == value else np.nan)


@_inner
def _halves(value: float) -> tuple[float, float]:
    """Two parts of 26 bits, whose products are exact (Dekker, 1971)."""
    spread = value * (2**27 + 1)
    high = spread - (spread - value)
    return high, value - high
