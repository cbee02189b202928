"""How every kernel is compiled."""

import gc
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar, cast

import numba

from specsort_models.compiling import numba_internals

_Function = TypeVar("_Function", bound=Callable[..., Any])
_ARITHMETIC: dict[str, Any] = {"error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}


def helper(**options: Any) -> Callable[[_Function], _Function]:
    """Numba's compiler, keeping the function's type."""
    return cast(Callable[[_Function], _Function], numba.njit(**options))


def kernel(function: _Function) -> _Function:
    """Compile serial, cached and without the GIL. Sums may be reordered; NaN and infinity are honoured."""
    return helper(cache=True, nogil=True, **_ARITHMETIC, **numba_internals.NO_C_WRAPPER)(function)


def subkernel(function: _Function) -> _Function:
    """A kernel that only kernels call. Without a way in from Python, it compiles faster."""
    return helper(**_ARITHMETIC, **numba_internals.NO_WRAPPERS)(function)


def _announce(function: Callable[..., Any]) -> None:
    """Say why a new install is slow to answer. Python shows a warning even where logging is not set up."""
    if function.__module__.startswith("specsort"):
        name = function.__name__.strip("_")
        logging.getLogger(__name__).warning("First run only: compiling the kernel '%s'.", name)


@contextmanager
def _compiling(function: Callable[..., Any]) -> Iterator[None]:
    """Compiling makes so many objects that the collector would search the whole heap again and again."""
    _announce(function)
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


numba_internals.around_compiling(_compiling)
