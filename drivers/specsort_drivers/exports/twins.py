"""Recognise a measurement that was saved again: in another format, with other decimals, or in a table."""

import numpy as np
from numpy.typing import NDArray

from specsort_models.errors import AxisError
from specsort_models.spectra import Spectra
from specsort_models.units import Floats, convert_x, convert_y

Indices = NDArray[np.intp]

# OMNIC pads a text export with a row at either end.
_PADDING_POINTS = 2
_FEWEST_KNOWN = 16
_SINGLE_PRECISION = 2e-6
_MOST_DECIMALS = 12
# Of the last digit: half, and a little more for a value that was rounded twice.
_ROUNDING = 0.6


def matches(found: Spectra, stored: Spectra, tolerances: Floats, points: Indices | None = None) -> Indices:
    """For each found spectrum, the index of the stored one that it repeats, or -1.

    A stored spectrum with a tolerance is from a twin. One without is from the same file, and must be
    equal but for rounding, however alike a new measurement may be. Only equal rows share a stored one.
    With `points`, the stored spectra are known only there.
    """
    indices = np.full(len(found), -1)
    try:
        ours, theirs = _common_points(convert_x(found.x, found.x_unit, stored.x_unit), stored.x)
        usable = slice(None) if points is None else np.isin(theirs, points)
        values = convert_y(found.y, found.y_unit, stored.y_unit)[:, ours[usable]]
        known = stored.y[:, theirs[usable]]
    except AxisError:
        return indices
    if not len(ours) or known.shape[1] < min(len(ours), _FEWEST_KNOWN):
        return indices
    # A twin that is wider holds more than the stored one does.
    free = (tolerances == 0) | (len(ours) >= len(found.x) - 2 * _PADDING_POINTS)
    equal: dict[bytes, list[int]] = {}
    for index in np.flatnonzero(free).tolist():
        equal.setdefault(known[index].tobytes(), []).append(index)
    for index, row in enumerate(values):
        if same := equal.get(row.tobytes()):
            indices[index] = same.pop(0) if len(same) > 1 else same[0]
    free[indices[indices >= 0]] = False
    new, left = np.flatnonzero(indices < 0), np.flatnonzero(free)
    if len(new) and len(left):
        near = _nearly_equal(values[new], known[left], tolerances[left])
        indices[new] = np.where(near < 0, -1, left[near])
    return indices


def shared_points(x: Floats, grid: Floats) -> tuple[Indices, Indices]:
    """Indices into x, and into an ascending grid, of the points that both have."""
    nearest = np.searchsorted((grid[1:] + grid[:-1]) / 2, x)
    shared = np.flatnonzero(np.abs(grid[nearest] - x) <= 0.1 * np.diff(grid).min())
    return shared, nearest[shared]


def _common_points(x: Floats, grid: Floats) -> tuple[Indices, Indices]:
    """The points to compare; none, unless one axis is the other or a part of it."""
    if len(x) == len(grid) and np.abs(x - grid).max() <= np.diff(grid).min() / 2:
        return np.arange(len(x)), np.arange(len(x))
    ours, theirs = shared_points(x, grid)
    # The shorter one may be a piece that ends inside a number.
    inner = slice(1, -1) if len(ours) >= min(len(x), len(grid)) - _PADDING_POINTS else slice(0)
    return ours[inner], theirs[inner]


def _nearly_equal(values: Floats, known: Floats, tolerances: Floats) -> Indices:
    indices, free = np.full(len(values), -1), np.ones(len(known), np.bool_)
    our_digits, their_digits = _last_digits(values), _last_digits(known)
    their_finest, middle = their_digits.min(axis=1), values.shape[1] // 2
    for index, (row, digits) in enumerate(zip(values, our_digits, strict=True)):
        likely = np.flatnonzero(free)
        for points in (slice(middle, middle + 1), slice(None)):
            theirs, tolerance = known[likely, points], tolerances[likely, None]
            is_rounded = their_finest[likely, None] != digits.min()
            rounding = _ROUNDING * np.maximum(their_digits[likely, points], digits[points]) * is_rounded
            allowed = np.maximum(rounding, tolerance + (tolerance > 0) * _SINGLE_PRECISION * abs(row[points]))
            close = np.isclose(theirs, row[points], 0, np.nan_to_num(allowed), equal_nan=True)
            likely = likely[close.all(axis=1)]
        if len(likely):
            indices[index], free[likely[0]] = likely[0], False
    return indices


def _last_digits(values: Floats) -> Floats:
    """What the last digit of each value is worth, or 0 for a value that was never rounded."""
    digits = np.zeros_like(values)
    with np.errstate(all="ignore"):
        for decimals in range(_MOST_DECIMALS, -1, -1):
            digits[values.round(decimals) == values] = 10.0**-decimals
    return digits
