"""Three grades of chrysanthemum tea on a simulated NIR-M-F1. The spectra are invented, not measured."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from specsort_drivers.nirscan import Settings
from specsort_drivers.nirscan.absorbance import absorbance
from specsort_drivers.nirscan.configuration import Configuration, Section
from specsort_drivers.nirscan.scan import Scan
from specsort_drivers.nirscan.transports import Transport, libusb
from specsort_drivers.simulators.nirscan.firmware import Firmware
from specsort_drivers.simulators.nirscan.optics import FACTORY_CONFIGURATION, white
from specsort_drivers.simulators.nirscan.usb import UsbBackend
from specsort_drivers.simulators.synthetic import nature_of
from specsort_drivers.simulators.unit import IDEAL, Absorbance, Unit
from specsort_models.errors import DataError
from specsort_models.spectra import Spectra
from specsort_models.units import Floats, XUnit, YUnit

_CONFIGURATION = Configuration("tea", (Section(points=400),))
_SAMPLES_PER_GRADE = 80
_ENDS = (900.0, 1700.0)
# Centre and width in nm: O-H and C-H overtones, a C-H combination, water, N-H, cellulose and C-H again.
_BANDS = np.array([[975, 35], [1200, 42], [1365, 28], [1450, 48], [1510, 40], [1580, 55], [1700, 35]])
_GRADES = {
    "special": (0.020, 0.085, 0.050, 0.250, 0.105, 0.120, 0.100),
    "first": (0.021, 0.078, 0.053, 0.268, 0.093, 0.128, 0.094),
    "second": (0.022, 0.081, 0.046, 0.282, 0.088, 0.146, 0.103),
}
_PLASTIC = (0.010, 0.330, 0.190, 0.060, 0.020, 0.040, 0.520)


class TeaSimulator:
    """A unit on a simulated USB bus, and samples to put on its window."""

    classes = tuple(_GRADES)
    samples = (*classes, "plastic")
    settings = Settings(points=_CONFIGURATION.sections[0].points, scans=3)

    def __init__(self, seed: int | None = 0, speed: float = 1.0, *, unit: Unit = IDEAL) -> None:
        self.unit = unit
        self.firmware = Firmware(innospectra=True, speed=speed, seed=seed)
        self.backend = UsbBackend(self.firmware)
        self._random = np.random.default_rng(seed)

    def transports(self) -> Sequence[Transport]:
        return libusb.find(self.backend)

    def present(self, label: str | None, sample: str | None = None) -> None:
        """Put a sample on the window: one of `samples`, "white", or None for any grade.

        Without a name in `sample`, it is a new one each time.
        """
        if label not in (None, "white", *self.samples):
            raise DataError(f"The simulator has no {label!r}; it has: {', '.join(self.samples)}, white.")
        label = label or str(self._random.choice(self.classes))
        self.firmware.optics.sample = white if label == "white" else self._sample(label, sample)

    def training_set(self) -> Spectra:
        """Measured as the routine does, against references of both kinds, so that a model suits either."""
        labels = np.repeat(self.classes, _SAMPLES_PER_GRADE)
        rows = []
        for number, label in enumerate(labels):
            reference = self._scan("white", _CONFIGURATION if number % 2 else FACTORY_CONFIGURATION)
            # One long scan has the noise of the routine's three short ones averaged.
            scan = self._scan(label, _CONFIGURATION, self.settings.scans)
            rows.append(absorbance(scan, reference))
        return Spectra(
            scan.wavelengths,
            rows,
            x_unit=XUnit.NANOMETRE,
            y_unit=YUnit.ABSORBANCE,
            labels=labels,
            samples=[f"tea-{number:03}" for number in range(1, len(rows) + 1)],
            simulated=True,
        )

    def _scan(self, label: str, configuration: Configuration, times: int = 1) -> Scan:
        self.present(label)
        optics = self.firmware.optics
        return Scan.decode(optics.blob(optics.expose(configuration, times * configuration.repeats, None)))

    def _sample(self, label: str, sample: str | None) -> Absorbance:
        heights = np.array(_GRADES.get(label, _PLASTIC))
        nature = nature_of(label, sample) if sample else self._random
        composition = heights * nature.normal(1, 0.012, len(heights))
        packing, offset, tilt = self._random.normal((1, 0.16, 0.03), (0.05, 0.015, 0.002))
        return partial(self.unit.sees, partial(_absorbance, packing * composition, offset, tilt), ends=_ENDS)


def _absorbance(heights: Floats, offset: float, tilt: float, wavelengths: Floats) -> Floats:
    bands: Floats = np.exp(-0.5 * ((wavelengths[:, None] - _BANDS[:, 0]) / _BANDS[:, 1]) ** 2)
    return bands @ heights + offset + tilt * (wavelengths - 900) / 800
