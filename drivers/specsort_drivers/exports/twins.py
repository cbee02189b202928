"""Recognise a measurement that was saved again, in another format or in a file that grew."""

import numpy as np
from numpy.typing import NDArray

from specsort_models.errors import AxisError
from specsort_models.spectra import Spectra
from specsort_models.units import Floats, convert_x, convert_y

# OMNIC pads a text export with a row at either end.
_PADDING_POINTS = 2
_SINGLE_PRECISION = 2e-6


def repeated(found: Spectra, stored: Spectra) -> NDArray[np.bool_]:
    """Which of the found spectra are, value for value, among the stored."""
    same_axis = np.array_equal(found.x, stored.x) and found.y_unit == stored.y_unit
    known = {row.tobytes() for row in stored.y} if same_axis else set()
    return np.array([row.tobytes() in known for row in found.y])


def twinned(found: Spectra, stored: Spectra, tolerance: float) -> NDArray[np.bool_]:
    """Which of the found spectra are among the stored, but for a format's rounding and units."""
    twins = np.zeros(len(found), dtype=np.bool_)
    try:
        ours, theirs = shared_points(convert_x(found.x, found.x_unit, stored.x_unit), stored.x)
        values, known = convert_y(found.y, found.y_unit, stored.y_unit)[:, ours], stored.y[:, theirs]
    except AxisError:
        return twins
    if len(ours) < max(len(found.x) - _PADDING_POINTS, 1):
        return twins
    middle = len(ours) // 2
    for index, row in enumerate(values):
        likely = known[
            np.isclose(known[:, middle], row[middle], _SINGLE_PRECISION, tolerance, equal_nan=True)
        ]
        twins[index] = np.isclose(likely, row, _SINGLE_PRECISION, tolerance, equal_nan=True).all(axis=1).any()
    return twins


def shared_points(x: Floats, grid: Floats) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Indices into x, and into an ascending grid, of the points that both have."""
    nearest = np.searchsorted((grid[1:] + grid[:-1]) / 2, x)
    shared = np.flatnonzero(np.abs(grid[nearest] - x) <= 0.1 * np.diff(grid).min())
    return shared, nearest[shared]
