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
from specsort_drivers.simulators.nirscan.optics import Absorbance, white
from specsort_drivers.simulators.nirscan.usb import UsbBackend
from specsort_models.spectra import Spectra
from specsort_models.units import Floats, XUnit, YUnit

_SECTION = Section(points=400)
_SAMPLES_PER_GRADE = 80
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
    settings = Settings(points=_SECTION.points, scans=3)

    def __init__(self, seed: int = 0, speed: float = 1.0) -> None:
        self.firmware = Firmware(innospectra=True, speed=speed, seed=seed)
        self.backend = UsbBackend(self.firmware)
        self._random = np.random.default_rng(seed)

    def transports(self) -> Sequence[Transport]:
        return libusb.find(self.backend)

    def present(self, label: str | None) -> None:
        """Put a new sample on the window: a grade, "white" for the standard, or None for plastic."""
        self.firmware.optics.sample = white if label == "white" else self._sample(label)

    def training_set(self) -> Spectra:
        optics, configuration = self.firmware.optics, Configuration("specsort", (_SECTION,))
        reference = Scan.decode(optics.factory_reference)
        labels = np.repeat(self.classes, _SAMPLES_PER_GRADE)
        rows = []
        for label in labels:
            self.present(label)
            # One long scan has the noise of the routine's three short ones averaged.
            exposure = optics.expose(configuration, configuration.repeats * self.settings.scans, gain=None)
            scan = Scan.decode(optics.blob(exposure.raw))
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

    def _sample(self, label: str | None) -> Absorbance:
        heights = np.array(_PLASTIC if label is None else _GRADES[label])
        composition = heights * self._random.normal(1, 0.012, len(heights))
        packing, offset, tilt = self._random.normal((1, 0.16, 0.03), (0.05, 0.015, 0.002))
        return partial(_absorbance, packing * composition, offset, tilt)


def _absorbance(heights: Floats, offset: float, tilt: float, wavelengths: Floats) -> Floats:
    bands: Floats = np.exp(-0.5 * ((wavelengths[:, None] - _BANDS[:, 0]) / _BANDS[:, 1]) ** 2)
    return bands @ heights + offset + tilt * (wavelengths - 900) / 800
