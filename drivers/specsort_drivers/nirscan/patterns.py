"""Which mirror columns a section lights, and how its readings turn back into one intensity per wavelength."""

import math
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from specsort_drivers.nirscan.configuration import Section
from specsort_models.errors import DataError, ReadError
from specsort_models.units import Floats

Counts = NDArray[np.int64]

_LAST_COLUMN = 853
_MOST_SETS = 15
_LARGEST_ORDER = 251

# The firmware shuffles the columns of its S-matrices, and no formula for that is known. These are the
# columns that the factory configuration uses, recoverable from the MIT-licensed scans of Weiwei Jiang's
# IMWUT-NIRS-Liquid. The other orders exist only in TI's library, whose licence does not let us carry them.
FACTORY_ORDER = 79
# fmt: off
FACTORY_SHUFFLE = (
    5, 46, 61, 67, 24, 39, 78, 1, 50, 57, 64, 75, 58, 15, 71, 76, 37, 54, 47, 42, 11, 28, 21, 65, 77, 20,
    17, 25, 56, 59, 36, 23, 26, 72, 70, 45, 51, 43, 53, 14, 4, 12, 35, 10, 60, 30, 22, 66, 74, 48, 2, 44,
    34, 6, 18, 33, 69, 41, 63, 29, 8, 40, 19, 7, 0, 49, 52, 38, 16, 3, 27, 73, 55, 13, 31, 62,
)
# fmt: on


class UnknownHadamardError(ReadError):
    """A Hadamard scan that only the vendor's software can decode."""

    def __init__(self, section: Section) -> None:
        super().__init__(
            f"This scan ({section}) uses Hadamard patterns that are not public. Use any Column "
            "configuration, the factory Hadamard one (228 points, width 6), or the GUI's CSV export."
        )


class Calibration(NamedTuple):
    """A unit's own parabola from mirror column to wavelength."""

    c0: float
    c1: float
    c2: float

    def wavelength(self, column: Floats) -> Floats:
        return self.c2 * column * column + self.c1 * column + self.c0

    def column(self, wavelength: float) -> float:
        c0, c1, c2 = self
        discriminant = c1 * c1 - 4 * c2 * (c0 - wavelength)
        roots = []
        if c2 and discriminant >= 0:
            roots = [(-c1 + sign * math.sqrt(discriminant)) / (2 * c2) for sign in (1, -1)]
        elif c1 and not c2:
            roots = [(wavelength - c0) / c1]
        for root in roots:
            if 0 <= root <= _LAST_COLUMN:
                return root
        raise DataError(f"{wavelength} nm is outside the range that this unit is calibrated for.")


class HadamardSet(NamedTuple):
    """Points that are lit together, in `order` patterns."""

    points: range
    order: int


@dataclass(frozen=True)
class Layout:
    """One section on one unit. A Column section has no sets."""

    section: Section
    wavelengths: Floats
    sets: tuple[HadamardSet, ...]

    @property
    def patterns(self) -> int:
        return sum(each.order for each in self.sets) or self.section.points

    @property
    def decodable(self) -> bool:
        return all(s.order == FACTORY_ORDER and len(s.points) <= len(FACTORY_SHUFFLE) for s in self.sets)

    def decode(self, readings: Counts) -> Counts:
        """Intensities from one reading per pattern."""
        if not self.sets:
            return readings
        if not self.decodable:
            raise UnknownHadamardError(self.section)
        sums = readings.reshape(-1, FACTORY_ORDER) @ _factory_signs()
        # Set s owns points s, s + K, ..., so reading down the columns restores wavelength order.
        return (2 * sums.T.ravel()[: self.section.points] / (FACTORY_ORDER + 1)).astype(np.int64)


@lru_cache(maxsize=64)
def lay_out(section: Section, calibration: Calibration) -> Layout:
    first, last = calibration.column(section.start), calibration.column(section.end)
    steps = np.full(section.points, (last - first) / max(section.points - 1, 1))
    steps[0] = first
    # The firmware adds the step repeatedly; multiplying would round some points into the next column.
    columns = np.trunc(steps.cumsum())
    wavelengths = calibration.wavelength(columns - (0 if section.width % 2 else 0.5))
    wavelengths.flags.writeable = False
    return Layout(section, wavelengths, _sets(section, columns) if section.method == "hadamard" else ())


def s_matrix(order: int, shuffle: ArrayLike) -> Counts:
    """(patterns, points): 1 where a pattern lights a point."""
    patterns = np.arange(order)
    is_square = np.isin(patterns, patterns**2 % order).astype(np.int64)
    return is_square.take(np.add.outer(patterns, shuffle), mode="wrap")


@cache
def _factory_signs() -> Counts:
    return 2 * s_matrix(FACTORY_ORDER, FACTORY_SHUFFLE) - 1


def _sets(section: Section, columns: Floats) -> tuple[HadamardSet, ...]:
    for stride in range(1, _MOST_SETS + 1):
        # Like the firmware, leave the last pair unchecked.
        gaps = np.abs(columns[stride:] - columns[:-stride])[:-1] - section.width
        if gaps.size and gaps.min() >= 2:
            owned = [range(first, section.points, stride) for first in range(stride)]
            if len(owned[0]) <= _LARGEST_ORDER:
                return tuple(HadamardSet(points, _order(len(points))) for points in owned)
            break
    raise DataError(f"No Hadamard patterns fit {section}; use fewer points or a narrower width.")


def _order(points: int) -> int:
    """The smallest prime of the form 4k + 3 that has room for the points."""
    return next(n for n in count(3, 4) if n >= points and all(n % d for d in range(3, math.isqrt(n) + 1)))
