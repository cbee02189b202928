"""asyncio's own accept loop for Windows, on a stand-in for the completion port that any system can run."""

import asyncio
import select
import socket
from asyncio.proactor_events import BaseProactorEventLoop
from contextlib import closing

import pytest

from specsort.api.event_loop import keep_accepting


class Proactor:
    """Its first accepts fail, as Windows' do when the client has already reset the connection."""

    def __init__(self, failures):
        self.failures, self.accepts = failures, {}

    def set_loop(self, loop):
        self.loop = loop

    def accept(self, listener):
        self.accepts[listener] = self.loop.create_future()
        return self.accepts[listener]

    def recv(self, *_):
        return self.loop.create_future()

    recv_into = recv

    def select(self, timeout):
        for listener in select.select([each for each in self.accepts if each.fileno() >= 0], [], [], 0.001)[
            0
        ]:
            future, accepted = self.accepts.pop(listener), listener.accept()
            if self.failures:
                self.failures -= 1
                accepted[0].close()
                future.set_exception(OSError(22, "The specified network name is no longer available"))
            else:
                future.set_result(accepted)
        return []

    def _stop_serving(self, listener):
        self.accepts.pop(listener, None)

    def close(self):
        pass


async def served_after(failures):
    """Whether a client is served after so many failed accepts."""
    loop, served = asyncio.get_running_loop(), asyncio.Event()

    class Protocol(asyncio.Protocol):
        def connection_made(self, transport):
            transport.close()
            served.set()

    listener = socket.create_server(("127.0.0.1", 0))
    with closing(await loop.create_server(Protocol, sock=listener)):
        clients = [socket.create_connection(listener.getsockname()) for _ in range(failures + 1)]
        while not served.is_set() and listener.fileno() >= 0:
            await asyncio.sleep(0.01)
        for client in clients:
            client.close()
    return served.is_set()


@pytest.mark.skipif(not hasattr(select, "poll"), reason="the stand-in is for systems other than Windows")
@pytest.mark.parametrize("mended", [False, True])
def test_port_stays_open_after_failed_accepts(mended):
    proactor = keep_accepting(Proactor(3)) if mended else Proactor(3)
    with asyncio.Runner(loop_factory=lambda: BaseProactorEventLoop(proactor)) as runner:
        assert runner.run(served_after(3)) == mended
