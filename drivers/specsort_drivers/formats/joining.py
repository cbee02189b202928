"""Several files' spectra as one set."""

from collections import Counter
from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from specsort_models.errors import AxisError
from specsort_models.spectra import Spectra, describe_axis
from specsort_models.units import Floats, convert_x, convert_y

_Key = TypeVar("_Key")


def are_twins(one: Spectra, other: Spectra) -> bool:
    """Whether two exports hold the same measurement, but for its unit and their rounding."""
    if len(one) != len(other) or not _same_axis(one.x, other.x):
        return False
    try:
        y = convert_y(one.y, one.y_unit, other.y_unit)
    except AxisError:
        return False
    return bool(np.isclose(y, other.y, rtol=1e-3, atol=1e-3, equal_nan=True).mean() > 0.95)


def _same_axis(one: Floats, other: Floats) -> bool:
    """Equal but for the rounding of an export."""
    if len(one) != len(other):
        return False
    return one.tobytes() == other.tobytes() or bool(np.abs(one - other).max() < 0.05 * np.diff(one).min())


def join(parts: Sequence[Spectra]) -> Spectra:
    """All on the axis and in the units that most of the spectra have."""
    if len(parts) == 1:
        return parts[0]
    x_unit = _commonest([part.x_unit for part in parts], parts)
    y_unit = _commonest([part.y_unit for part in parts], parts)
    axes = [convert_x(part.x, part.x_unit, x_unit) for part in parts]
    keys = [(len(axis), round(axis[0]), round(axis[-1])) for axis in axes]
    usual = keys.index(_commonest(keys, parts) or keys[0])
    x = np.sort(axes[usual])
    rows = []
    for part, axis in zip(parts, axes, strict=True):
        try:
            y = convert_y(part.y, part.y_unit, y_unit)
            rows.append(y if _same_axis(x, axis) else _resampled(Spectra(axis, y, x_unit=x_unit), x))
        except AxisError as error:
            raise AxisError(f"{_source(part)} does not go with {_source(parts[usual])}. {error}") from None
    labels = [part.labels for part in parts if part.labels is not None]
    return Spectra(
        x,
        np.concatenate(rows),
        x_unit=x_unit,
        y_unit=y_unit,
        samples=[
            own for part in parts for own in ([""] * len(part) if part.samples is None else part.samples)
        ],
        labels=np.concatenate(labels) if len(labels) == len(parts) else None,
        metadata=[entry for part in parts for entry in part.metadata],
        simulated=any(part.simulated for part in parts),
    )


def _commonest(keys: Sequence[_Key | None], parts: Sequence[Spectra]) -> _Key | None:
    counts: Counter[_Key] = Counter()
    for key, part in zip(keys, parts, strict=True):
        if key is not None:
            counts[key] += len(part)
    return max(counts, key=counts.__getitem__, default=None)


def _resampled(part: Spectra, x: Floats) -> Floats:
    step = 1.001 * max(np.diff(part.x).max(), np.diff(x).max())
    if part.x[0] - x[0] > step or x[-1] - part.x[-1] > step:
        raise AxisError(
            f"It covers {describe_axis(part.x, part.x_unit)}, not {describe_axis(x, part.x_unit)}."
        )
    return np.array([np.interp(x, part.x, row) for row in part.y])


def _source(part: Spectra) -> str:
    return "/".join(filter(None, (part.metadata[0].get("folder"), part.metadata[0]["file"])))
