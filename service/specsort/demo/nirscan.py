"""Chrysanthemum tea on a simulated NIR-M-F1, through the production USB driver."""

from collections.abc import Sequence

from specsort.acquisition.instrument import Host
from specsort.acquisition.nirscan.instrument import Nirscan
from specsort.acquisition.nirscan.settings import NirscanSettings
from specsort.demo.bench import Bench
from specsort_drivers.nirscan.transports import Transport
from specsort_drivers.simulators.nirscan import TeaSimulator

_MODEL = "chrysanthemum"
# The routine's three scans would take eleven seconds.
_SPEED = 6.0


class TeaBench(Nirscan):
    simulates = TeaSimulator.samples

    def __init__(self, service: Host, simulator: TeaSimulator) -> None:
        routine = simulator.settings
        settings = NirscanSettings(
            kind="nirscan", model=_MODEL, simulated=True, points=routine.points, scans=routine.scans
        )
        super().__init__("nirscan", settings, service)
        self._simulator = simulator

    def transports(self) -> Sequence[Transport]:
        return self._simulator.transports()

    def place(self, label: str | None) -> None:
        self._simulator.present(label)


BENCHES = [
    Bench(
        model=_MODEL,
        recipe="chrysanthemum",
        training_set=lambda _: TeaSimulator().training_set(),
        instrument=lambda service, _: TeaBench(service, TeaSimulator(seed=1, speed=_SPEED)),
    )
]
