"""One job at a time on a device, in order of arrival."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from specsort.errors import UnavailableError

# Each waiting request holds one of the server's 40 threads.
MAX_WAITING = 16


class Turns:
    """Unlike a lock it is fair, so scanning at a short interval cannot starve a request."""

    def __init__(self) -> None:
        self._queue: deque[object] = deque()
        self._moved = threading.Condition()

    @property
    def waiting(self) -> int:
        return max(len(self._queue) - 1, 0)

    @contextmanager
    def take(self, *, however_long: bool = False) -> Iterator[None]:
        ticket = object()
        with self._moved:
            if self.waiting >= MAX_WAITING and not however_long:
                raise UnavailableError(f"{MAX_WAITING} requests are waiting for this instrument. Try again.")
            self._queue.append(ticket)
            self._moved.wait_for(lambda: self._queue[0] is ticket)
        try:
            yield
        finally:
            with self._moved:
                self._queue.popleft()
                self._moved.notify_all()
