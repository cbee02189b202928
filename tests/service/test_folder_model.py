"""Random days at a bench, against the rule that each measurement is stored once, whole, with its bytes."""

import random
import shutil

import numpy as np
import pytest

from specsort.lab import checks
from tests.service.watched import HEADING, WIDE, Watched, apple, row
from tests.serving import AXIS, two_columns


class Day:
    """Does things to the folder, and keeps the reference: what was measured, and what the files held."""

    def __init__(self, watched, seed):
        self.watched, self.random = watched, random.Random(seed)
        self.x = self.random.choice([AXIS, AXIS[:-1], WIDE])
        self.ends_lines = self.random.random() < 0.5
        # By number: its values and, for a table's row, its id.
        self.measured, self.ids = {}, {}
        self.scans, self.tables, self.written, self.names = [], {}, set(), iter(range(10**6))

    def measure(self, x):
        number = len(self.measured)
        self.measured[number] = apple(number, x)
        return number

    def save(self, name, content, start=None):
        """With `start`, what lies beyond it is written in pieces."""
        content = content if self.ends_lines else content.rstrip()
        self.written.add(content)
        ends = self.random.sample(range(start, len(content)), 2) if start is not None else []
        for end in sorted(ends):
            end = self.random.choice([end, max(content.rfind(b"\n", 0, end) + 1, start)])
            self.written |= {content[:end]} if name in self.tables else set()
            self.watched.write(name, content[:end], then=self.random.choice([0.4, 2.5, 4]))
        self.watched.write(name, content, then=self.random.choice([1.6, 4, 12]))

    def save_table(self, name, start=None):
        decimals, numbers = self.tables[name]
        lines = [
            row(self.ids[number], self.measured[number], decimals)
            if number >= 0
            else row("bad", apple(0)[:60])
            for number in numbers
        ]
        self.save(name, HEADING + b"".join(lines), start)

    def scan(self, name=None):
        self.scans.append(name := name or f"scan {next(self.names)}.csv")
        content = two_columns(self.x, self.measured[self.measure(self.x)] + 1e-9)
        self.save(name, content, self.random.choice([None, 0]))

    def overwrite(self):
        self.scan("last.csv")

    def new_table(self):
        self.tables["day.csv"] = 6, []
        self.grow("day.csv", self.random.choice([1, 2, 13]))

    def grow(self, name=None, count=1):
        decimals, numbers = self.tables[name := name or self.table()]
        size = (self.watched.folder / name).stat().st_size if numbers else None
        for _ in range(count):
            number = self.measure(AXIS)
            self.ids[number] = f"s{number}"
            self.measured[number] = self.measured[number].round(decimals)
            numbers.append(number)
        self.save_table(name, self.random.choice([None, size]))

    def short_row(self):
        if -1 not in (numbers := self.tables[name := self.table()][1]):
            numbers.append(-1)
            self.save_table(name)

    def fewer_decimals(self):
        decimals, numbers = self.tables[name := self.table()]
        self.tables[name] = max(decimals - 1, 4), numbers
        self.save_table(name)

    def correct_id(self):
        name = self.table()
        number = self.random.choice([each for each in self.tables[name][1] if each >= 0])
        self.ids[number] = f"lot-{next(self.names)}"
        self.save_table(name)

    def copy(self):
        name = self.random.choice([*self.scans, self.table()])
        (target := self.watched.folder / f"copies {next(self.names)}").mkdir()
        shutil.copy(self.watched.folder / name, target)

    def rename_table(self):
        old, new = self.table(), f"table {next(self.names)}.csv"
        (self.watched.folder / old).rename(self.watched.folder / new)
        self.tables[new] = self.tables.pop(old)

    def table(self):
        return self.random.choice(sorted(self.tables))

    def check(self):
        self.watched.wait(12)
        found = self.watched.results()
        firsts = [result for result in found if "corrects" not in result]
        latest = {result["spectrum_id"]: result["sample"] for result in found}
        stored = [
            next(
                (
                    n
                    for n, y in self.measured.items()
                    if len(y) == len(ours) and np.allclose(y, ours, 0, 6e-5)
                ),
                None,
            )
            for ours in self.watched.values()
        ]
        assert sorted(stored, key=str) == sorted(self.measured, key=str)
        for number, result in zip(stored, firsts, strict=True):
            assert self.watched.original(result) in self.written
            assert number not in self.ids or latest[result["spectrum_id"]] == self.ids[number]


@pytest.mark.parametrize("seed", range(12))
def test_any_order_of_events_keeps_each_measurement_once(tmp_path, monkeypatch, fruit_model, seed):
    watched = Watched(tmp_path, monkeypatch, fruit_model)
    day = Day(watched, seed)
    often = [day.scan, day.overwrite, day.grow]
    rarely = [day.new_table, day.short_row, day.fewer_decimals, day.correct_id, day.copy, day.rename_table]
    for restart in range(4):
        with watched.running(model=day.random.choice(["m", None])):
            if not restart:
                day.new_table()
                checks.set_schedule(watched.service.database, watched.name, 8, "ann", None)
            for event in day.random.choices(3 * often + rarely, k=10):
                event()
            day.check()
            assert checks.status(watched.service.database, watched.name).every_hours == 8
            day.scan()  # it may still be in doubt at the stop
        watched.name = day.random.choice([watched.name, "b", "c", "d"])
