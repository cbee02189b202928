"""Durable writes of arrivals. Whatever waits while one commit runs shares the next."""

import asyncio
import threading
from collections.abc import Iterable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from queue import SimpleQueue

from specsort import metrics
from specsort.errors import UnavailableError
from specsort.ingest.storing import Prepared, Receipt, store
from specsort.store.database import Database

MAX_WAITING = 2000

_Promise = Future[list[Receipt]] | asyncio.Future[list[Receipt]]
_Job = tuple[_Promise, Sequence[Prepared]]
_Outcome = tuple[_Promise, list[Receipt] | Exception]


class Writer:
    def __init__(self, database: Database) -> None:
        self._database = database
        # None is the last entry, and stops the thread.
        self._waiting: SimpleQueue[Sequence[_Job] | None] = SimpleQueue()
        self._open, self._lock = True, threading.Lock()
        self._thread = threading.Thread(target=self._run, name="writer", daemon=True)
        self._thread.start()

    def enqueue(self, jobs: Sequence[_Job]) -> None:
        """Store all or none of each job's arrivals. Its promise is settled after the commit."""
        with self._lock:
            if not self._open:
                raise UnavailableError("The service is stopping.")
            if self._waiting.qsize() >= MAX_WAITING:
                raise UnavailableError("Spectra are arriving faster than the database takes them. Try again.")
            self._waiting.put(jobs)

    def close(self) -> None:
        """Store what is waiting, then stop."""
        with self._lock:
            self._open = False
        self._waiting.put(None)
        self._thread.join()

    def _run(self) -> None:
        while self._take_turn():
            pass

    def _take_turn(self) -> bool:
        """False after the last. Its own frame, so that an idle writer holds on to no upload."""
        entries = [self._waiting.get()]
        entries += [self._waiting.get() for _ in range(self._waiting.qsize())]
        if jobs := [job for entry in entries for job in entry or ()]:
            _announce(self._commit(jobs))
        return None not in entries

    def _commit(self, jobs: list[_Job]) -> list[_Outcome]:
        try:
            with self._database.write() as connection:
                receipts = store(connection, [write for _, writes in jobs for write in writes])
        except UnavailableError as error:
            return [(future, UnavailableError(str(error))) for future, _ in jobs]
        except Exception as error:
            if len(jobs) == 1:
                return [(jobs[0][0], error)]
            # One caller's fault must not fail the others.
            return [outcome for job in jobs for outcome in self._commit([job])]
        metrics.count_results([result for each in receipts if not each.repeat_of for result in each.results])
        remaining = iter(receipts)
        return [(future, [next(remaining) for _ in writes]) for future, writes in jobs]


def _announce(outcomes: list[_Outcome]) -> None:
    by_loop: dict[asyncio.AbstractEventLoop | None, list[_Outcome]] = {}
    for future, outcome in outcomes:
        loop = future.get_loop() if isinstance(future, asyncio.Future) else None
        by_loop.setdefault(loop, []).append((future, outcome))
    settle(by_loop.pop(None, []))
    for loop, its_own in by_loop.items():
        with suppress(RuntimeError):  # the loop has closed, so nobody waits
            loop.call_soon_threadsafe(settle, its_own)  # type: ignore[union-attr]


def settle(outcomes: Iterable[_Outcome]) -> None:
    for future, outcome in outcomes:
        if future.cancelled():  # a caller who gives up does not undo a measurement
            continue
        if isinstance(outcome, Exception):
            future.set_exception(outcome)
        else:
            future.set_result(outcome)
