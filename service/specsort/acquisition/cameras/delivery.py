"""Objects on their way into the store. They wait in memory while the database is away."""

import threading
import time
from collections import Counter, deque
from concurrent.futures import Future
from itertools import islice

from specsort.errors import UnavailableError
from specsort.ingest import Arrival, Ingest, Receipt
from specsort.records import Result
from specsort_models.results import label_or_verdict

_MAX_WAITING = 50_000
_PER_COMMIT = 500
# Objects join the writer's queue behind a slow commit, or they would wait for the next block as well.
_MOST_SENT = 4
_RETRY_SECONDS = 1.0


class Delivery:
    """For one thread. Arrivals carry keys, so sending one again cannot double it."""

    def __init__(self, ingest: Ingest) -> None:
        self._ingest, self._waiting = ingest, deque[Arrival]()
        # The submissions that hold the first of the waiting arrivals, and how many each holds.
        self._sent = deque[tuple[int, Future[list[Receipt]]]]()
        self._retry_at = 0.0
        # By outcome. It is replaced, not changed, so any thread may read it.
        self.stored = Counter[str]()

    def add(self, arrivals: list[Arrival]) -> None:
        """Never waits."""
        self._waiting += arrivals
        try:
            self._advance()
        except UnavailableError:
            self._retry_at = time.monotonic() + _RETRY_SECONDS
        if len(self._waiting) > _MAX_WAITING:
            raise UnavailableError(f"{len(self._waiting):,} objects are waiting for the database.")

    def drain(self, stopping: threading.Event, down_to: int = 0) -> None:
        """Wait until the objects are stored. Only the service's end makes it give up."""
        while len(self._waiting) > down_to:
            self._retry_at = 0
            try:
                self._advance()
                if self._sent:
                    self._sent[0][1].exception()
            except UnavailableError:
                if stopping.wait(_RETRY_SECONDS):
                    raise

    def _advance(self) -> None:
        while self._sent and self._sent[0][1].done():
            count, future = self._sent.popleft()
            if future.exception():
                self._sent.clear()  # all are sent again
            results = [result for receipt in future.result() for result in receipt.results]
            self.stored = self.stored + Counter(map(_outcome, results))
            for _ in range(count):
                self._waiting.popleft()
        if len(self._sent) < _MOST_SENT and time.monotonic() >= self._retry_at:
            first = sum(count for count, _ in self._sent)
            # A backlog goes one commit at a time, so that other instruments get their turn.
            if arrivals := list(islice(self._waiting, first, _PER_COMMIT)):
                self._sent.append((len(arrivals), self._ingest.submit(arrivals)))


def _outcome(result: Result) -> str:
    return "on_hold" if result["held"] else label_or_verdict(result)
