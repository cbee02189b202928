"""Durable writes of arrivals. Whatever waits while one commit runs shares the next."""

import asyncio
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress

from specsort import metrics
from specsort.errors import UnavailableError
from specsort.ingest.storing import Prepared, Receipt, store
from specsort.store.database import Database

MAX_WAITING = 2000

_Promise = Future[list[Receipt]] | asyncio.Future[list[Receipt]]
_Job = tuple[Sequence[Prepared], _Promise]
_Outcome = tuple[_Promise, list[Receipt] | Exception]


class Writer:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._jobs: list[_Job] = []
        self._open, self._lock, self._wanted = True, threading.Lock(), threading.Event()
        self._thread = threading.Thread(target=self._run, name="writer", daemon=True)
        self._thread.start()

    def submit(self, writes: Sequence[Prepared]) -> Future[list[Receipt]]:
        """Store all of them or none. The future ends after the commit."""
        future: Future[list[Receipt]] = Future()
        self._enqueue((writes, future))
        self._wanted.set()
        return future

    def submit_from_loop(self, writes: Sequence[Prepared]) -> asyncio.Future[list[Receipt]]:
        """`submit` for an event loop, which first gets to prepare every other request that it holds.

        Woken at once, the writer would interrupt the loop and give each request a commit of its own.
        """
        loop = asyncio.get_running_loop()
        future: asyncio.Future[list[Receipt]] = loop.create_future()
        if self._enqueue((writes, future)) == 1:
            loop.call_soon(self._wanted.set)
        return future

    def close(self) -> None:
        """Store what is waiting, then stop."""
        with self._lock:
            self._open = False
        self._wanted.set()
        self._thread.join()

    def _enqueue(self, job: _Job) -> int:
        with self._lock:
            if not self._open:
                raise UnavailableError("The service is stopping.")
            if len(self._jobs) >= MAX_WAITING:
                raise UnavailableError("Spectra are arriving faster than the database takes them. Try again.")
            self._jobs.append(job)
            return len(self._jobs)

    def _run(self) -> None:
        more = True
        while more:
            self._wanted.wait()
            with self._lock:
                self._wanted.clear()
                jobs, self._jobs, more = self._jobs, [], self._open
            if jobs:
                _announce(self._commit(jobs))
            del jobs  # an idle writer must not hold on to the last uploads

    def _commit(self, jobs: list[_Job]) -> list[_Outcome]:
        try:
            with self._database.write() as connection:
                receipts = store(connection, [write for writes, _ in jobs for write in writes])
        except UnavailableError as error:
            return [(future, UnavailableError(str(error))) for _, future in jobs]
        except Exception as error:
            if len(jobs) == 1:
                return [(jobs[0][1], error)]
            # One caller's fault must not fail the others.
            return [outcome for job in jobs for outcome in self._commit([job])]
        metrics.count_results([result for each in receipts if not each.repeat_of for result in each.results])
        remaining = iter(receipts)
        return [(future, [next(remaining) for _ in writes]) for writes, future in jobs]


def _announce(outcomes: list[_Outcome]) -> None:
    by_loop: dict[asyncio.AbstractEventLoop | None, list[_Outcome]] = {}
    for future, outcome in outcomes:
        loop = future.get_loop() if isinstance(future, asyncio.Future) else None
        by_loop.setdefault(loop, []).append((future, outcome))
    _settle(by_loop.pop(None, []))
    for loop, its_own in by_loop.items():
        with suppress(RuntimeError):  # the loop has closed, so nobody waits
            loop.call_soon_threadsafe(_settle, its_own)  # type: ignore[union-attr]


def _settle(outcomes: list[_Outcome]) -> None:
    for future, outcome in outcomes:
        if future.cancelled():  # a caller who gives up does not undo a measurement
            continue
        if isinstance(outcome, Exception):
            future.set_exception(outcome)
        else:
            future.set_result(outcome)
