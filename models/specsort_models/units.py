"""Units of the two axes: their spellings, and the conversions between them."""

import re
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from specsort_models.errors import AxisError

Floats = NDArray[np.float64]


class XUnit(StrEnum):
    WAVENUMBER = "cm-1"
    NANOMETRE = "nm"
    MICROMETRE = "um"
    RAMAN_SHIFT = "raman shift"


class YUnit(StrEnum):
    ABSORBANCE = "absorbance"
    LOG_INVERSE_REFLECTANCE = "log(1/R)"
    TRANSMITTANCE = "transmittance"
    PERCENT_TRANSMITTANCE = "percent transmittance"
    REFLECTANCE = "reflectance"
    PERCENT_REFLECTANCE = "percent reflectance"
    KUBELKA_MUNK = "kubelka-munk"
    INTENSITY = "intensity"
    SINGLE_BEAM = "single beam"
    INTERFEROGRAM = "interferogram"


NEVER_CLASSIFIED = frozenset({YUnit.SINGLE_BEAM, YUnit.INTERFEROGRAM})

_X_SPELLINGS = {
    XUnit.WAVENUMBER: ("1/cm", "wavenumber", "wavenumbers", "cm⁻¹"),
    XUnit.NANOMETRE: ("nanometer", "nanometers", "nanometre", "nanometres"),
    XUnit.MICROMETRE: ("µm", "micrometer", "micrometers", "micrometre", "micrometres", "micron", "microns"),
}
_Y_SPELLINGS = {
    YUnit.ABSORBANCE: ("a", "abs", "au"),
    YUnit.TRANSMITTANCE: ("t",),
    YUnit.PERCENT_TRANSMITTANCE: ("%t", "t%", "%transmittance", "transmittance%"),
    YUnit.REFLECTANCE: ("r",),
    YUnit.PERCENT_REFLECTANCE: ("%r", "r%", "%reflectance", "reflectance%"),
    YUnit.KUBELKA_MUNK: ("km",),
    YUnit.INTENSITY: ("counts",),
    YUnit.SINGLE_BEAM: ("background",),
}


def _squeeze(text: str) -> str:
    return re.sub(r"[\s_()\[\]^-]", "", text.casefold())


_X_UNITS = {_squeeze(name): unit for unit in XUnit for name in (unit, *_X_SPELLINGS.get(unit, ()))}
_Y_UNITS = {_squeeze(name): unit for unit in YUnit for name in (unit, *_Y_SPELLINGS.get(unit, ()))}


def parse_x_unit(text: str) -> XUnit:
    if unit := _X_UNITS.get(_squeeze(text)):
        return unit
    raise AxisError(f"{text!r} is not an x unit; use one of: {', '.join(XUnit)}.")


def parse_y_unit(text: str) -> YUnit:
    if unit := _Y_UNITS.get(_squeeze(text)):
        return unit
    raise AxisError(f"{text!r} is not a y unit; use one of: {', '.join(YUnit)}.")


_NANOMETRES_IN = {XUnit.NANOMETRE: 1.0, XUnit.MICROMETRE: 1e3}


def convert_x(x: Floats, source: XUnit | None, target: XUnit | None) -> Floats:
    """Express an axis in another unit, point by point, so it may come back descending.

    A unit that is not stated (None) is taken to be the other one.
    """
    if source is None or target is None or source == target:
        return x
    if XUnit.RAMAN_SHIFT in (source, target):
        raise AxisError(f"An axis in {source} cannot be converted to {target}.")
    if (x <= 0).any():
        raise AxisError(f"An axis in {source} with values of zero or less cannot be converted to {target}.")
    nanometres = 1e7 / x if source == XUnit.WAVENUMBER else x * _NANOMETRES_IN[source]
    return 1e7 / nanometres if target == XUnit.WAVENUMBER else nanometres / _NANOMETRES_IN[target]


_LOGARITHMIC = {YUnit.ABSORBANCE, YUnit.LOG_INVERSE_REFLECTANCE}
_FULL_SCALE = {
    YUnit.TRANSMITTANCE: 1.0,
    YUnit.PERCENT_TRANSMITTANCE: 100.0,
    YUnit.REFLECTANCE: 1.0,
    YUnit.PERCENT_REFLECTANCE: 100.0,
}


def convert_y(y: Floats, source: YUnit | None, target: YUnit | None) -> Floats:
    """Express values in another unit. A ratio of zero or less has no logarithm and becomes non-finite.

    A unit that is not stated (None) is taken to be the other one. Vendors label ATR and diffuse
    measurements as transmittance or reflectance alike, so the two convert to each other.
    """
    if source is None or target is None or source == target or {source, target} == _LOGARITHMIC:
        return y
    if not {source, target} <= _LOGARITHMIC | _FULL_SCALE.keys():
        raise AxisError(f"Values in {source} cannot be converted to {target}.")
    with np.errstate(all="ignore"):
        ratio = np.power(10.0, -y) if source in _LOGARITHMIC else y / _FULL_SCALE[source]
        return -np.log10(ratio) if target in _LOGARITHMIC else ratio * _FULL_SCALE[target]
