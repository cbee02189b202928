"""A limit on connections. Uvicorn buffers each one's request before the gateway can refuse it."""

import asyncio
from collections.abc import Callable
from typing import Any

from specsort.api import problems

MAX_CONNECTIONS = 2000
_LINGER_SECONDS = 30


def limited(protocol: Callable[..., asyncio.Protocol]) -> Callable[..., asyncio.Protocol]:
    def choose(**given: Any) -> asyncio.Protocol:
        return protocol(**given) if len(given["server_state"].connections) < MAX_CONNECTIONS else _Refusal()

    return choose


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
