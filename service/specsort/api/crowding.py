"""A limit on connections. Uvicorn buffers each one's request before the gateway can refuse it."""

import asyncio
from typing import Any

from specsort.api import problems
from specsort.api.upgrades import WithoutUpgrades

MAX_CONNECTIONS = 2000
STALL_SECONDS = 30.0
# In a request's scope once its last byte has come, after which it cannot stall.
WHOLE = "specsort.whole"
_LINGER_SECONDS = 30


def limited_protocol() -> type[asyncio.Protocol]:
    """For uvicorn's `http` option. Its `limit_concurrency` would also refuse the clients that it has."""
    admitted: set[object] = set()

    class Limited(WithoutUpgrades):
        def connection_made(self, transport: Any) -> None:
            if len(admitted) < MAX_CONNECTIONS:
                admitted.add(self)
                self._watch(idle_after=self.cycle)
                return super().connection_made(transport)
            transport.set_protocol(refusal := _Refusal())
            return refusal.connection_made(transport)

        def connection_lost(self, exc: Exception | None) -> None:
            admitted.discard(self)
            self._watchdog.cancel()
            super().connection_lost(exc)

        def on_message_complete(self) -> None:
            self.scope[WHOLE] = True  # type: ignore[literal-required]
            super().on_message_complete()

        def _watch(self, idle_after: object) -> None:
            self._watchdog = self.loop.call_later(STALL_SECONDS, self._close_if_idle, idle_after)

        def _close_if_idle(self, idle_after: object) -> None:
            """Uvicorn waits for ever for the rest of a request's head, or of a body that was refused."""
            if self.cycle and not self.cycle.response_complete:
                self._watch(idle_after=None)
            elif self.cycle is not idle_after:
                self._watch(idle_after=self.cycle)
            else:
                self.transport.close()

    return Limited


class _Refusal(asyncio.Protocol):
    """Answers 503 and drops what comes. Closing at once would reset the connection, and lose the answer."""

    def connection_made(self, transport: Any) -> None:
        self._transport, self._answered = transport, False
        asyncio.get_running_loop().call_later(_LINGER_SECONDS, transport.close)

    def data_received(self, data: bytes) -> None:
        if not self._answered:
            self._answered = True
            reply = problems.problem(503, "The service has too many connections. Try again.")
            head = [b"HTTP/1.1 503 Service Unavailable", *map(b": ".join, reply.raw_headers)]
            self._transport.write(b"\r\n".join([*head, b"connection: close", b"", reply.body]))
