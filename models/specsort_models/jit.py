"""How every kernel is compiled."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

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


class _Announcer(event.Listener):
    """Says why a new install is slow to answer. Python shows a warning even where logging is not set up."""

    _depth = 0  # Numba compiles under one lock

    def on_start(self, started: event.Event) -> None:
        function = started.data["dispatcher"].py_func
        if not self._depth and function.__module__.startswith("specsort"):
            name = function.__name__.strip("_")
            logging.getLogger(__name__).warning("First run only: compiling the kernel '%s'.", name)
        self._depth += 1

    def on_end(self, ended: event.Event) -> None:
        self._depth -= 1


event.register("numba:compile", _Announcer())  # type: ignore[no-untyped-call]
