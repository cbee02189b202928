"""The poll and each kind of history page with 1,000,000 results, beside the same with 1,000.

The thousand are one day's work. The million adds 999 copies of that day, on later dates and with other
sample ids. The searches cover each filter, paging far back, rare values, and common values that never meet.
Requests go over HTTP to real service processes. Each database needs about 2 GB of disk while this runs.
"""

import random
import re
import tempfile
import time
from contextlib import ExitStack, closing
from datetime import date, timedelta
from functools import partial
from pathlib import Path

import numpy as np
import sqlalchemy as sa

from benchmarks.harness import Figure, side_by_side
from specsort.service import open_database
from specsort.settings import Settings
from specsort.store import results, spectra
from tests.postgres import Postgres
from tests.serving import process

DAYS, PER_DAY = 1000, 1000
FIRST_DAY = date(2020, 1, 1)
CLASSES = ["beef", "lamb", "pork", "turkey"]
POLLS = {"from the start": {}, "at the end": {"after": "latest"}}
SEARCHES = {
    "newest": {},
    "far back": {"before": f"{FIRST_DAY}T12:00:00.000000Z_0"},
    "one day": {"since": FIRST_DAY, "until": FIRST_DAY},
    "instrument": {"instrument": "ftir-1"},
    "class": {"class": "pork"},
    "verdict": {"verdict": "ambiguous"},
    "instrument, class and verdict": {"instrument": "ftir-1", "class": "pork", "verdict": "classified"},
    "a verdict seen only on the first day": {"verdict": "bad_scan"},
    "common values that never meet": {"instrument": "ftir-0", "verdict": "unknown"},
    "sample": {"sample": "s-100"},
    "a sample id used daily, with a rare verdict": {"sample": "check", "verdict": "bad_scan"},
    "lot": {"lot": "l-3"},
    "lot, class and date": {"lot": "l-3", "class": "lamb", "since": FIRST_DAY},
    "a sample and a lot, both common, that never meet": {"sample": "check", "lot": "stock"},
}


def first_day():
    chance = random.Random(0)
    for index in range(PER_DAY):
        instrument, nearest = f"ftir-{index % 4}", CLASSES[index // 4 % 4]
        doubt = "ambiguous" if instrument == "ftir-0" else chance.choice(["ambiguous", "unknown"])
        verdict = "bad_scan" if index % 200 == 0 else doubt if chance.random() < 0.12 else "classified"
        check = index % 10 == 0
        yield {
            "id": f"{index:027}",
            "spectrum_id": f"{index:027}",
            "created_at": f"{FIRST_DAY}T{index // 60:02}:{index % 60:02}:00.000000Z",
            "instrument": instrument,
            "sample": "check" if check else f"s-{index // 3}",
            "lot": None if check else "stock" if index % 2 else f"l-{index // 100}",
            "model": "meat",
            "model_version": 1,
            "verdict": verdict,
            "label": nearest if verdict == "classified" else None,
            "nearest": nearest,
            "confidence": chance.random(),
            "gate_score": chance.random(),
            "membership": {name: chance.random() for name in CLASSES},
            "reason": None,
            "simulated": True,
            "held": False,
        }


def fill(settings, days):
    day, packed = list(first_day()), spectra.pack(np.arange(8.0))
    raw = {"arrival_id": "a", "axis_id": "a", "simulated": True, "metadata": {}, "y": packed}
    with closing(open_database(settings)) as database:
        with database.write() as connection:
            connection.execute(spectra.axes.insert().values(id="a", x=packed))
            connection.execute(spectra.arrivals.insert().values(id="a", created_at=day[0]["created_at"]))
            rows = [raw | {"id": result["id"], "created_at": result["created_at"]} for result in day]
            connection.execute(spectra.spectra.insert(), rows)
            connection.execute(results.results.insert(), [results.to_row(result) for result in day])
        for start in range(1, days, 50):
            later = [{"n": f"{n:05}", "day": str(FIRST_DAY + timedelta(n))} for n in range(start, days)[:50]]
            with database.write() as connection:
                for table in (spectra.spectra, results.results):
                    connection.execute(copy_of_first_day(table), later)
        if not database.is_sqlite:  # as autovacuum would have, over a thousand days
            with database.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
                connection.exec_driver_sql("VACUUM ANALYZE")


def copy_of_first_day(table):
    number = "CAST(:n AS TEXT)"
    changed = {
        "id": f"'1' || {number} || id",
        "spectrum_id": f"'1' || {number} || spectrum_id",
        "created_at": "CAST(:day AS TEXT) || substr(created_at, 11)",
        "facet": "replace(facet, 'bad_scan', 'classified')",
        "verdict": "replace(verdict, 'bad_scan', 'classified')",
    }
    for name, kept in (("sample", "check"), ("sample_key", "check"), ("lot_key", "stock")):
        changed[name] = f"CASE WHEN {name} = '{kept}' THEN {name} ELSE {number} || {name} END"
    names = [column.name for column in table.c if column.name != "seq"]
    values = ", ".join(changed.get(name, name) for name in names)
    return sa.text(
        f"INSERT INTO {table.name} ({', '.join(names)}) SELECT {values} FROM {table.name} WHERE id < '1'"
    )


def peak_megabytes(served):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{served.process.pid}/status").read_text())[1]) / 1000


def export(served, name, **filters):
    """Seconds, rows, and the server's peak memory so far."""
    started = time.perf_counter()
    with served.http.stream("GET", f"/exports/{name}.csv", params=filters) as reply:
        rows = sum(chunk.count(b"\n") for chunk in reply.iter_bytes()) - 1
    return time.perf_counter() - started, rows, peak_megabytes(served)


def worst(work, served, path, queries):
    """The figure of the query that the million slows most."""
    times = {}
    for what, params in queries.items():
        calls = {size: partial(one.http.get, path, params=params) for size, one in served.items()}
        for call in calls.values():
            call().raise_for_status()
        times[what] = side_by_side(calls, rounds=15)
    ratios = {what: each["large"] / each["small"] for what, each in times.items()}
    what = max(ratios, key=ratios.get)
    spread = f"{min(ratios.values()):.2f} to {ratios[what]:.2f} times as long over {len(ratios)} kinds"
    note = f"{spread}; shown is the worst, {what}"
    return Figure(
        f"{work} of 1,000,000", times[what]["large"], "with 1,000 results", times[what]["small"], note
    )


def figures(name, new_database):
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        served = {}
        for size, days in (("small", 1), ("large", DAYS)):
            data, url = Path(folder, size), new_database()
            fill(Settings(data_dir=data, database_url=url), days)
            serve = process("serve", "--port", 0, "--data-dir", data, SPECSORT_DATABASE_URL=url or "")
            served[size] = stack.enter_context(serve)
        yield worst(f"{name}, poll", served, "/results", POLLS)
        yield worst(f"{name}, history page", served, "/history", SEARCHES)
        for table, days in (("results", DAYS), ("spectra", DAYS // 10)):
            *_, little = export(served["small"], table)
            seconds, rows, much = export(served["large"], table, until=FIRST_DAY + timedelta(days - 1))
            note = f"the server's peak is {much:.0f} MB, and {little:.0f} MB for 1,000"
            yield Figure(f"{name}, export of {rows:,} {table}", seconds, note=note)


def run():
    yield from figures("SQLite", lambda: None)
    with Postgres() as postgres:
        yield from figures("Postgres", postgres.new_database)
