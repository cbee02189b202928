"""A watched folder whose polls and clock the test drives, so that no test waits or races."""

import os
import queue
import threading
import time
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np

from specsort.acquisition import editions, export_clock, folder
from specsort.settings import Settings
from specsort.store import originals, results, spectra
from specsort_drivers.exports import scanner
from tests.serving import AXIS, fruit, open_service

STEP = AXIS[1] - AXIS[0]
WIDE = np.concatenate([AXIS, AXIS[-1] + STEP * np.arange(1, 301)])
APPLE = fruit().y[0]


def apple(number, x=AXIS):
    """A different one for each number."""
    return (np.interp(x, AXIS, APPLE) + np.random.default_rng(number).normal(0, 0.002, len(x))).round(6)


def row(name, y, decimals=6):
    return ",".join([name, *(f"{value:.{decimals}f}" for value in y)]).encode() + b"\r\n"


HEADING = row("sample", AXIS)


class _Stepper(threading.Event):
    """Stands in for `Instrument.stopping`: each wait between polls lasts until the test asks for another."""

    def __init__(self):
        super().__init__()
        self.asked, self.done = queue.Queue(), queue.Queue()

    def wait(self, timeout=None):
        self.done.put(None)
        self.asked.get()
        return self.is_set()


class Watched:
    """With the default settings."""

    def __init__(self, tmp_path, monkeypatch, model, database_url=None):
        self.folder, self.name, self.now, self._writes = tmp_path / "exports", "b", 0.0, 0
        self.folder.mkdir()
        model.save(file := tmp_path / "fruit.specsort")
        self._settings = {"data_dir": tmp_path / "data", "database_url": database_url, "models": {"m": file}}
        clock = SimpleNamespace(monotonic=lambda: self.now, time=lambda: time.time() + self.now)
        for module in (scanner, editions, export_clock, folder):
            monkeypatch.setattr(module, "time", clock)

    @contextmanager
    def running(self, kind="folder", model="m"):
        table = {"kind": kind, "folder": self.folder, "model": model}
        with open_service(Settings(instruments={self.name: table}, **self._settings)) as self.service:
            self.instrument = self.service.instruments[self.name]
            self.instrument.stopping = self._stepper = _Stepper()
            self.service.start()
            self._stepper.done.get(timeout=60)
            try:
                yield self
            finally:
                self._stepper.set()
                self.service.stopping.set()
                for _ in range(2):
                    self._stepper.asked.put(None)

    def poll(self, after=0.0):
        self.now += after
        self._stepper.asked.put(None)
        self._stepper.done.get(timeout=60)
        assert not self.service.instruments._crashes

    def wait(self, seconds):
        self.poll()
        for _ in range(4):
            self.poll(seconds / 4)

    def write(self, name, content, then=None):
        (file := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
        self._writes += 1  # writes come faster than the file system's clock ticks
        os.utime(file, ns=(0, time.time_ns() + self._writes))
        if then:
            self.wait(then)

    def results(self):
        return [result for _, result in results.after(self.service.database, 0, 10_000)]

    def samples(self):
        return [result["sample"] for result in self.results()]

    def values(self):
        rows = spectra.with_ids(self.service.database, {each["spectrum_id"] for each in self.results()})
        return [spectra.unpack(each.y).tolist() for each in rows]

    def original(self, result):
        return originals.of_spectrum(self.service.database, result["spectrum_id"])[1]

    def listed(self):
        return {file.path: file.reason for file in self.instrument.state().unreadable}
