"""A box's backlog of 100,000 spectra of 971 points drains to its hub, against the rate at which they came in.

Without a hub, 32 clients send one spectrum a request, as in the HTTP benchmark: the box has one core and
wrk the other. Then it gets a hub. Box, hub and database share the two cores, while a bench client classifies
20 spectra a second on the box. Each spectrum travels with its request's bytes, 27 kB together, and is
committed durably. The run needs 8 GB of disk.
"""

import json
import shutil
import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.faults.nodes import AFRESH, PATIENCE, Node
from benchmarks.harness import Figure
from benchmarks.inputs import synthetic
from benchmarks.serving import pin, requests_per_second
from specsort_models.training import train
from tests.postgres import Postgres
from tests.serving import KEY, wait_for

_BOX_KEY = "key-of-the-box"
_BENCH_PAUSE = 0.05


def fill(box, body, backlog):
    """Requests a second."""
    pin(box.process.pid, 0)
    seconds = answered = 0
    while box.cursor() < backlog:
        rate, count = requests_per_second(f"{box.url}/api/v1/models/m/classify", body, key=KEY, seconds=2)
        seconds, answered = seconds + count / rate, answered + count
    return answered / seconds


def drain(box, hub, body):
    """Spectra a second from the box's first check-in, and the seconds of each of the bench's answers."""
    wait_for(lambda: hub.get("/boxes/bench")["last_contact"], PATIENCE)
    start, backlog, waits = time.perf_counter(), box.cursor(), []
    while (arrived := hub.cursor()) < backlog:
        for _ in range(4):
            asked = time.perf_counter()
            box.http.post("/models/m/classify", content=body).raise_for_status()
            waits.append(time.perf_counter() - asked)
            time.sleep(max(0, _BENCH_PAUSE - waits[-1]))
    rate = arrived / (time.perf_counter() - start)
    box.drain()
    assert hub.cursor() == box.cursor()
    return rate, waits


def run(backlog=100_000) -> Iterator[Figure]:
    file = train(synthetic(160), "cabbage").to_bytes()
    body = json.dumps({"y": synthetic(100, seed=1).y[0].tolist()})
    with tempfile.TemporaryDirectory() as name, Postgres() as postgres:
        folder = Path(name)
        with Node(folder / "box", AFRESH) as box:
            box.cursor()
            box.http.put("/models/m", content=file).raise_for_status()
            intake = fill(box, body, backlog)
        for database, url in (("SQLite", ""), ("Postgres", postgres.new_database())):
            with Node(folder / database, AFRESH, database_url=url, box_keys={"bench": _BOX_KEY}) as hub:
                hub.cursor()
                hub.http.put("/models/m", content=file).raise_for_status()
                # A hub that has none of the records is sent them all, whatever an earlier one took.
                with Node(folder / "box", AFRESH, hub_url=hub.url, hub_key=_BOX_KEY) as box:
                    rate, waits = drain(box, hub, body)
            shutil.rmtree(hub.folder)
            median, longest = statistics.median(waits) * 1000, max(waits) * 1000
            note = (
                f"{rate:,.0f} against {intake:,.0f} spectra/s; the bench's answers took "
                f"{median:.0f} ms at the median and {longest:.0f} ms at most"
            )
            work = f"Forward one spectrum of a backlog of {backlog:,}, hub on {database}"
            yield Figure(work, 1 / rate, "Taking it in by HTTP classify", 1 / intake, note)
