"""Upgrading a released database (schema 007). Each step is killed halfway and run again.

The migration, for which the bench is down, has a million results of 40 points with JSON originals; three in
ten are replicates of a sample. Compressing old originals has 10,000 of 971 points, and never rests; in the
service it takes four times as long. Every row and original is then compared by digest. Disk is the peak
over the size before, with SQLite's log but not Postgres'. `RESULTS`, `POINTS` and `DATABASES` (`SQLite`,
`Postgres`) choose another migration.
"""

import os
import signal
import tempfile
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from benchmarks.harness import Figure
from specsort.store import schema, sizes
from specsort.store.database import Database
from tests.ops import released
from tests.postgres import Postgres

RESULTS, POINTS = int(os.environ.get("RESULTS", 10**6)), int(os.environ.get("POINTS", 40))
DATABASES = os.environ.get("DATABASES", "SQLite Postgres").split()


def bytes_in(folder):
    total = 0
    for file in folder.rglob("*"):
        with suppress(FileNotFoundError):
            total += file.stat().st_size
    return total


def watched(work, address, folder, *killed_at):
    """Seconds, peak memory in MB and peak bytes on disk."""
    started, peak = time.perf_counter(), 0
    with released.start(work, address, *killed_at) as child:
        while child.poll() is None:
            peak = max(peak, bytes_in(folder))
            time.sleep(0.1)
        assert child.returncode == (-signal.SIGKILL if killed_at else 0)
        return time.perf_counter() - started, int(child.stdout.read() or 0) / 1000, peak


def upgraded(address, folder, count, points, work, *killed_at):
    with closing(Database(address)) as database:
        released.lay_down(database, count, points)
        before = released.digests(database)
        if work == "compress":
            schema.migrate(database)
        used = sizes.of(database).used
    size = bytes_in(folder)
    lost, _, first_peak = watched(work, address, folder, *killed_at)
    seconds, memory, peak = watched(work, address, folder)
    with closing(Database(address)) as database:
        assert released.digests(database) == before
        if not database.is_sqlite:  # as autovacuum will
            with database.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
                connection.exec_driver_sql("VACUUM arrivals")
        share = sizes.of(database).used / used
    disk = (
        f"{max(peak, first_peak) / size - 1:.0%} more disk than {size / 1e9:.1f} GB, then {share:.0%} in use"
    )
    return seconds + (lost if work == "compress" else 0), f"{memory:.0f} MB of memory; {disk}"


@contextmanager
def empty(name):
    """A database's address, and the folder of its files."""
    if name == "SQLite":
        with tempfile.TemporaryDirectory() as folder:
            yield Path(folder, "specsort.db"), Path(folder)
    else:
        with Postgres() as server:
            yield server.new_database(), server.folder / "data" / "base"


def run():
    for name in DATABASES:
        with empty(name) as place:
            seconds, note = upgraded(*place, RESULTS, POINTS, "migrate", "INSERT INTO dataset_members")
        yield Figure(f"Migrating {RESULTS:,} results, {name}", seconds, note=note)
        with empty(name) as place:
            seconds, note = upgraded(*place, 10_000, 971, "compress", "UPDATE arrivals", 90)
        yield Figure(f"Compressing 10,000 old originals, {name}", seconds, note=note)
