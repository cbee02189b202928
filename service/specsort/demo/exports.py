"""The demo's Cary 630 and Antaris II: simulators write the vendors' files, and the real drivers take them."""

import random
import threading
import time
from concurrent.futures import Future
from pathlib import Path
from typing import Any, ClassVar

from specsort.acquisition.folder import Antaris2, Cary630, FolderInstrument, FolderSettings
from specsort.acquisition.instrument import Host, ScanRequest
from specsort.demo.bench import Bench
from specsort.ingest import Arrival
from specsort.records import Result
from specsort.store.results import last_seq
from specsort_drivers.simulators.antaris import AntarisSimulator
from specsort_drivers.simulators.cary import CarySimulator
from specsort_models.errors import InstrumentError
from specsort_models.spectra import Spectra

# Longer than the longest rest of a folder scanner that a busy machine has slowed.
_EXPORT_SECONDS = 75
_FILE_CLOCK_TICK = 0.05


class Simulated(FolderInstrument):
    """A folder instrument that can be told to scan, since its operator is simulated too."""

    simulator: ClassVar[type[CarySimulator | AntarisSimulator]]

    def __init__(self, service: Host, folder: Path, *, kind: str, model: str) -> None:
        settings = FolderSettings(kind=kind, model=model, simulated=True, folder=folder, settle_seconds=0.3)
        super().__init__(kind, settings, service)
        # A new demo always measures the same. A later run must not, as a file's content is taken only once.
        history = last_seq(service.database) + sum(1 for _ in folder.rglob("*"))
        self._simulator = self.simulator(folder, seed=1 + history)
        self.simulates = tuple(self._simulator.classes)
        self._turn = threading.Lock()
        self._scan: tuple[ScanRequest, float, Future[list[Result]]] | None = None

    def scan(self, request: ScanRequest) -> list[Result]:
        results: Future[list[Result]] = Future()
        with self._turn:
            self._scan = request, time.time() - _FILE_CLOCK_TICK, results
            try:
                self._simulator.measure(request.simulate or random.choice(self.simulates), "demo")
                return results.result(_EXPORT_SECONDS)
            except TimeoutError:
                raise InstrumentError(f"The export of {self.name} was not taken in time.") from None
            finally:
                self._scan = None

    def arrival(self, parts: list[Spectra], request: ScanRequest | None = None, **more: Any) -> Arrival:
        if scan := self._scan_behind(more["file_name"]):
            request = scan[0]
            more["key"] = request.key or more["key"]
        return super().arrival(parts, request, **more)

    def on_taken(self, path: str, results: list[Result]) -> None:
        if (scan := self._scan_behind(path)) and not scan[2].done():
            scan[2].set_result(results)

    def _scan_behind(self, path: str) -> tuple[ScanRequest, float, Future[list[Result]]] | None:
        scan = self._scan
        return scan if scan and (self.settings.folder / path).stat().st_mtime >= scan[1] else None


class SimulatedCary(Simulated, Cary630):
    simulator = CarySimulator


class SimulatedAntaris(Simulated, Antaris2):
    simulator = AntarisSimulator


BENCHES = [
    Bench(
        model="cabbage",
        recipe="cabbage",
        training_set=lambda folder: CarySimulator(folder).training_set(),
        instrument=lambda service, folder: SimulatedCary(service, folder, kind="cary630", model="cabbage"),
    ),
    Bench(
        model="milk",
        recipe="milk",
        training_set=lambda folder: AntarisSimulator(folder).training_set(),
        instrument=lambda service, folder: SimulatedAntaris(service, folder, kind="antaris2", model="milk"),
    ),
]
