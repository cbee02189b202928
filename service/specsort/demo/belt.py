"""Fruit on a belt under a simulated FX10e, through the production driver. Small and slow, to stay light."""

from specsort.acquisition.cameras.gige import FxOptions
from specsort.acquisition.cameras.live import LiveCamera
from specsort.acquisition.instrument import Host
from specsort.demo.bench import Bench
from specsort.store import captures
from specsort_drivers.simulators.belt import Belt
from specsort_drivers.simulators.fx import SimulatedFx
from specsort_drivers.specim import Camera
from specsort_drivers.specim.reference_files import Kind

_MODEL = "fruit-residue"
_NAME = "specim"


class BeltCamera(LiveCamera[FxOptions]):
    """It lays the white tile under itself."""

    def __init__(self, name: str, settings: FxOptions, service: Host, simulator: SimulatedFx) -> None:
        super().__init__(name, settings, service)
        self.simulator = simulator

    def open_camera(self) -> Camera:
        return self.settings.camera_on(self.simulator)

    def take_camera_reference(self, kind: Kind) -> None:
        with self._idle_camera():
            self.simulator.white_tile = True
            try:
                super().take_camera_reference(kind)
            finally:
                self.simulator.white_tile = False


class DemoCamera(BeltCamera):
    def _start_by_itself(self) -> None:
        for kind, taken in self._references.times.items():
            if not taken:
                self.take_camera_reference(kind)
        # One capture to draw regions on is enough; restarting the demo must not fill the disk.
        if self._resume and captures.newest(self.service.database, 1, instrument=self.name, state="complete"):
            self._resume = False
        super()._start_by_itself()


def _belt(seed: int) -> Belt:
    return Belt(columns=384, binning=4, seed=seed, stones=16)


_SETTINGS = FxOptions(
    kind="specim-gige",
    model=_MODEL,
    simulated=True,
    autostart=True,
    rate=16,
    shutter_seconds=0,
    reference_lines=24,
    record_lines=384,
    keep_free_gb=0.5,
)

BENCHES = [
    Bench(
        model=_MODEL,
        recipe="pca-lda",
        training_set=lambda _: _belt(0).training_set(),
        instrument=lambda service, _: DemoCamera(_NAME, _SETTINGS, service, SimulatedFx(_belt(1))),
        operated=False,
    )
]
