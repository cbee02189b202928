"""Every use of Numba's private API. Check these before raising the bound on its version."""

from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from typing import Any

from numba.core import cgutils, codegen, config, event

# Compiler options: for a function that is never passed as a value, for one that Python never calls either,
# and for one that allocates nothing.
NO_C_WRAPPER: dict[str, Any] = {"no_cfunc_wrapper": True}
NO_WRAPPERS: dict[str, Any] = {"no_cpython_wrapper": True, **NO_C_WRAPPER}
NO_REFERENCE_COUNTS: dict[str, Any] = {"_nrt": False}

VOID_POINTER: Any = cgutils.voidptr_t
item_pointer: Callable[..., Any] = cgutils.get_item_pointer
declare_function: Callable[..., Any] = cgutils.get_or_insert_function


def cpu_features() -> str:
    """Those that kernels are compiled for, and cached by."""
    chosen = getattr(config, "CPU_FEATURES", None)
    return str(codegen.get_host_cpu_features() if chosen is None else chosen)  # type: ignore[no-untyped-call]


def around_compiling(context: Callable[[Callable[..., Any]], AbstractContextManager[None]]) -> None:
    """Compile each function, with those that it calls, within `context(function)`."""
    entered = ExitStack()

    class Listener(event.Listener):
        depth = 0  # Numba compiles under one lock

        def on_start(self, started: event.Event) -> None:
            if not self.depth:
                entered.enter_context(context(started.data["dispatcher"].py_func))
            self.depth += 1

        def on_end(self, ended: event.Event) -> None:
            self.depth -= 1
            if not self.depth:
                entered.close()

    event.register("numba:compile", Listener())  # type: ignore[no-untyped-call]
