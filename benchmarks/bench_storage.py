"""The time to store one spectrum durably, without reading or classifying it, and the database that it takes.

Each kind is stored 200 times in a new database, one commit each. The files are real, and the rest is made up.
"""

import io
import json
import tempfile
import time

import numpy as np

from benchmarks.harness import Figure
from benchmarks.inputs import synthetic
from specsort.ingest import Arrival
from specsort.service import Service
from specsort.settings import Settings
from specsort.store import sizes
from specsort_drivers.formats import read_bytes
from tests.postgres import Postgres
from tests.support import DATA

TIMES = 200


def arrivals():
    for kind, folder in (("a Cary CSV", "csv-agilent"), ("an A2R", "a2r")):
        if file := min((DATA / "ftir" / folder).glob("*"), default=None):
            content = file.read_bytes()
            yield kind, Arrival(read_bytes(content, file.name), None, original=content, file_name=file.name)
    many, npy = synthetic(100), io.BytesIO()
    yield (
        "971 points of JSON",
        Arrival([many[0]], None, original=json.dumps({"y": many.y[0].tolist()}).encode()),
    )
    np.save(npy, many.y)
    yield "971 points of a .npy of 100", Arrival([many], None, original=npy.getvalue())


def figure(work, arrival, database_url):
    with (
        tempfile.TemporaryDirectory() as folder,
        Service(Settings(data_dir=folder, database_url=database_url)) as service,
    ):
        count = TIMES * len(service.ingest(arrival))
        before, started = sizes.of(service.database).used, time.perf_counter()
        for _ in range(TIMES):
            service.ingest(arrival)
        seconds, taken = time.perf_counter() - started, sizes.of(service.database).used - before
    raw = TIMES * (len(arrival.original) + sum(part.y.nbytes for part in arrival.parts))
    note = f"{taken / count / 1e3:.1f} kB, {taken / raw:.2f} of the original and its values"
    return Figure(work, seconds / count, note=note)


def run():
    with Postgres() as server:
        for kind, arrival in arrivals():
            yield figure(f"Storing {kind}, SQLite", arrival, None)
            yield figure(f"Storing {kind}, Postgres", arrival, server.new_database())
