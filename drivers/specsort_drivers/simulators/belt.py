"""Fruit with four levels of pesticide residue on a belt, as a line-scan camera's sensor counts it.

The dark level and noise are a real FX10's. The spectra are invented, and say nothing about real residues.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Literal

import numpy as np
from numba import njit
from numpy.typing import NDArray

from specsort_drivers.simulators.unit import IDEAL, Unit
from specsort_drivers.specim.frames import FrameInfo, Frames
from specsort_drivers.specim.recording import Recorder
from specsort_drivers.specim.references import Reference, References
from specsort_drivers.specim.wavelengths import nominal_wavelengths
from specsort_models.spectra import Spectra
from specsort_models.units import Floats

View = Literal["belt", "white", "dark"]

CLASSES = ("no residue", "1:1500", "1:800", "1:400")
FOREIGN = "stone"
FULL_SCALE = 4095
EXPOSURE_MS = 1.5
_DOSES = dict(zip(CLASSES, (0.0, 400 / 1500, 400 / 800, 1.0), strict=True))
_DARK_COUNTS, _READ_NOISE, _VARIANCE_PER_COUNT = 274.0, 3.4, 0.02
_BELT_REFLECTANCE = 0.04
_LANES = 4


@dataclass(frozen=True)
class Item:
    """A disc on the belt. A glossy one has a spot of glare that saturates the sensor."""

    label: str
    line: float
    column: float
    radius: float
    spectrum: Floats
    glossy: bool


class Belt:
    """An endless belt; the same seed always carries the same things, under any unit.

    One in `stones` of them is no fruit.
    """

    classes = CLASSES

    def __init__(
        self,
        model: str = "FX10e",
        columns: int = 1024,
        binning: int = 2,
        *,
        seed: int = 0,
        stones: int = 0,
        unit: Unit = IDEAL,
    ) -> None:
        wavelengths = nominal_wavelengths(model, binning)
        if wavelengths is None:
            raise ValueError(f"{model} is not a camera that can be simulated")
        self.wavelengths, self.columns, self._seed, self._stones = wavelengths, columns, seed, stones
        self._unit = unit
        self.info = FrameInfo(
            len(wavelengths),
            columns,
            np.dtype(np.uint16),
            wavelengths,
            FULL_SCALE,
            exposure_ms=EXPOSURE_MS,
            binning=(binning, 1),
            sensor=model,
            simulated=True,
        )
        self.pitch = columns // _LANES
        self._position = np.linspace(0, 1, len(wavelengths))
        self._rng = np.random.default_rng([seed, 0])
        shape = (len(wavelengths), columns)
        lamp = 0.1 + 0.9 * np.sin(np.pi * self._position) ** 1.5
        vignette = 1 - 0.38 * np.linspace(-1, 1, columns) ** 2
        self._white = (3300 * np.outer(lamp, vignette) * self._rng.normal(1, 0.01, shape)).astype(np.float32)
        self._dark = self._rng.normal(_DARK_COUNTS, 3, shape).astype(np.float32)
        self._noise = self._rng.standard_normal(self._dark.size + (1 << 18), np.float32)
        self.row = lru_cache(4)(self._row)

    def frames(self, first: int, count: int, view: View = "belt", exposure_ms: float = EXPOSURE_MS) -> Frames:
        frames = self.info.empty(count)
        for line, frame in enumerate(frames, first):
            spectra, shade = self._scene(line, view)
            noise = self._noise[self._rng.integers(1 << 18) :][: frame.size].reshape(frame.shape)
            shade *= exposure_ms / EXPOSURE_MS
            _expose(self._white, self._dark, spectra, shade, noise, frame)
        return frames

    def truth(self, first: int, count: int) -> NDArray[np.uint8]:
        """(lines, columns): 0 for the belt, then the classes from 1, then stones."""
        labels = np.zeros((count, self.columns), np.uint8)
        for line, row in enumerate(labels, first):
            for item in self.row(line // self.pitch):
                row[self._off_centre(item, line) < 1] = (*CLASSES, FOREIGN).index(item.label) + 1
        return labels

    def references(self, lines: int = 25) -> References:
        dark, white = self.frames(0, lines, "dark"), self.frames(0, lines, "white")
        return References(Reference(dark, self.info), Reference(white, self.info))

    def record(self, folder: Path, lines: int, first: int = 0) -> Path:
        """Write a capture folder, and return its data file."""
        recorder = Recorder(folder, self.info, self.references())
        for start in range(first, first + lines, 16):
            recorder.write(self.frames(start, min(16, first + lines - start)))
        recorder.close()
        return recorder.path

    def training_set(self, per_class: int = 30) -> Spectra:
        """The mean reflectance of fruit that is not on the belt, with the error that references leave."""
        rng = np.random.default_rng([self._seed, 1])
        labels = [label for label in CLASSES for _ in range(per_class)]
        y = np.array([self._spectrum(label, rng) * rng.uniform(0.78, 0.88) for label in labels])
        y += rng.normal(0, 1, y.shape) * (0.6 / self._white.mean(axis=1) + 1e-4)
        return Spectra(
            self.wavelengths,
            y,
            x_unit="nm",
            y_unit="reflectance",
            labels=labels,
            samples=[f"fruit {number}" for number in range(len(y))],
            metadata=[{"camera": {"regions": True}}] * len(y),
            simulated=True,
        )

    def _row(self, row: int) -> list[Item]:
        """The things that lie side by side in lines `row * pitch` up to the next row, one to a lane."""
        rng = np.random.default_rng([self._seed, 2, row])
        items = []
        for lane, label in enumerate(rng.permutation(CLASSES).tolist()):
            name = FOREIGN if self._stones and rng.integers(self._stones) == 0 else label
            line, column = (np.array([row, lane]) + rng.uniform(0.42, 0.58, 2)) * self.pitch
            radius = rng.uniform(0.26, 0.36) * self.pitch
            items.append(Item(name, line, column, radius, self._spectrum(name, rng), rng.random() < 0.25))
        return items

    def _spectrum(self, label: str, rng: np.random.Generator) -> Floats:
        reflectance: Callable[[Floats], Floats] = _stone
        if label != FOREIGN:
            amounts = rng.normal(1, (0.03, 0.05, 0.04, 0.05))
            reflectance = partial(_fruit, amounts, _DOSES[label] + rng.normal(0, 0.02))
        if self._unit == IDEAL:
            return reflectance(self._position)

        def absorbance(wavelengths: Floats) -> Floats:
            return -np.log10(reflectance(np.interp(wavelengths, self.wavelengths, self._position)))

        return np.asarray(10 ** -self._unit.sees(absorbance, self.wavelengths))

    def _off_centre(self, item: Item, line: int) -> Floats:
        """Each column's squared distance from the item's centre, in radii."""
        return ((np.arange(self.columns) - item.column) ** 2 + (line - item.line) ** 2) / item.radius**2

    def _scene(self, line: int, view: View) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """A spectrum for each lane, and how bright each column is; 0 stands for the bare belt."""
        spectra = np.ones((_LANES, len(self.wavelengths)), np.float32)
        shade = np.zeros((2, self.columns), np.float32)
        shade[0] = {"belt": _BELT_REFLECTANCE, "white": 1, "dark": 0}[view]
        for lane, item in enumerate(self.row(line // self.pitch) if view == "belt" else ()):
            spectra[lane] = item.spectrum
            distance = self._off_centre(item, line)
            inside = distance < 1
            shade[0, inside] = 3.0 * item.glossy * (distance[inside] < 0.01)
            shade[1, inside] = 1 - 0.35 * distance[inside]
        return spectra, shade


def _band(position: Floats, centre: float, width: float) -> Floats:
    return np.exp(-0.5 * ((position - centre) / width) ** 2)


def _stone(position: Floats) -> Floats:
    return 0.25 + 0.2 * position - 0.08 * _band(position, 0.8, 0.15)


def _fruit(amounts: Floats, dose: float, position: Floats) -> Floats:
    """The reflectance, where `position` runs from 0 to 1 along the axis."""
    band = partial(_band, position)
    carotenoid, chlorophyll, water, brightness = amounts
    absorbance = 1.3 * carotenoid * band(0.04, 0.13) + 0.7 * chlorophyll * band(0.47, 0.035)
    absorbance += water * (0.35 * band(0.95, 0.06) + 0.04 * band(0.73, 0.04))
    residue = band(0.26, 0.025) + 0.8 * band(0.34, 0.02) + 0.7 * band(0.58, 0.025) + band(0.83, 0.025)
    absorbance += 0.25 * dose * residue
    return np.asarray(0.68 * brightness * np.exp(-absorbance))


@njit(cache=True, nogil=True, error_model="numpy")
def _expose(white: Frames, dark: Frames, spectra: Frames, shade: Frames, noise: Frames, out: Frames) -> None:
    """Reflectance is grey (shade[0]) plus the lane's spectrum times shade[1]."""
    bands, columns = out.shape
    colour = np.zeros(columns, np.float32)
    pitch = columns // len(spectra)
    for band in range(bands):
        for lane in range(len(spectra)):
            colour[lane * pitch : (lane + 1) * pitch] = spectra[lane, band]
        for column in range(columns):
            signal = white[band, column] * (shade[0, column] + shade[1, column] * colour[column])
            spread = np.sqrt(np.float32(_READ_NOISE**2) + np.float32(_VARIANCE_PER_COUNT) * signal)
            counts = dark[band, column] + signal + spread * noise[band, column] + np.float32(0.5)
            out[band, column] = np.int32(min(counts, np.float32(FULL_SCALE)))
