"""How one unit of an instrument differs from the next."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from specsort_models.errors import DataError
from specsort_models.units import Floats

Absorbance = Callable[[Floats], Floats]

_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(15)


@dataclass(frozen=True)
class Unit:
    """The defaults are the ideal unit. `shift` and `blur` are in the axis's own cm-1 or nm.

    Bands appear `shift` higher on the axis, and absorbance is multiplied by `gain`. `baseline` is an
    absorbance that is added at the middle of the axis; it bows to twice that at the ends. `blur` is the
    standard deviation of a Gaussian that lowers the resolution.
    """

    shift: float = 0.0
    gain: float = 1.0
    baseline: float = 0.0
    blur: float = 0.0

    def __post_init__(self) -> None:
        finite = np.isfinite([self.shift, self.gain, self.baseline, self.blur]).all()
        if not finite or self.gain <= 0 or self.blur < 0:
            raise DataError("A unit needs finite numbers, a gain above 0 and a blur of at least 0.")

    def sees(self, absorbance: Absorbance, x: Floats, ends: tuple[float, float] | None = None) -> Floats:
        """A sample's absorbance as this unit finds it. `ends` are the axis's, where `x` is a part of it."""
        at = x - self.shift
        if self.blur:
            y = np.average([absorbance(at + self.blur * node) for node in _NODES], axis=0, weights=_WEIGHTS)
        else:
            y = absorbance(at)
        position = np.interp(x, ends or (x.min(), x.max()), (-1, 1))
        return np.asarray(self.gain * y + self.baseline * (1 + position**2))


IDEAL = Unit()
