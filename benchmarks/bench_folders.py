"""A watched folder, with the default settings and SQLite.

Idle cost is the scanner's processor time over 30 s, after its first two passes, plus the share of a core
that its later passes over every file take. A backlog is a folder of two-column exports of 971 points.
A table gains one such spectrum at a time, with a short settling time, and its figure is processor time.
"""

import tempfile
import time
from pathlib import Path

import specsort
from benchmarks.harness import Figure
from benchmarks.inputs import synthetic
from specsort import logs
from specsort.store.results import latest_cursor
from specsort_drivers.exports.scanner import FolderScanner
from tests.service.watched import row
from tests.serving import running, two_columns, wait_for

OLD_FILES, BACKLOG, IDLE_SECONDS = 100_000, 2000, 30
ROWS = 400


def idle(root, folders):
    for number in range(OLD_FILES):
        folder = root / str(number % folders)
        if number < folders:
            folder.mkdir(parents=True)
        (folder / f"{number}.csv").touch()
    scanner = FolderScanner(root, lambda name: False, {})
    for export in scanner.poll():
        scanner.mark_handled(export)
    started = time.thread_time()
    scanner.poll()
    sweep = time.thread_time() - started
    for _ in range(2 * IDLE_SECONDS):
        time.sleep(0.5)
        assert not scanner.poll()
    cost = (time.thread_time() - started - sweep) / IDLE_SECONDS + sweep / min(400 * sweep, 1800)
    where = f"{folders:,} subfolders" if folders > 1 else "one folder"
    return Figure(f"an idle second, {OLD_FILES:,} old files in {where}", cost, note=f"{cost:.2%} of a core")


def backlog(root):
    (exports := root / "exports").mkdir(parents=True)
    specsort.train(synthetic(160), "cabbage").save(root / "m.specsort")
    spectra = synthetic(BACKLOG + 1, seed=1)
    for number, y in enumerate(spectra.y[:-1]):
        (exports / f"{number}.csv").write_bytes(two_columns(spectra.x, y.round(6)))
    bench = {"kind": "folder", "folder": exports, "model": "m"}
    settings = {"models": {"m": root / "m.specsort"}, "instruments": {"b": bench}}
    with running(root / "data", **settings) as api:

        def seconds_until(count):
            started = time.perf_counter()
            latest = {"after": "latest"}
            wait_for(
                lambda: time.sleep(0.05) or api.http.get("/results", params=latest).json()["next"] >= count
            )
            return time.perf_counter() - started

        seconds_until(1)
        each = seconds_until(BACKLOG) / BACKLOG
        yield Figure(f"each file of a backlog of {BACKLOG:,}", each, note=f"{1 / each:,.0f} files/s")
        (exports / "new.csv").write_bytes(two_columns(spectra.x, spectra.y[-1].round(6)))
        yield Figure("from a new file to its result", seconds_until(BACKLOG + 1), note="1 s is settling")


def growing_table(root):
    (exports := root / "exports").mkdir(parents=True)
    specsort.train(synthetic(160), "cabbage").save(root / "m.specsort")
    spectra, table = synthetic(ROWS, seed=1), exports / "day.csv"
    table.write_bytes(row("sample", spectra.x))
    bench = {"kind": "folder", "folder": exports, "model": "m", "settle_seconds": 0.02}
    with running(root / "data", models={"m": root / "m.specsort"}, instruments={"b": bench}) as api:
        times = []
        for count, y in enumerate(spectra.y, 1):
            times.append(time.process_time())
            with table.open("ab") as file:
                file.write(row(f"s{count}", y))
            wait_for(lambda count=count: latest_cursor(api.service.database) == count)
    stored = (root / "data/specsort.db").stat().st_size
    sizes = f"{table.stat().st_size / 1e6:.1f} MB make a database of {stored / 1e6:.1f} MB"
    for rows, note in ((50, ""), (ROWS, sizes)):
        yield Figure(
            f"a row added to a table of {rows}", (times[rows - 1] - times[rows - 21]) / 20, note=note
        )


def run():
    logs.configure("warning")
    with tempfile.TemporaryDirectory() as folder:
        yield from backlog(Path(folder, "backlog"))
        yield from growing_table(Path(folder, "table"))
        for folders in (1, 1000):
            yield idle(Path(folder, str(folders)), folders)
