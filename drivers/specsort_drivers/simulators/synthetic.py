"""Made-up spectra with plausible bands, differences between samples, scatter and noise."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from specsort_drivers.simulators.unit import IDEAL, Unit
from specsort_models.errors import DataError
from specsort_models.spectra import Spectra
from specsort_models.units import Floats, XUnit, YUnit

# A material that no training set holds, to show the verdict `unknown`.
FOREIGN = "plastic"


def nature_of(label: str, sample: str) -> np.random.Generator:
    """The same name is the same physical sample, on any unit and with any seed."""
    return np.random.default_rng(zlib.crc32(f"{label}/{sample}".encode()))


class Constituent(NamedTuple):
    """Bands as (centre, width, height) in cm-1, and how much the amount varies between samples."""

    bands: Sequence[tuple[float, float, float]]
    spread: float

    def profile(self, x: Floats) -> Floats:
        centre, width, height = np.array(self.bands).T[..., None]
        profile: Floats = (height * np.exp(-0.5 * ((x - centre) / width) ** 2)).sum(axis=0)
        return profile


@dataclass(frozen=True)
class Produce:
    """Classes as mixtures of constituents, and the noise of the instrument as (cm-1, deviation) points."""

    constituents: Mapping[str, Constituent]
    mixtures: Mapping[str, Mapping[str, float]]
    baseline: float
    noise: Sequence[tuple[float, float]]
    # The constituents that a lab measures: the percentage that an amount of 1 is.
    percentages: Mapping[str, float] = field(default_factory=dict)

    @property
    def classes(self) -> list[str]:
        return [label for label in self.mixtures if label != FOREIGN]

    def composition(self, label: str, sample: str) -> dict[str, float]:
        """A sample's name fixes it."""
        if label not in self.mixtures:
            raise DataError(f"The simulator has no {label!r}; it has: {', '.join(self.mixtures)}.")
        nature = nature_of(label, sample)
        mixture = self.mixtures[label].items()
        return {name: amount * nature.normal(1, self.constituents[name].spread) for name, amount in mixture}

    def reference_value(self, name: str, label: str, sample: str) -> float:
        """In percent, with the error of a lab's reference method."""
        error = np.random.default_rng(zlib.crc32(f"{label}/{sample}/{name}".encode())).normal(0, 0.02)
        return round(self.percentages[name] * self.composition(label, sample)[name] + error, 2)

    def _bands(self, composition: Mapping[str, float], x: Floats) -> Floats:
        y: Floats = np.zeros_like(x)
        for name, amount in composition.items():
            y += amount * self.constituents[name].profile(x)
        return y

    def absorbance(
        self, x: Floats, label: str, sample: str, scan: np.random.Generator, unit: Unit = IDEAL
    ) -> Floats:
        """One scan. Contact, baseline and noise change each time."""
        y = unit.sees(partial(self._bands, self.composition(label, sample)), x)
        tilt = (x - x.mean()) / np.ptp(x)
        y *= scan.normal(1, 0.04)
        y += self.baseline * (scan.normal(1, 0.1) + scan.normal(0, 0.02) * tilt)
        y += scan.normal(0, np.interp(x, *np.transpose(self.noise)))
        return y

    def training_set(
        self, x: Floats, y_unit: YUnit, seed: int, samples: int = 20, scans: int = 2, unit: Unit = IDEAL
    ) -> Spectra:
        random = np.random.default_rng([seed, 1])
        rows = [
            (label, f"{label} {seed}-{number:02}")
            for label in self.classes
            for number in range(1, samples + 1)
            for _ in range(scans)
        ]
        return Spectra(
            x,
            [self.absorbance(x, label, sample, random, unit) for label, sample in rows],
            x_unit=XUnit.WAVENUMBER,
            y_unit=y_unit,
            labels=[label for label, _ in rows],
            samples=[sample for _, sample in rows],
            quantities={
                name: [self.reference_value(name, *row) for row in rows] for name in self.percentages
            },
            quantity_units=dict.fromkeys(self.percentages, "%"),
            simulated=True,
        )


_LEAF = {"water": 1.0, "wax": 1.0, "sugars": 1.0, "protein": 1.0}
CABBAGE = Produce(
    constituents={
        "water": Constituent([(3350, 150, 0.27), (3220, 90, 0.07), (1637, 38, 0.12), (640, 140, 0.3)], 0.03),
        "wax": Constituent([(2916, 11, 0.11), (2848, 8, 0.08), (1463, 9, 0.03), (720, 7, 0.02)], 0.08),
        "sugars": Constituent(
            [(1150, 18, 0.015), (1100, 20, 0.03), (1045, 28, 0.06), (1245, 22, 0.015)], 0.07
        ),
        "protein": Constituent([(1650, 22, 0.025), (1545, 22, 0.02), (1405, 25, 0.015)], 0.08),
        # Lambda-cyhalothrin: ester C=O, aromatic rings, C-F and C-O stretches.
        "residue": Constituent(
            [
                (1728, 9, 0.03),
                (1587, 7, 0.014),
                (1487, 7, 0.02),
                (1290, 11, 0.02),
                (1130, 13, 0.04),
                (955, 7, 0.01),
            ],
            0.05,
        ),
        "polymer": Constituent([(2950, 25, 0.2), (1715, 12, 0.4), (1240, 25, 0.35), (725, 9, 0.3)], 0.03),
    },
    mixtures={
        "no residue": _LEAF,
        "low residue": _LEAF | {"residue": 0.25},
        "medium residue": _LEAF | {"residue": 0.55},
        "high residue": _LEAF | {"residue": 1.0},
        FOREIGN: {"polymer": 1.0},
    },
    baseline=0.01,
    # The diamond absorbs between 1950 and 2250 cm-1.
    noise=[(1900, 1.1e-4), (1950, 3.3e-4), (2250, 3.3e-4), (2350, 1.1e-4), (3400, 1.1e-4), (3800, 2.2e-4)],
)

MILK = Produce(
    constituents={
        "water": Constituent([(5170, 170, 0.3), (6880, 300, 0.2), (8400, 300, 0.03), (3800, 450, 0.3)], 0.01),
        "fat": Constituent([(4260, 25, 0.03), (4335, 25, 0.035), (5680, 35, 0.015), (5795, 40, 0.022)], 0.03),
        "protein": Constituent([(4600, 50, 0.025), (4865, 55, 0.022), (6650, 90, 0.01)], 0.02),
        "lactose": Constituent([(4400, 45, 0.015), (4770, 70, 0.02), (6330, 130, 0.01)], 0.02),
        "unsaturated": Constituent([(4665, 20, 0.008), (5855, 25, 0.007), (8570, 60, 0.003)], 0.05),
        "polymer": Constituent([(4250, 40, 0.4), (5700, 70, 0.25), (7100, 90, 0.06), (8250, 90, 0.12)], 0.03),
    },
    mixtures={
        "plain": {"water": 1.0, "fat": 1.0, "protein": 1.0, "lactose": 1.0, "unsaturated": 0.5},
        "premium": {"water": 0.98, "fat": 1.25, "protein": 1.2, "lactose": 1.0, "unsaturated": 0.6},
        "organic": {"water": 0.99, "fat": 1.08, "protein": 1.08, "lactose": 0.95, "unsaturated": 1.0},
        "skimmed": {"water": 1.03, "fat": 0.1, "protein": 1.03, "lactose": 1.05, "unsaturated": 0.05},
        FOREIGN: {"polymer": 1.0},
    },
    baseline=0.25,
    noise=[(4000, 9e-5), (5500, 2e-5), (7500, 2e-5), (10000, 9e-5)],
    percentages={"fat": 3.5, "protein": 3.3},
)
