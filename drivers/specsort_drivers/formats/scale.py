"""Formats that say "transmittance" or "reflectance" do not say whether it is a fraction or a percentage."""

import numpy as np

from specsort_drivers.read_options import ReadOptions
from specsort_models.units import Floats, YUnit, parse_y_unit

_IN_PERCENT = {
    YUnit.TRANSMITTANCE: YUnit.PERCENT_TRANSMITTANCE,
    YUnit.REFLECTANCE: YUnit.PERCENT_REFLECTANCE,
}


def with_scale(unit: YUnit | None, y: Floats, options: ReadOptions) -> YUnit | None:
    """The option decides, or else the values."""
    if unit is None or unit not in _IN_PERCENT:
        return unit
    if options.y_unit and (given := parse_y_unit(options.y_unit)) in (unit, _IN_PERCENT[unit]):
        return given
    return _IN_PERCENT[unit] if seems_percent(y) else unit


def seems_percent(y: Floats) -> bool:
    """A fraction passes 2 in a few noisy points at most."""
    return bool(np.count_nonzero(y > 2) > 0.1 * y.size)
