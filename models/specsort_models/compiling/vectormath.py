"""`exp`, `expm1` and `log` for kernels, in a form that the compiler can vectorise.

Numba calls the C library once per value, which keeps a loop scalar. These forms have no call and no
branch, and are good to a few units in the last place, in float32 and in float64. With the C library's,
a whole FCM fit at m = 2.5 on 100,000 points takes about seven times as long.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.extending import overload

from specsort_models.compiling.jit import helper

_OPTIONS: Any = {"fastmath": {"contract"}, "error_model": "numpy", "forceinline": True}
# ln 2 in two parts, the first with so few bits that its multiples are exact.
_LN2_HIGH, _LN2_LOW = 0.693359375, -2.1219444005469057e-4


def exp(x: float) -> float:
    """e to the x. Zero below -87 and constant above 87 in float32; in float64 the limit is 708."""
    return math.exp(x)


def expm1(x: float) -> float:
    """`exp(x) - 1`, accurate near zero."""
    return math.expm1(x)


def log(x: float) -> float:
    """The natural logarithm of a finite x that is not negative. Zero gives about -88, or -709 in float64."""
    return math.log(x)


@helper(**_OPTIONS)
def _polynomial(terms: Any, x: Any) -> Any:
    """An even number of terms, highest first. Taking them in pairs halves the chain of dependent steps."""
    total = terms[0] * x + terms[1]
    for pair in range(1, len(terms) // 2):
        total = total * (x * x) + (terms[2 * pair] * x + terms[2 * pair + 1])
    return total


def _forms(real: Any, whole: Any, exp_terms: int, log_terms: int) -> dict[Any, Callable[[Any], Any]]:
    """The three functions for one float type and the integer type of its width."""
    layout = np.finfo(real)
    shift, bias = whole(layout.nmant), whole(layout.maxexp - 1)
    limit = real(math.floor(-math.log(layout.tiny)))
    # Adding this rounds a small number to an integer and leaves that integer in the lowest bits.
    rounder = real(1.5 * 2.0**layout.nmant)
    rounder_bits, root_half_bits = rounder.view(whole), real(math.sqrt(0.5)).view(whole)
    exp_series = tuple(real(1 / math.factorial(k)) for k in range(exp_terms, 0, -1))
    log_series = tuple(real(2 / (2 * k - 1)) for k in range(log_terms, 0, -1))

    @helper(**_OPTIONS)
    def split_exp(x: Any) -> Any:
        """A power of two and a small rest, with e to the x = power * (1 + rest)."""
        held = min(max(x, -limit), limit)
        rounded = real(held * real(1 / math.log(2)) + rounder)
        doublings = rounded - rounder
        r = held - doublings * real(_LN2_HIGH) - doublings * real(_LN2_LOW)
        return whole(whole(rounded.view(whole) + bias) << shift).view(real), _polynomial(exp_series, r) * r

    def fast_exp(x: Any) -> Any:
        power, rest = split_exp(x)
        return real(0) if x < -limit else power * rest + power

    def fast_expm1(x: Any) -> Any:
        power, rest = split_exp(x)
        return power * rest + (power - real(1))

    def fast_log(x: Any) -> Any:
        bits = real(x).view(whole)
        doublings = whole(whole(bits - root_half_bits) >> shift)
        mantissa = whole(bits - whole(doublings << shift)).view(real)
        r = (mantissa - real(1)) / (mantissa + real(1))
        exponent = whole(rounder_bits + doublings).view(real) - rounder
        return exponent * real(math.log(2)) + _polynomial(log_series, r * r) * r

    return {exp: fast_exp, expm1: fast_expm1, log: fast_log}


_SINGLE, _DOUBLE = _forms(np.float32, np.int32, 6, 4), _forms(np.float64, np.int64, 12, 10)


def _register(function: Callable[[float], float]) -> None:
    @overload(function, jit_options=_OPTIONS)
    def compile_for(x: Any) -> Callable[[Any], Any]:
        return (_SINGLE if x == types.float32 else _DOUBLE)[function]


for _function in _SINGLE:
    _register(_function)
