"""The lamp, mirrors and detector: from what lies on the window to a scan's blob."""

import numpy as np

from specsort_drivers.nirscan import tpl
from specsort_drivers.nirscan.configuration import Configuration, Section
from specsort_drivers.nirscan.patterns import FACTORY_SHUFFLE, Calibration, Layout, lay_out, s_matrix
from specsort_drivers.nirscan.scan import BLOB_SIZE, FULL_SCALE, GAINS, Head, RawScan, Scan
from specsort_drivers.simulators.unit import Absorbance
from specsort_models.units import Floats

CALIBRATION = Calibration(1770.0, -0.92, -0.000237)
FACTORY_CONFIGURATION = Configuration("SystemTest", (Section(),), repeats=30)
_AUTOMATIC_PEAK = 0.9 * FULL_SCALE
_BLACK_LEVEL = 12_000
_NOISE = 90.0
_FIRST_BLACK, _BLACK_PERIOD = 24, 25
_TABLE_WIDTHS = (*range(1, 11), 12, 14, 16, 18, 20, 25, 30, 40, 50)


def white(wavelengths: Floats) -> Floats:
    return np.zeros_like(wavelengths)


class Optics:
    """`sample` gives the absorbance, by wavelength, of what lies on the window."""

    def __init__(self, serial: str, seed: int | None, calibration: Calibration = CALIBRATION) -> None:
        self.serial = serial
        self.calibration = calibration
        self.sample: Absorbance = white
        self._random = np.random.default_rng(seed)
        self._recording: RawScan | None = None
        factory = self.expose(FACTORY_CONFIGURATION, FACTORY_CONFIGURATION.repeats, gain=64)
        self.factory_reference = self.blob(factory)

    def replay(self, dat: bytes) -> None:
        """Become the unit that recorded this `.dat` file, and see its scan from now on."""
        self._recording = Scan.decode(dat).raw
        head = self._recording.head
        self.calibration = Calibration(head.c0, head.c1, head.c2)
        self.factory_reference = dat[BLOB_SIZE:] or self.factory_reference

    def layouts(self, configuration: Configuration) -> list[Layout]:
        return [lay_out(section, self.calibration) for section in configuration.sections]

    def expose(self, configuration: Configuration, repeats: int, gain: int | None, index: int = 0) -> RawScan:
        """With no gain, the largest that keeps the peak under 90% of full scale."""
        if self._recording and self._recording.configuration.sections == configuration.sections:
            return self._replayed(self._recording, index)
        layouts = self.layouts(configuration)
        light = [_light(x.wavelengths, x.section.width) * 10 ** -self.sample(x.wavelengths) for x in layouts]
        readings = np.concatenate([encode(*pair) for pair in zip(layouts, light, strict=True)])
        gain = gain or max((g for g in GAINS if g * readings.max() <= _AUTOMATIC_PEAK), default=1)
        adc = np.insert(gain * readings, np.arange(_FIRST_BLACK, len(readings) + 1, _BLACK_PERIOD - 1), 0)
        adc += self._random.normal(_BLACK_LEVEL, _NOISE * gain / 64 / np.sqrt(repeats), len(adc))
        head = Head(
            *(1, configuration.name.encode()[:19], bytes(7), 3050, 2980, 3500, 3780, index, 0.0, 0.0, 0.0),
            *(*self.calibration, self.serial.encode(), len(adc), _FIRST_BLACK, _BLACK_PERIOD, gain),
        )
        return RawScan(head, configuration, np.minimum(adc, FULL_SCALE).astype(np.int64))

    def blob(self, raw: RawScan) -> bytes:
        """Unused readings and the padding hold junk, as they do in a real unit."""
        adc = raw.adc.astype("<i4").tobytes() + self._random.bytes(4 * (tpl.ADC_SLOTS - len(raw.adc)))
        if raw.configuration.is_plain:
            blob = tpl.PLAIN_SCAN.pack(*raw.head, *raw.configuration.plain_fields(), adc)
        else:
            blob = (
                tpl.SLEW_SCAN_HEAD.pack(*raw.head) + raw.configuration.slew_blob() + tpl.ADC_VALUES.pack(adc)
            )
        return blob + self._random.bytes(BLOB_SIZE - len(blob))

    def _replayed(self, recording: RawScan, index: int) -> RawScan:
        # No two real scans are alike. A new black level gives that, and cancels exactly in decoding.
        head = recording.head._replace(scan_index=index, serial=self.serial.encode())
        return RawScan(head, recording.configuration, recording.adc + index % 1000)


def encode(layout: Layout, light: Floats) -> Floats:
    """The light that each of a section's patterns passes."""
    parts = []
    for points, order in layout.sets:
        # Where the real shuffle is not public, any other one serves: the host must not decode it.
        shuffle = FACTORY_SHUFFLE if layout.decodable else range(order)[::-1]
        parts.append(s_matrix(order, shuffle[: len(points)]) @ light[points])
    return np.concatenate(parts) if parts else light


def reference_matrix() -> bytes:
    wavelengths = np.linspace(900.77, 1700.61, 50)
    light = np.array([_light(wavelengths, width) / 2 for width in _TABLE_WIDTHS]).astype(int)
    return tpl.REFERENCE_MATRIX.pack(*_TABLE_WIDTHS, *wavelengths, *light.ravel())


def _light(wavelengths: Floats, width: int) -> Floats:
    """Counts from a white standard at gain 1. They are not quite proportional to the width."""
    lamp: Floats = 2000 * np.exp(-(np.abs((wavelengths - 1290) / 300) ** 3)) + 60
    return (width - 0.5) * lamp
