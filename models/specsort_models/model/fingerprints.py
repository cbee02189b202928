"""Hashes of spectra that survive rounding. They tell a copy, and are too short to give a spectrum back."""

import hashlib
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from numpy.typing import NDArray

from specsort_models.runtime.part import Part, Sizes, require
from specsort_models.units import Floats

_SUMS = 8
# A copy may have been saved with six digits; a second scan differs by more.
_TOLERANCE = 5e-6


@dataclass(frozen=True, eq=False)
class Fingerprints(Part):
    sums: Annotated[Floats, "fingerprints", "sums"]

    @classmethod
    def of(cls, y: Floats) -> Self:
        """Sums of each spectrum with fixed random signs, scaled so that noise keeps its size."""
        points = y.shape[1]
        bits = np.unpackbits(np.frombuffer(hashlib.shake_128(b"specsort").digest(points), np.uint8))
        return cls(y @ (2.0 * bits.reshape(points, _SUMS) - 1) / np.sqrt(points))

    def check(self, sizes: Sizes) -> None:
        super().check(sizes)
        require(sizes["sums"] == _SUMS, "its fingerprints have the wrong length")

    def matches(self, y: Floats) -> NDArray[np.bool_]:
        """(n,) which of these spectra have one of the fingerprints."""
        from scipy.spatial import KDTree  # serving never needs it

        size = np.abs(y).max(axis=1)
        found: NDArray[np.bool_] = size < 1e100
        distances = KDTree(self.sums).query(self.of(y[found]).sums, p=np.inf)[0]
        found[found] = distances <= _TOLERANCE * size[found]
        return found
