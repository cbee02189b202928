"""A retention run in a real service: what it frees, what it costs measurements, and kills during it.

python -m benchmarks.retention [--spectra N] [--kills N] [--postgres]
"""

import argparse
import hashlib
import random
import sqlite3
import sys
import tempfile
import time
from contextlib import ExitStack, closing, contextmanager
from datetime import datetime, timedelta
from pathlib import Path
from unittest import mock

import numpy as np

import specsort
from specsort.ingest import Arrival
from specsort.retention.rule import Rule
from specsort.service import Service, open_database
from specsort.settings import Settings
from specsort.store import columns, originals, retention, spectra
from specsort_models.spectra import Spectra
from tests.postgres import Postgres
from tests.serving import AXIS, fruit, process, wait_for

POINTS, AT_ONCE = 1798, 200
RULE = {"originals_days": 365, "spectra_days": 365}


class LongAgo(datetime):
    @classmethod
    def now(cls, tz=None):
        return datetime.now(tz) - timedelta(days=400)


def fill(settings, count):
    """Text exports of a Cary's size. Returns each spectrum's id with the digest of its file and values."""
    rng, x, digests = np.random.default_rng(0), np.linspace(650, 4000, POINTS), {}
    template = "".join(f"{value:.4f},%.6f\r\n" for value in x)
    with Service(settings) as service, mock.patch.object(columns, "datetime", LongAgo):
        service.models.install("fruit", specsort.train(fruit(), recipe="pca-lda").to_bytes(), "benchmark")
        for start in range(0, count, AT_ONCE):
            ys = (0.5 + 0.3 * np.sin(x / 90) + rng.normal(0, 0.002, (AT_ONCE, POINTS))).round(6)
            arrivals = [
                Arrival(
                    [Spectra(x, y)], None, "ftir", original=(template % (*y,)).encode(), file_name=f"{n}.csv"
                )
                for n, y in enumerate(ys, start)
            ]
            for arrival, y, receipt in zip(
                arrivals, ys, service.ingest.submit(arrivals).result(), strict=True
            ):
                digests[receipt.results[0]["spectrum_id"]] = digest(arrival.original, y.tobytes())
    return digests


def digest(original, y):
    return hashlib.sha256(original + y).digest()


def used_bytes(settings):
    with closing(sqlite3.connect(settings.database)) as file:
        pages, free, size = (
            file.execute(f"PRAGMA {n}").fetchone()[0] for n in ("page_count", "freelist_count", "page_size")
        )
    return (pages - free) * size


def report_space(folder, count):
    """On SQLite, with the run in this thread."""
    (shelf := folder / "archive").mkdir(parents=True)
    settings = Settings(data_dir=folder / "data", archive_folder=shelf)
    fill(settings, 0)
    empty = used_bytes(settings)
    fill(settings, count)
    before, writes = used_bytes(settings), []
    with Service(settings) as service:
        write = service.database.write

        @contextmanager
        def timed():
            start = time.thread_time()
            with write() as connection:
                yield connection
            writes.append(1000 * (time.thread_time() - start))

        service.retention.set_rule(Rule(**RULE), "benchmark", "Measuring.")
        service.database.write, start = timed, time.thread_time()
        service.retention.run_if_due()
        print(f"CPU for each export: {1000 * (time.thread_time() - start) / count:.2f} ms")
        print(f"CPU in a write: median {np.median(writes):.1f} ms, longest {max(writes):.1f} ms")
    sizes = before - empty, used_bytes(settings) - empty, sum(file.stat().st_size for file in shelf.iterdir())
    print(
        "For each: {:.1f} kB of database, then {:.1f} kB and {:.1f} kB of archive".format(
            *np.divide(sizes, 1000 * count)
        )
    )


def peak_mib(served):
    return int(Path(f"/proc/{served.process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) // 1024


def latencies(http, going):
    """Of one bench that classifies without a pause, in milliseconds."""
    body, found = {"x": AXIS.tolist(), "y": fruit().y[0].tolist()}, []
    while going():
        for _ in range(50):
            start = time.perf_counter()
            http.post("/models/fruit/classify", json=body).raise_for_status()
            found.append(1000 * (time.perf_counter() - start))
    return "median {:.1f} ms, 99th percentile {:.1f} ms, longest {:.0f} ms".format(
        *np.percentile(found, [50, 99, 100])
    )


def main():
    parser = argparse.ArgumentParser("python -m benchmarks.retention", description=__doc__)
    parser.add_argument("--spectra", type=int, default=5000)
    parser.add_argument("--kills", type=int, default=4)
    parser.add_argument("--postgres", action="store_true")
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        url = stack.enter_context(Postgres()).new_database() if options.postgres else None
        (shelf := folder / "archive").mkdir()
        report_space(folder / "small", 1000)
        settings = Settings(data_dir=folder / "data", database_url=url, archive_folder=shelf)
        digests = fill(settings, options.spectra)
        environment = {"SPECSORT_ARCHIVE_FOLDER": str(shelf), "SPECSORT_DATABASE_URL": url or ""}

        def serve():
            arguments = "serve", "--data-dir", settings.data_dir, "--port", 0
            return process(*arguments, **environment, SPECSORT_LOG_LEVEL="warning")

        with serve() as served:
            http, end = served.http, time.monotonic() + 3
            print("Classifying, alone:", latencies(http, lambda: time.monotonic() < end))
            start, memory = time.monotonic(), peak_mib(served)
            http.post("/retention/preview", json=RULE).raise_for_status()
            print(f"Preview: {time.monotonic() - start:.2f} s")
            start = time.monotonic()
            http.put("/retention", json={"originals_days": 365, "reason": "Measuring."}).raise_for_status()
            print("Classifying, in a run:", latencies(http, lambda: http.get("/retention").json()["running"]))
            rate = len(digests) / (time.monotonic() - start)
            print(f"{rate:,.0f} originals/s; peak memory {memory} MiB before, {peak_mib(served)} MiB after")
            http.put("/retention", json={**RULE, "reason": "Measuring."}).raise_for_status()
        database = stack.enter_context(closing(open_database(settings)))
        for kill in reversed(range(options.kills + 1)):
            # Or each restart would wait a minute for the killed one's claim to run out.
            retention.release(database, retention.get(database).holder, None)
            with serve() as served:
                if not kill:
                    wait_for(lambda: not served.http.get("/retention").json()["running"], 600)
                elif kill % 2:  # while the rows are being removed
                    files = len(list(shelf.glob("*.zip")))
                    wait_for(
                        lambda files=files: (
                            len(list(shelf.glob("*.zip"))) > files
                            or not served.http.get("/retention").json()["running"]
                        ),
                        600,
                    )
                time.sleep(random.random() * options.spectra / 40_000)
        start = time.monotonic()
        wrong = sum(
            digest(originals.of_spectrum(database, id_)[1], spectra.get(database, id_).y) != expected
            for id_, expected in digests.items()
        )
        print(f"After {options.kills + 1} kills: {wrong} of {len(digests):,} differ when read back")
        print(f"Reading one back: {1000 * (time.monotonic() - start) / len(digests):.1f} ms")
    sys.exit(wrong)


if __name__ == "__main__":
    main()
