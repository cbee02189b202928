"""Runs the compiled third-party parsers in one long-lived process of their own.

On a damaged file, such a parser may abort, hang or ask for all memory, out of reach of `except`.
"""

import atexit
import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from specsort_drivers.formats import unpackers
from specsort_models.errors import LimitError, ReadError

_SECONDS = 300.0
# A bench's file waits this long behind a slow upload, and then gets a process to itself.
_PATIENCE_SECONDS = 1.0
# After a larger job the process is ended, which gives its memory back.
_LARGE_BYTES = 1 << 25

_Reply = tuple[dict[str, Any], list[NDArray[Any]]]


class _Worker:
    """The process starts when it is first needed, and again after it has ended."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.process: subprocess.Popen[bytes] | None = None

    def call(self, request: dict[str, Any], data: bytes) -> _Reply:
        is_fresh, started = self.process is None, time.monotonic()
        try:
            reply, arrays = self._exchange(request, data)
        except BaseException as error:  # after Ctrl+C too, or this reply would answer the next file
            has_started = self.process is not None
            self.stop()
            if not (has_started and isinstance(error, EOFError | OSError)):
                raise
            if time.monotonic() - started >= _SECONDS:
                raise LimitError(f"It takes more than {_SECONDS:g} seconds to open.") from None
            if is_fresh:
                raise ReadError(
                    "Its parser crashed: it is damaged, or claims more than fits in the memory allowed."
                ) from None
            return self.call(request, data)  # an earlier file, or the system, may have been the cause
        if "memory" in reply or len(data) + sum(array.nbytes for array in arrays) > _LARGE_BYTES:
            self.stop()
        return reply, arrays

    def _exchange(self, request: dict[str, Any], data: bytes) -> _Reply:
        if self.process is None:
            # As a script, to spare it this package's imports.
            self.process = subprocess.Popen(
                [sys.executable, "-P", unpackers.__file__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            )
        assert self.process.stdin and self.process.stdout
        unpackers.send(self.process.stdin, request, [data])
        reply, contents = unpackers.receive(self.process.stdout)
        return reply, [
            np.ndarray(shape, dtype, content, order="F").copy("C")
            if np.dtype(dtype).kind in "iufU"
            else np.empty(0)
            for (dtype, shape), content in zip(reply.get("arrays", ()), contents, strict=True)
        ]

    def stop(self) -> None:
        process, self.process = self.process, None
        if process is not None:
            process.kill()
            with suppress(OSError), process:  # closes the pipes, and waits
                pass
            process.wait()


_shared = _Worker()
_inherited: list[_Worker] = []


def _after_fork() -> None:
    """Two processes on one pipe would get each other's spectra."""
    global _shared
    _inherited.append(_shared)  # left to the parent to end
    _shared = _Worker()


atexit.register(lambda: _shared.stop())
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_after_fork)


def unpack_in_worker(unpacker: str, data: bytes, **arguments: Any) -> tuple[Any, list[NDArray[Any]]]:
    """What a function of `unpackers` returns: plain facts, and arrays."""
    request = {"unpacker": unpacker, "arguments": arguments, "seconds": _SECONDS}
    if _shared.lock.acquire(timeout=_PATIENCE_SECONDS):
        try:
            reply, arrays = _shared.call(request, data)
        finally:
            _shared.lock.release()
    else:
        spare = _Worker()
        try:
            reply, arrays = spare.call(request, data)
        finally:
            spare.stop()
    if "memory" in reply:
        raise LimitError("It claims more values than fit in the memory allowed for opening it.")
    if "error" in reply:
        raise ReadError(f"It is damaged, cut off or of another kind ({reply['error']}).")
    return reply["facts"], arrays
