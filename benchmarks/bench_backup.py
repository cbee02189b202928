"""Backing up and restoring 20,000 spectra of 971 points with their original bytes.

The peers are each database's own tools: SQLite's `VACUUM INTO` with a sync, and Postgres' `pg_dump` in its
custom format without compression, and `pg_restore`. Ours also checks every byte before it restores.
Reclassifying is the whole job through HTTP, with the start of its process.
"""

import itertools
import os
import sqlite3
import subprocess
import tempfile
import time
from contextlib import closing
from functools import partial
from pathlib import Path

import specsort
from benchmarks.harness import Figure
from benchmarks.inputs import synthetic
from specsort.backup.restoring import restore
from specsort.backup.saving import back_up
from specsort.ingest import Arrival
from specsort.settings import Settings
from tests.postgres import Postgres
from tests.serving import running, wait_for

SPECTRA = 20_000

tool = partial(subprocess.run, check=True)


def best(**contenders):
    """Seconds for each, the better of two turns."""

    def seconds(work):
        started = time.perf_counter()
        work()
        return time.perf_counter() - started

    turns = [[seconds(work) for work in contenders.values()] for _ in range(2)]
    return map(min, *turns)


def fill(service, model):
    service.models.add("m", model.to_bytes(), "benchmark")
    service.models.add("m", model.to_bytes(), "benchmark")
    for seed in range(SPECTRA // 1000):
        part = synthetic(1000, seed=seed)
        service.ingest(Arrival([part], "m", original=part.y.astype("f4").tobytes()))


def vacuum_into(source, target):
    with closing(sqlite3.connect(source)) as connection:
        connection.execute("VACUUM INTO ?", [str(target)])
    with target.open("r+b") as file:
        os.fsync(file.fileno())


def reclassify(http):
    started = time.perf_counter()
    url = f"/jobs/{http.post('/models/m/reclassify', json={'version': 2}).json()['id']}"
    job = wait_for(lambda: time.sleep(0.1) or ((job := http.get(url).json())["finished_at"] and job), 900)
    assert job["result"]["added"] == SPECTRA
    return time.perf_counter() - started


def run():
    model = specsort.train(synthetic(160), "cabbage")
    with tempfile.TemporaryDirectory() as folder, Postgres() as postgres:
        paths = (Path(folder, str(number)) for number in itertools.count())
        for name, url in (("SQLite", None), ("Postgres", postgres.new_database())):
            yield from figures(name, url, postgres, paths, model)


def figures(name, url, postgres, paths, model):
    with running(next(paths), partial(fill, model=model), database_url=url) as api:
        settings, dump = api.service.settings, next(paths)
        saved = back_up(settings, next(paths))[0]
        note = f"{saved.stat().st_size / 1e6:,.0f} MB"

        def dump_by_peer():
            if url:
                return tool(["pg_dump", "--format=custom", "--compress=0", f"--file={dump}", url])
            return vacuum_into(settings.data_dir / "specsort.db", next(paths))

        def restore_ours():
            restore(Settings(data_dir=next(paths), database_url=url and postgres.new_database()), saved, "")

        ours, theirs = best(ours=lambda: back_up(settings, next(paths)), theirs=dump_by_peer)
        yield Figure(f"Backup, {name}", ours, "pg_dump" if url else "VACUUM INTO", theirs, note)
        if url:
            ours, theirs = best(
                ours=restore_ours, theirs=lambda: tool(["pg_restore", "-d", postgres.new_database(), dump])
            )
            yield Figure(f"Restore, {name}", ours, "pg_restore", theirs)
        else:
            yield Figure(f"Restore, {name}", *best(ours=restore_ours))
        yield Figure(f"Reclassifying, {name}", reclassify(api.http))
