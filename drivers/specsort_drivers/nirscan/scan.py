"""A scan as the device hands it over, decoded to counts per wavelength."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from specsort_drivers.nirscan import tpl
from specsort_drivers.nirscan.configuration import Configuration
from specsort_drivers.nirscan.patterns import Calibration, Counts, Layout, lay_out
from specsort_models.errors import ReadError
from specsort_models.units import Floats

BLOB_SIZE = 3822
FULL_SCALE = 2**23 - 1
GAINS = (1, 2, 4, 8, 16, 32, 64)
SIMULATED_SERIAL = "SIM"
# The firmware sums its passes in 32 bits, which hold this many at full scale.
MAX_REPEATS = 256


class Head(NamedTuple):
    """The fields that open every scan, in stored order and units."""

    version: int
    name: bytes
    clock: bytes
    system_temperature: int
    detector_temperature: int
    humidity: int
    lamp_photodiode: int
    scan_index: int
    shift0: float
    shift1: float
    shift2: float
    c0: float
    c1: float
    c2: float
    serial: bytes
    length: int
    first_black: int
    black_period: int
    gain: int


@dataclass(frozen=True)
class RawScan:
    """A scan's blob taken apart, with the readings still as the detector gave them."""

    head: Head
    configuration: Configuration
    adc: Counts

    @classmethod
    def parse(cls, blob: bytes) -> Self:
        size = len(Head._fields)
        if blob.startswith(tpl.PLAIN_SCAN.header):
            *fields, adc = tpl.PLAIN_SCAN.unpack(blob)
            head, configuration = Head(*fields[:size]), Configuration.from_plain_fields(fields[size:])
        else:
            head = Head(*tpl.SLEW_SCAN_HEAD.unpack(blob))
            rest = blob[tpl.SLEW_SCAN_HEAD.size :]
            configuration = Configuration.parse(rest)
            [adc] = tpl.ADC_VALUES.unpack(rest[tpl.SLEW_CONFIGURATION_HEAD.size + tpl.SLEW_SECTIONS.size :])
        if head.version != 1:
            raise ReadError(f"The scan has header version {head.version}; only version 1 is known.")
        return cls(head, configuration, np.frombuffer(adc, "<i4")[: head.length].astype(np.int64))

    def metadata(self) -> dict[str, Any]:
        """Leaves out the device's clock, which is often wrong by years."""
        head, configuration = self.head, self.configuration
        return {
            "serial": tpl.text(head.serial),
            "configuration": configuration.name,
            "sections": [str(section) for section in configuration.sections],
            "repeats": configuration.repeats,
            "gain": head.gain,
            "scan_index": head.scan_index,
            "system_temperature_c": head.system_temperature / 100,
            "detector_temperature_c": head.detector_temperature / 100,
            "humidity_percent": head.humidity / 100,
            "lamp_photodiode": head.lamp_photodiode,
        }

    def layouts(self) -> list[Layout]:
        calibration = Calibration(self.head.c0, self.head.c1, self.head.c2)
        return [lay_out(section, calibration) for section in self.configuration.sections]

    def readings(self) -> Counts:
        """One reading per pattern: the interleaved black ones are dropped and their level subtracted."""
        is_black = np.zeros(len(self.adc), dtype=bool)
        if self.head.first_black < self.head.black_period:
            is_black[self.head.first_black :: self.head.black_period] = True
        blacks = self.adc[is_black]
        return self.adc[~is_black] - (int(blacks.sum() / len(blacks)) if len(blacks) else 0)


@dataclass(frozen=True)
class Scan:
    """Counts per wavelength, in the order measured, with the bytes that they came from."""

    blob: bytes
    raw: RawScan
    wavelengths: Floats
    counts: Counts

    @classmethod
    def decode(cls, blob: bytes) -> Self:
        raw = RawScan.parse(blob)
        if raw.head.gain not in GAINS:
            raise ReadError(
                f"The scan has a gain of {raw.head.gain}: the device failed to set its amplifier."
            )
        repeats = raw.configuration.repeats
        if repeats > MAX_REPEATS and (raw.adc * repeats < -(2**30)).any():
            raise ReadError(
                f"The scan's {repeats} repeats overflowed the unit's sums; at most {MAX_REPEATS} are safe."
            )
        layouts = raw.layouts()
        wavelengths = np.concatenate([layout.wavelengths for layout in layouts])
        return cls(blob, raw, wavelengths, _decoded(raw, layouts))

    @property
    def serial(self) -> str:
        return tpl.text(self.raw.head.serial)

    @property
    def simulated(self) -> bool:
        return self.serial.startswith(SIMULATED_SERIAL)


def _decoded(raw: RawScan, layouts: list[Layout]) -> Counts:
    readings = raw.readings()
    ends = np.cumsum([layout.patterns for layout in layouts])
    if len(readings) != ends[-1]:
        raise ReadError(f"The scan holds {len(readings)} readings but its configuration has {ends[-1]}.")
    parts = zip(layouts, ends, strict=True)
    return np.concatenate([layout.decode(readings[end - layout.patterns : end]) for layout, end in parts])
