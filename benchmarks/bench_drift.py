"""Judging and charting an instrument's drift among 1,000,000 results, beside the same among 1,000.

The results are the history benchmark's. Nothing is remembered between calls, as after a new result.
"""

import tempfile
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from benchmarks.bench_history import DAYS, fill
from benchmarks.harness import Figure, side_by_side
from specsort.drift.watch import DriftWatch
from specsort.service import open_database
from specsort.settings import Settings
from specsort.store.models import Models
from tests.postgres import Postgres

WORK = {"status": lambda watch: watch.of(["ftir-1"]), "chart": lambda watch: watch.chart("ftir-1", DAYS)}


def afresh(work, database):
    return work(DriftWatch(database, Models(database)))


def run(days=DAYS):
    with Postgres(fsync=False) as postgres:
        for name, new_url in (("SQLite", lambda: None), ("Postgres", postgres.new_database)):
            with tempfile.TemporaryDirectory() as folder, ExitStack() as opened:
                databases = {}
                for size in (1, days):
                    settings = Settings(data_dir=Path(folder, str(size)), database_url=new_url())
                    fill(settings, size)
                    databases[size] = opened.enter_context(closing(open_database(settings)))
                for what, work in WORK.items():
                    times = side_by_side(
                        {size: partial(afresh, work, each) for size, each in databases.items()}
                    )
                    yield Figure(f"Drift {what}, {name}", times[days], "1,000 results", times[1])
