"""Checks of the parameters that users set in recipes."""

import math
from numbers import Integral, Real
from typing import Any

from specsort_models.errors import RecipeError


def number(name: str, value: Any, lowest: float, highest: float = math.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not lowest <= float(value) <= highest:
        raise RecipeError(f"{name} must be a number {_span(lowest, highest)}, not {value!r}.")
    return float(value)


def count(name: str, value: Any, lowest: int = 1, highest: int = 1_000_000) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not lowest <= int(value) <= highest:
        raise RecipeError(f"{name} must be a whole number {_span(lowest, highest)}, not {value!r}.")
    return int(value)


def _span(lowest: float, highest: float) -> str:
    return f"of at least {lowest:,}" if highest == math.inf else f"from {lowest:,} to {highest:,}"
