"""The first step of a moved model: it turns a spectrum into what the first instrument would have measured."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Self

import numpy as np

from specsort_models.runtime.measuring import padded, standardise
from specsort_models.runtime.part import Ints, Part, Sizes, require
from specsort_models.units import Floats


@dataclass(frozen=True, eq=False)
class Standardisation(Part):
    """`centre + d + (sensors @ d) @ patterns`, where d is `offset` plus the spectrum under `taps`.

    Each point has its own taps, which lie around it; past the axis the end point is repeated. The instrument
    measures the points from `covered[0]` up to `covered[1]`, and the others repeat the ends of those.
    """

    taps: Annotated[Floats, "taps", "points"]
    offset: Annotated[Floats, "points"]
    sensors: Annotated[Floats, "patterns?", "points"]
    patterns: Annotated[Floats, "patterns?", "points"]
    centre: Annotated[Floats, "points"]
    covered: Annotated[Ints, "ends"]

    @classmethod
    def pointwise(cls, taps: Floats, offset: Floats, centre: Floats) -> Self:
        nothing = np.zeros((0, len(offset)))
        return cls(taps, offset, nothing, nothing, centre, np.array([0, len(offset)]))

    def check(self, sizes: Sizes) -> None:
        super().check(sizes)
        require(sizes["taps"] % 2 == 1 and sizes["ends"] == 2, "the standardisation has the wrong shape")
        first, stop = self.covered
        require(0 <= first < stop - 1 < sizes["points"], "the standardisation is not on the axis")

    def apply(self, y: Floats) -> Floats:
        """Of float64 spectra on the points in use, C-contiguous and writable."""
        return standardise(y, *self._arrays)

    @cached_property
    def _arrays(self) -> tuple[Floats, ...]:
        return tuple(
            map(padded, (self.taps, np.array([self.offset, self.centre]), self.sensors, self.patterns))
        )
