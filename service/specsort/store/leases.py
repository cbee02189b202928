"""One owner for each instrument or output, among the services that share a database.

A service that lacks one asks its owner for a beat at every turn, and takes over after a number of
turns without one. So no clock is compared with another, an outage of the database unseats nobody, and a
service that is alone never has to write.
"""

import itertools
import os
import socket
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import filelock

from specsort.errors import UnavailableError
from specsort.store import owners
from specsort.store.columns import new_id
from specsort.store.database import Connection, Database
from specsort.store.owners import Lease

SILENT_TURNS = 10
# Hidden, so that no backup copies an identity.
SEATS = ".seats"


class Report(NamedTuple):
    """What an owner tells the other services. One that `yields` gives no beat, so that they take over."""

    facts: dict[str, Any]
    yields: bool = False


class Leases:
    """For one thread at a time."""

    def __init__(self, database: Database, seats: Path, report: Callable[[str], Report]) -> None:
        self._database, self._report = database, report
        self._lock, seat = _take_seat(seats)
        self._me = {"seat": seat, "run": new_id(), "name": f"process {os.getpid()} on {socket.gethostname()}"}
        self._restarted = True
        # For each one that is elsewhere: its last beat, and the turns since.
        self._silences: dict[str, tuple[int, int]] = {}

    def turn(self, names: Collection[str]) -> dict[str, Lease]:
        """Keep or claim each one, and return the leases of those that another service has."""
        silences, self._silences = self._silences, {}  # a turn that fails starts the count again
        leases = owners.every(self._database)
        if all(name in leases and self._is_mine(leases[name]) and not leases[name].asked for name in names):
            self._restarted = False
            return {}
        elsewhere, counted = {}, {}
        with self._database.write() as connection:
            leases = owners.every(connection)
            for name in names:
                lease = leases.get(name)
                if lease and not self._is_mine(lease) and not self._was_mine(lease):
                    beat, turns = silences.get(name, (None, 0))
                    turns = turns + 1 if beat == lease.beat else 0
                    if turns < SILENT_TURNS:
                        owners.ask(connection, name)
                        counted[name] = lease.beat, turns
                        elsewhere[name] = lease
                        continue
                self._hold(connection, name, lease)
        self._silences, self._restarted = counted, False
        return elsewhere

    def holds(self, name: str) -> bool:
        """Any thread may ask."""
        lease = owners.every(self._database).get(name)
        return lease is not None and self._is_mine(lease)

    def close(self) -> None:
        with suppress(UnavailableError), self._database.write() as connection:  # or else they run out
            owners.release(connection, self._me["run"])
        self._lock.release()

    def _is_mine(self, lease: Lease) -> bool:
        return bool(lease.run == self._me["run"])

    def _was_mine(self, lease: Lease) -> bool:
        """Only at the start: two copies of one data folder must not take turns for ever."""
        return self._restarted and lease.seat == self._me["seat"]

    def _hold(self, connection: Connection, name: str, lease: Lease | None) -> None:
        report = self._report(name)
        silent = lease is not None and self._is_mine(lease) and report.yields
        beat = (lease.beat if lease else 0) + (not silent)
        owners.hold(connection, name, **self._me, beat=beat, report=report.facts)


def _take_seat(folder: Path) -> tuple[filelock.BaseFileLock, str]:
    """The data folder's first free seat. The system frees a lock at once, so its last holder is gone."""
    folder.mkdir(parents=True, exist_ok=True)
    for number in itertools.count():
        # Hidden, so that a backup does not try to read it.
        lock = filelock.FileLock(folder / f".{number}.lock", thread_local=False)
        with suppress(filelock.Timeout):
            lock.acquire(blocking=False)
            break
    if not (file := folder / f"{number}.id").exists() or not file.read_text():
        file.write_text(new_id())
    return lock, file.read_text()
