"""The server's event loop on Windows, where asyncio's own closes the port after one failed accept.

A client that resets its connection early is enough (python/cpython#93821), and the process lives on. The
selector loop is no way out: there it ends at 512 sockets.
"""

import asyncio
import socket
import sys
from collections.abc import Awaitable, Callable
from typing import Any

import structlog

_PAUSE_SECONDS = 0.01

log = structlog.get_logger(__name__)

# For uvicorn's `loop` option.
LOOP = f"{__name__}:windows_loop" if sys.platform == "win32" else "auto"


def keep_accepting(proactor: Any) -> Any:
    """Make the proactor try again where an accept fails."""
    accept = proactor.accept
    proactor.accept = lambda listener: asyncio.ensure_future(_accepted(accept, listener))
    return proactor


async def _accepted(accept: Callable[[socket.socket], Awaitable[object]], listener: socket.socket) -> object:
    reported = False
    while True:
        try:
            return await accept(listener)
        except OSError as error:
            if listener.fileno() == -1:
                raise
            if not reported:
                log.warning("accept failed", reason=str(error))
            reported = True
            # A lasting cause, such as a want of handles, must not take the whole loop.
            await asyncio.sleep(_PAUSE_SECONDS)


if sys.platform == "win32":

    def windows_loop() -> asyncio.AbstractEventLoop:
        return asyncio.ProactorEventLoop(keep_accepting(asyncio.IocpProactor()))
