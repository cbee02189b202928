"""The `.dat` files of InnoSpectra's GUI: a decoded scan, its reference, and a note on the unit."""

import struct
from typing import NamedTuple

import numpy as np

from specsort_drivers.formats.binary import floats, require, unpack
from specsort_drivers.nirscan import tpl
from specsort_drivers.nirscan.absorbance import absorbance_of, as_spectra
from specsort_drivers.nirscan.configuration import Configuration
from specsort_drivers.nirscan.patterns import Counts
from specsort_drivers.nirscan.scan import SIMULATED_SERIAL, Head, RawScan
from specsort_drivers.read_options import ReadOptions
from specsort_models.errors import ReadError
from specsort_models.spectra import Spectra
from specsort_models.units import Floats, YUnit

# A record is a C structure as it lay in memory, padding included.
_HEAD = "I20s7sxhhHHI4x6d8sHBBBx"
_CONFIGURATION = "12x40sHBx" + "BBHHHH" * tpl.SECTION_SLOTS
_WAVELENGTHS_AT, _COUNTS_AT, _POINTS_AT, _RECORD_SIZE = 216, 7128, 10_584, 10_592
_FILE_SIZE = 2 * _RECORD_SIZE + 100


class _Record(NamedTuple):
    wavelengths: Floats
    counts: Counts


def read(data: bytes, options: ReadOptions) -> list[Spectra]:
    require(data, _FILE_SIZE)
    if len(data) >= _FILE_SIZE + _RECORD_SIZE:
        raise ReadError(f"An InnoSpectra .dat file has {_FILE_SIZE:,} bytes, but this one has {len(data):,}.")
    name, repeats, used, *sections = unpack(_CONFIGURATION, data, struct.calcsize(f"<{_HEAD}"))
    configuration = Configuration.from_slew_fields(name, repeats, used, sections)
    points = sum(section.points for section in configuration.sections)
    sample, reference = (_record(data[start:], points) for start in (0, _RECORD_SIZE))
    # The GUI has already carried the reference over to the scan's settings.
    if not np.allclose(sample.wavelengths, reference.wavelengths, rtol=0, atol=1e-6):
        raise ReadError("Its reference has other wavelengths than its scan. Read the GUI's CSV export.")
    metadata = RawScan(Head(*unpack(_HEAD, data, 0)), configuration, sample.counts).metadata()
    metadata["model"] = tpl.text(*unpack("16s", data, 2 * _RECORD_SIZE))
    if not metadata["detector_temperature_c"]:  # a unit without the sensor
        del metadata["detector_temperature_c"]
    y = absorbance_of(sample.counts, reference.counts)
    simulated = metadata["serial"].startswith(SIMULATED_SERIAL)
    return [as_spectra(sample.wavelengths, y, YUnit.ABSORBANCE, metadata=[metadata], simulated=simulated)]


def _record(data: bytes, points: int) -> _Record:
    [stated] = unpack("i", data, _POINTS_AT)
    if stated != points or points > tpl.ADC_SLOTS:
        raise ReadError(f"It is damaged: a record has {stated} points, and the configuration {points}.")
    wavelengths = floats("f8", points, data, _WAVELENGTHS_AT)
    if not ((wavelengths > 100) & (wavelengths < 10_000)).all():
        raise ReadError("It is damaged: its wavelengths are not those of a spectrometer.")
    return _Record(wavelengths, np.frombuffer(data, "<i4", points, _COUNTS_AT).astype(np.int64))
