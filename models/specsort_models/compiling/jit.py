"""How every kernel is compiled."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from specsort_models.compiling import numba_internals

_Function = TypeVar("_Function", bound=Callable[..., Any])


def helper(**options: Any) -> Callable[[_Function], _Function]:
    """A compiler for functions that only kernels call."""
    return cast(Callable[[_Function], _Function], numba.njit(**options))


def kernel(function: _Function) -> _Function:
    """Compile serial, cached and without the GIL. Sums may be reordered; NaN and infinity are honoured."""
    compiler = numba.njit(
        cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract", "nsz"}
    )
    return cast(_Function, compiler(function))


def _announce(function: Callable[..., Any]) -> None:
    """Say why a new install is slow to answer. Python shows a warning even where logging is not set up."""
    if function.__module__.startswith("specsort"):
        name = function.__name__.strip("_")
        logging.getLogger(__name__).warning("First run only: compiling the kernel '%s'.", name)


numba_internals.before_compiling(_announce)
