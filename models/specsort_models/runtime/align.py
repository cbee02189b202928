"""Bringing spectra onto a model's axis, by linear interpolation and never by extrapolation."""

import numpy as np
from numpy.typing import NDArray

from specsort_models.errors import AxisError
from specsort_models.spectra import describe_axis
from specsort_models.units import Floats, XUnit, convert_x

# Axes are exported with few digits, so "one step" needs a little slack.
_ONE_STEP = 1.01


class Resampler:
    """Maps values on one axis to the `kept` points of a model's: `y[left] * (1 - share) + y[right] * share`.

    An end of the source that falls short by at most one step of the target holds its edge value. So
    do the points outside the `needed` ones.
    """

    def __init__(
        self,
        source: Floats,
        source_unit: XUnit | None,
        axis: Floats,
        target_unit: XUnit | None,
        kept: NDArray[np.int64],
        needed: slice,
    ) -> None:
        converted = convert_x(source, source_unit, target_unit)
        order = np.argsort(converted)
        ascending = converted[order]
        # Headings and exports often hold the model's axis with fewer digits, and resampling would shift them.
        if _is_rounded(ascending, axis):
            ascending = axis
        whole = axis[kept]
        target = whole[needed]
        short_start = ascending[0] - target[0] > _ONE_STEP * (target[1] - target[0])
        short_end = target[-1] - ascending[-1] > _ONE_STEP * (target[-1] - target[-2])
        if short_start or short_end:
            covered, wanted = describe_axis(source, source_unit), describe_axis(target, target_unit)
            if converted is not source:
                covered += f" ({describe_axis(converted, target_unit)})"
            hint = (
                "" if source_unit and target_unit else " If the two are in different units, state both units."
            )
            raise AxisError(f"The spectrum covers {covered}, but the model needs {wanted}.{hint}")
        position = np.interp(whole.clip(target[0], target[-1]), ascending, np.arange(len(ascending)))
        # Where a point is hit exactly both indices name it, so a NaN beside it does not spread.
        self.left, self.right = order[np.floor(position).astype(int)], order[np.ceil(position).astype(int)]
        self.share: Floats = position % 1

    def __call__(self, y: Floats) -> Floats:
        left = y.take(self.left, axis=1)
        values: Floats = y.take(self.right, axis=1)
        with np.errstate(invalid="ignore", over="ignore"):
            values -= left
            values *= self.share
            values += left
        return values


def _is_rounded(x: Floats, axis: Floats) -> bool:
    """Whether x is the axis with at most three decimals. Spreadsheets round a half up, and NumPy to even."""
    return len(x) == len(axis) and any(
        np.array_equal(x, x.round(digits)) and np.abs(x - axis).max() < 0.500001 / 10**digits
        for digits in range(4)
    )
