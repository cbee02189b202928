"""Durable writes of arrivals. Whatever waits while one commit runs shares the next."""

import asyncio
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from specsort.errors import ConflictError, UnavailableError
from specsort.store import results, spectra
from specsort.store.database import Database, insert_rows
from specsort.store.results import Result

MAX_WAITING = 2000

Row = dict[str, Any]


@dataclass(slots=True)
class Write:
    """The rows of one arrival."""

    arrival: Row
    axes: list[Row]
    spectra: list[Row]
    results: list[Result]
    # Gets the arrival's id in the same transaction, after the rows are in. Skipped for a repeat.
    also: Callable[[sa.Connection, str], None] | None = None
    # Gives the rows their final form in the same transaction, with a set that the commit's stamps share.
    stamp: Callable[[sa.Connection, "Write", set[str | None]], "Write"] | None = None


@dataclass(slots=True)
class Receipt:
    results: list[Result]
    # The id of the earlier arrival with the same key, whose results these are.
    repeat_of: str | None = None


_Promise = Future[list[Receipt]] | asyncio.Future[list[Receipt]]
_Job = tuple[Sequence[Write], _Promise]
_Outcome = tuple[_Promise, list[Receipt] | Exception]


class Writer:
    def __init__(self, database: Database, on_stored: Callable[[list[Result]], None]) -> None:
        self._database, self._on_stored = database, on_stored
        self._jobs: list[_Job] = []
        self._open, self._lock, self._wanted = True, threading.Lock(), threading.Event()
        self._thread = threading.Thread(target=self._run, name="writer", daemon=True)
        self._thread.start()

    def submit(self, writes: Sequence[Write]) -> Future[list[Receipt]]:
        """Store all of them or none. The future ends after the commit."""
        future: Future[list[Receipt]] = Future()
        self._enqueue((writes, future))
        self._wanted.set()
        return future

    def submit_from_loop(self, writes: Sequence[Write]) -> asyncio.Future[list[Receipt]]:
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
        self._on_stored([result for each in receipts if not each.repeat_of for result in each.results])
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


def store(connection: sa.Connection, writes: Sequence[Write]) -> list[Receipt]:
    """Insert all but the repeats, which get the results of their first arrival."""
    first_arrivals = _first_arrivals(connection, [write.arrival for write in writes])
    shared: set[str | None] = set()
    writes = [
        write.stamp(connection, write, shared) if write.stamp and first is None else write
        for write, first in zip(writes, first_arrivals, strict=True)
    ]
    new = [write for write, first in zip(writes, first_arrivals, strict=True) if first is None]
    axes = {axis["id"]: axis for write in new for axis in write.axes}
    insert_rows(connection, spectra.axes, list(axes.values()), skip_known=True)
    for table, rows in (
        (spectra.arrivals, [write.arrival for write in new]),
        (spectra.spectra, [row for write in new for row in write.spectra]),
        (results.results, [results.to_row(result) for write in new for result in write.results]),
    ):
        insert_rows(connection, table, rows)
    for write in new:
        if write.also:
            write.also(connection, write.arrival["id"])
    return [
        Receipt(write.results)
        if first is None
        else Receipt(results.first_of_arrival(connection, first), first)
        for write, first in zip(writes, first_arrivals, strict=True)
    ]


def earlier_results(connection: sa.Connection, key: str, fingerprint: str) -> list[Result] | None:
    """The results of the stored arrival with this key, if there is one."""
    [first] = _first_arrivals(connection, [{"key": key, "fingerprint": fingerprint}])
    return results.first_of_arrival(connection, first) if first else None


def _first_arrivals(connection: sa.Connection, arrivals: list[Row]) -> list[str | None]:
    """For each arrival, the id of an earlier one with its key, stored or in this list."""
    keyed = {index: arrival for index, arrival in enumerate(arrivals) if arrival["key"]}
    firsts: list[str | None] = [None] * len(arrivals)
    if not keyed:
        return firsts
    columns = spectra.arrivals.c
    query = sa.select(columns.key, columns.id, columns.fingerprint)
    stored = connection.execute(query.where(columns.key.in_([arrival["key"] for arrival in keyed.values()])))
    seen = {row.key: row._asdict() for row in stored}
    for index, arrival in keyed.items():
        first = seen.setdefault(arrival["key"], arrival)
        if first["fingerprint"] != arrival["fingerprint"]:
            raise ConflictError("This Idempotency-Key was already used for a different request.")
        if first is not arrival:
            firsts[index] = first["id"]
    return firsts
