"""`exp` and `log` for kernels: exact in float64, and in float32 a form that the compiler can vectorise.

Numba calls the C library once per value, which keeps a loop scalar. The float32 forms have no call and
no branch, and are good to a few units in the last place.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.extending import overload

_F, _I = np.float32, np.int32
_OPTIONS = {"fastmath": {"contract"}, "error_model": "numpy", "forceinline": True}
# ln 2 in two parts, the first with so few bits that its multiples are exact.
_LN2_HIGH, _LN2_LOW = _F(0.693359375), _F(math.log(2) - 0.693359375)
_ROOT_HALF_BITS = int(_F(math.sqrt(0.5)).view(_I))


def exp(x: Any) -> Any:
    """e to the x. In float32, zero below -87, and no larger than at 88."""
    return math.exp(x)


def log(x: Any) -> Any:
    """The natural logarithm. In float32, x must be finite and not negative; zero gives about -88."""
    return math.log(x)


def _exp32(x: Any) -> Any:
    held = min(max(x, _F(-87)), _F(88))
    power = np.rint(held * _F(1 / math.log(2)))
    r = held - power * _LN2_HIGH - power * _LN2_LOW
    tail = _F(1 / 6) + r * (_F(1 / 24) + r * (_F(1 / 120) + r * _F(1 / 720)))
    series = _F(1) + r * (_F(1) + r * (_F(1 / 2) + r * tail))
    value = series * _I((_I(power) + _I(127)) << _I(23)).view(_F)
    return _F(0) if x < _F(-87) else value


def _log32(x: Any) -> Any:
    bits = _F(x).view(_I)
    power = _I(_I(bits - _I(_ROOT_HALF_BITS)) >> _I(23))
    mantissa = _I(bits - _I(power << _I(23))).view(_F)
    r = (mantissa - _F(1)) / (mantissa + _F(1))
    r2 = r * r
    series = r * (_F(2) + r2 * (_F(2 / 3) + r2 * (_F(2 / 5) + r2 * (_F(2 / 7) + r2 * _F(2 / 9)))))
    return _F(power) * _F(math.log(2)) + series


@overload(exp, jit_options=_OPTIONS)
def _compile_exp(x: Any) -> Callable[[Any], Any]:
    return _exp32 if x == types.float32 else exp


@overload(log, jit_options=_OPTIONS)
def _compile_log(x: Any) -> Callable[[Any], Any]:
    return _log32 if x == types.float32 else log
