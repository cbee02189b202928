"""Durable writes of arrivals. Whatever waits while one commit runs shares the next."""

import queue
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from specsort.errors import ConflictError, UnavailableError
from specsort.store import results, spectra
from specsort.store.database import Database, upsert
from specsort.store.results import Result

MAX_WAITING = 2000
_MAX_PER_COMMIT = 500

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


@dataclass(slots=True)
class Receipt:
    results: list[Result]
    # The id of the earlier arrival with the same key, whose results these are.
    repeat_of: str | None = None


_Job = tuple[Sequence[Write], Future[list[Receipt]]]


class Writer:
    def __init__(self, database: Database, on_stored: Callable[[list[Result]], None]) -> None:
        self._database, self._on_stored = database, on_stored
        self._jobs: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        self._open, self._gate = True, threading.Lock()
        self._thread = threading.Thread(target=self._run, name="writer", daemon=True)
        self._thread.start()

    def submit(self, writes: Sequence[Write]) -> Future[list[Receipt]]:
        """Store all of them or none. The future ends after the commit."""
        future: Future[list[Receipt]] = Future()
        future.set_running_or_notify_cancel()  # a caller who gives up does not undo a measurement
        with self._gate:
            if not self._open:
                raise UnavailableError("The service is stopping.")
            if self._jobs.qsize() >= MAX_WAITING:
                raise UnavailableError("Spectra are arriving faster than the database takes them. Try again.")
            self._jobs.put((writes, future))
        return future

    def close(self) -> None:
        """Store what is waiting, then stop."""
        with self._gate:
            self._open = False
            self._jobs.put(None)
        self._thread.join()

    def _run(self) -> None:
        while True:
            taken = [self._jobs.get()]
            while len(taken) < _MAX_PER_COMMIT and not self._jobs.empty():
                taken.append(self._jobs.get())
            if jobs := [job for job in taken if job]:
                self._commit(jobs)
            if taken[-1] is None:
                return

    def _commit(self, jobs: list[_Job]) -> None:
        try:
            with self._database.write() as connection:
                receipts = store(connection, [write for writes, _ in jobs for write in writes])
        except UnavailableError as error:
            for _, future in jobs:
                future.set_exception(UnavailableError(str(error)))
        except Exception as error:
            if len(jobs) == 1:
                jobs[0][1].set_exception(error)
            else:  # one caller's fault must not fail the others
                for job in jobs:
                    self._commit([job])
        else:
            self._on_stored([result for each in receipts if not each.repeat_of for result in each.results])
            remaining = iter(receipts)
            for writes, future in jobs:
                future.set_result([next(remaining) for _ in writes])


def store(connection: sa.Connection, writes: Sequence[Write]) -> list[Receipt]:
    """Insert all but the repeats, which get the results of their first arrival."""
    first_arrivals = _first_arrivals(connection, [write.arrival for write in writes])
    new = [write for write, first in zip(writes, first_arrivals, strict=True) if first is None]
    if axes := {axis["id"]: axis for write in new for axis in write.axes}:
        connection.execute(upsert(connection, spectra.axes).on_conflict_do_nothing(), list(axes.values()))
    for table, rows in (
        (spectra.arrivals, [write.arrival for write in new]),
        (spectra.spectra, [row for write in new for row in write.spectra]),
        (results.results, [results.to_row(result) for write in new for result in write.results]),
    ):
        if rows:
            connection.execute(table.insert(), rows)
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
