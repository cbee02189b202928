"""A Cary 630 under MicroLab PC, which leaves .a2r, .asp and .spc twins in its results folder."""

import struct
import zlib
from datetime import datetime
from itertools import chain, count
from os import PathLike
from pathlib import Path
from typing import Literal

import numpy as np

from specsort_drivers.formats.marks import SIMULATED
from specsort_drivers.formats.microlab import A2R_EPOCH
from specsort_drivers.simulators.pieces import file_safe, write_in_pieces
from specsort_drivers.simulators.synthetic import CABBAGE
from specsort_drivers.simulators.unit import IDEAL, Unit
from specsort_models.spectra import Spectra
from specsort_models.units import Floats, XUnit, YUnit, convert_y

Resolution = Literal[2, 4, 8]

# The laser's wavenumber is stored as a float32.
_STEP_AT_4 = float(np.float32(7633.588)) / 4096
_Y_CODES = {YUnit.SINGLE_BEAM: 0, YUnit.ABSORBANCE: 2, YUnit.PERCENT_TRANSMITTANCE: 128}
_BACKGROUND, _RESULT = 4, 8


class CarySimulator:
    """Cabbage with four levels of pesticide residue.

    The settings are attributes, which an operator may change between measurements.
    """

    classes = CABBAGE.classes

    def __init__(
        self, folder: str | PathLike[str], seed: int = 0, *, pause: float = 0.02, unit: Unit = IDEAL
    ) -> None:
        self.folder = Path(folder)
        self.pause = pause
        self.unit = unit
        self.resolution: Resolution = 4
        self.y_unit = YUnit.ABSORBANCE
        self.decimal_comma = False
        self.dated_names = False
        self._seed = seed
        self._random = np.random.default_rng(seed)

    def training_set(self) -> Spectra:
        return CABBAGE.training_set(grid(self.resolution), YUnit.ABSORBANCE, self._seed, unit=self.unit)

    def measure(self, label: str, sample: str) -> list[Path]:
        """Write one measurement's three files, and return when they are whole."""
        x = grid(self.resolution)
        y = convert_y(
            CABBAGE.absorbance(x, label, sample, self._random, self.unit), YUnit.ABSORBANCE, self.y_unit
        )
        result = Spectra(x, y, x_unit=XUnit.WAVENUMBER, y_unit=self.y_unit, samples=sample)
        now = datetime.now()  # noqa: DTZ005
        stem = self._free_stem(file_safe(sample), now)
        twins = {
            "a2r": a2r(result, now),
            "asp": asp(result, self.resolution, "," if self.decimal_comma else "."),
            "spc": spc(result, self.resolution, stem),
        }
        return [write_in_pieces(self.folder / f"{stem}.{kind}", twins[kind], self.pause) for kind in twins]

    def _free_stem(self, sample: str, now: datetime) -> str:
        dated = [f"{sample}_{now:%Y-%m-%dT%H-%M-%S}"] * self.dated_names
        stems = chain(dated, (f"{sample}_{number:04}" for number in count()))
        return next(stem for stem in stems if not (self.folder / f"{stem}.a2r").exists())


def grid(resolution: Resolution) -> Floats:
    """The multiples of the step that lie nearest to 650 and 4000 cm-1, and those between."""
    step = _STEP_AT_4 * resolution / 4
    return step * np.arange(round(650 / step), round(4000 / step) + 1, dtype=np.float64)


def asp(result: Spectra, resolution: int, mark: str) -> bytes:
    numbers = [len(result.x), result.x[-1], result.x[0], 1, _y_code(result), resolution, *result.y[0, ::-1]]
    return "".join(f"{number:.15G}\r\n" for number in numbers).replace(".", mark).encode()


def spc(result: Spectra, resolution: int, stem: str) -> bytes:
    x, values = result.x, result.y[0, ::-1].astype("<f4").tobytes()
    header = struct.pack("<BBBbIddIBB6x", 0, 0x4B, 4, -128, len(x), x[-1], x[0], 1, 1, _y_code(result))
    header += struct.pack("<9s9s194xI", f"{resolution} cm-1".encode(), SIMULATED.encode(), 544 + len(values))
    origin = rf"C:\Users\Public\Documents\Agilent\MicroLab\Results\{stem}.a2r"
    log = _windows(f"SampleID={_sample(result)}\r\nSpectrum=Exported from {origin}\r\n\0")
    subheader = struct.pack("<Bb30x", 0, -128)
    return (
        header.ljust(512, b"\0") + subheader + values + struct.pack("<III52x", 64 + len(log), 4096, 64) + log
    )


def a2r(result: Spectra, time: datetime) -> bytes:
    state = (bytes(128) + struct.pack("<I17s", 17, SIMULATED.encode())).ljust(479, b"\0")
    source = 5e6 * np.exp(-0.5 * ((result.x - 1900) / 1100) ** 2)
    content = b"".join(
        [
            bytes.fromhex("97000000 03a03627") + bytes(18),
            _string("1") + _string(_sample(result)) + state,
            _string("LAB-PC") + _string("MicroLab PC") + _string("5.2.1612.0") + bytes(8),
            _record(Spectra(result.x, source, y_unit=YUnit.SINGLE_BEAM), time, _BACKGROUND),
            _record(result, time, _RESULT),
            2
            * (
                bytes.fromhex("97000000 02a03726")
                + bytes(18)
                + _string("Default")
                + 2 * _string("")
                + bytes(80)
            ),
        ]
    )
    return content + struct.pack("<I", zlib.crc32(content))


def _record(spectrum: Spectra, time: datetime, kind: int) -> bytes:
    x, y = spectrum.x, spectrum.y[0, ::-1]
    days = (time - A2R_EPOCH).total_seconds() / 86400
    trailer = struct.pack(
        "<8x4d2Id2I8xi8x", x[-1], x[0], y.min(), y.max(), 1, _y_code(spectrum), days, 3, kind, -1
    )
    return struct.pack("<IBBqq", 1, 1, 1, len(y), len(y)) + y.astype("<f8").tobytes() + trailer


def _y_code(spectrum: Spectra) -> int:
    return _Y_CODES[spectrum.y_unit or YUnit.ABSORBANCE]


def _sample(spectrum: Spectra) -> str:
    return "" if spectrum.samples is None else str(spectrum.samples[0])


def _string(text: str) -> bytes:
    encoded = _windows(text)
    return struct.pack("<H", len(encoded)) + encoded


def _windows(text: str) -> bytes:
    return text.encode("cp1252", "replace")
