"""MATLAB files up to version 7: matrices with an axis beside them, and Eigenvector DataSets."""

import re
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from specsort_drivers.formats.headings import distinct
from specsort_drivers.formats.limits import (
    MAX_POINTS,
    check_shape,
    check_text_cells,
)
from specsort_drivers.formats.matlab_variables import Arrays, of_version_4, of_version_5
from specsort_drivers.formats.smoothness import LEAST_SIDE, seems_turned
from specsort_drivers.formats.tables.axes import (
    FEW_POINTS,
    LOWEST_AXIS,
    axis_headings,
    axis_numbers,
    is_ordered,
    likeness,
)
from specsort_drivers.formats.unit_names import fold, names_axis, x_unit_in
from specsort_drivers.read_options import ReadOptions
from specsort_models.errors import ReadError
from specsort_models.spectra import Spectra
from specsort_models.units import Floats

_DATASET_FIELDS = {"label.rows": "sample", "class.rows": "class", "ObjLabels": "name", "names": "name"}
_AXIS_NAME = re.compile(r"^(?:w[lnv]?s?|v|xaxis)\d*$|wave|band|axis|freq|varlab")


class _Axis(NamedTuple):
    """`x` belongs to the `columns` among `size` places. The `others` are headings such as "class"."""

    name: str
    x: Floats
    size: int
    columns: list[int] | slice
    others: dict[int, str]
    credit: int


def read(data: bytes, options: ReadOptions) -> list[Spectra]:
    return _read(of_version_5(data), options)


def read_version_4(data: bytes, options: ReadOptions) -> list[Spectra]:
    return _read(of_version_4(data), options)


def _read(arrays: Arrays, options: ReadOptions) -> list[Spectra]:
    sides = {side for array in arrays.values() if array.dtype.kind != "U" for side in array.shape}
    axes = {name: axis for name, array in arrays.items() if (axis := _as_axis(name, array, sides))}
    found = {}
    for name, array in arrays.items():
        is_values = array.dtype.kind != "U" and array.ndim in (1, 2) and array.size and name not in axes
        if is_values and (axis := _axis_of(name, array, axes, options)):
            found[name.removesuffix(".data")] = name, axis
    # Beside a matrix, a lone vector of that length is its mean or the like, or a property of the samples.
    matrices = [variable for variable, (name, _) in found.items() if arrays[name].ndim == 2]
    if not matrices:
        shapes = [
            array.shape for array in arrays.values() if array.ndim == 2 and min(array.shape) >= LEAST_SIDE
        ]
        found = {
            name: pair for name, pair in found.items() if not any(pair[1].size in shape for shape in shapes)
        }
    if not found:
        raise ReadError(
            "It holds no matrix with a vector of wavenumbers or wavelengths of the same length. Give the "
            "first and last x, as in “axis: 850:1050”; or, if a vector is the axis after all, “layout”."
        )
    if options.variable is not None and options.variable not in found:
        raise ReadError(f"It has no spectra in {options.variable!r}, but in {', '.join(map(repr, found))}.")
    wanted = (matrices or list(found)) if options.variable is None else [options.variable]
    return [_spectra(variable, *found[variable], arrays, options) for variable in wanted]


def _as_axis(name: str, array: NDArray[Any], sides: set[int]) -> _Axis | None:
    """Numbers in order, or headings that hold them; but no mere count, such as a DataSet's included rows."""
    if array.ndim != 1 or not 3 <= len(array) <= MAX_POINTS or len(array) not in sides:
        return None
    is_named = names_axis(own := name.rpartition(".")[2]) or bool(_AXIS_NAME.search(fold(own)))
    columns: list[int] | slice = slice(None)
    others = {}
    if array.dtype.kind == "U":
        texts = [text.strip() for text in array.tolist()]
        columns, numbers = axis_headings(texts)
        if len(columns) < max(3, len(texts) / 2):
            return None
        x, others = axis_numbers(numbers), {at: texts[at] for at in sorted({*range(len(texts))} - {*columns})}
    else:
        x = array.astype(np.float64)
    steps = np.diff(x)
    if not (is_ordered(x) and steps.all()) or (x[0] <= 1 and (steps == 1).all()):
        return None
    is_own = name.endswith(".axisscale.columns")
    credit = likeness(x) + 2 * (is_named or is_own) - bool(x.min() < LOWEST_AXIS)
    return _Axis(name, x, len(array), columns, others, credit)


def _axis_of(name: str, array: NDArray[Any], axes: dict[str, _Axis], options: ReadOptions) -> _Axis | None:
    owner = name.rpartition(".")[0]
    if own := axes.get(f"{owner}.axisscale.columns"):
        return own if name.endswith(".data") and own.size == array.shape[-1] else None
    lengths = {"rows": array.shape[-1:], "columns": array.shape[:1], None: array.shape}[options.layout]
    fitting = [axis for axis in axes.values() if axis.size in lengths and ".axisscale." not in axis.name]
    if options.axis:
        fitting = [axis for axis in fitting if axis.credit >= 2]
        if not fitting and array.ndim == 2 and (size := lengths[-1]) >= FEW_POINTS:
            check_shape(1, size)
            return _Axis("", np.arange(1.0, size + 1), size, slice(None), {}, 0)
    if array.ndim == 2 and not options.layout:
        # A sorted property, such as protein, is in order too.
        fitting = [axis for axis in fitting if axis.credit >= 3 or _bears_out(axis, array)]
    return max(
        fitting,
        key=lambda axis: (
            axis.credit >= 1,
            axis.name.rpartition(".")[0] == owner,
            axis.credit,
            axis.size,
            np.ptp(axis.x),
        ),
        default=None,
    )


def _bears_out(axis: _Axis, array: NDArray[Any]) -> bool:
    y = array if array.shape[1] == axis.size else array.T
    if axis.credit <= 0 and axis.x.min() < LOWEST_AXIS and min(y.shape) < LEAST_SIDE:
        return False  # too small to tell, and no likely axis
    return y.shape[0] == y.shape[1] or not seems_turned(y)


def _spectra(variable: str, name: str, axis: _Axis, arrays: Arrays, options: ReadOptions) -> Spectra:
    y = np.atleast_2d(arrays[name])
    if y.shape == (axis.size, axis.size) and not options.layout and ".axisscale." not in axis.name:
        raise ReadError(
            f"{variable!r} is square. Say whether its spectra are “layout: rows” or “layout: columns”."
        )
    if y.shape[1] != axis.size or (options.layout == "columns" and len(y) == axis.size):
        y = y.T
    check_shape(*y.shape)
    owner = name.rpartition(".")[0]
    beside = [(heading or f"column {at + 1}", y[:, at]) for at, heading in axis.others.items()]
    for other, array in arrays.items():
        heading = other.removeprefix(f"{owner}.")
        heading = _DATASET_FIELDS.get(heading, heading)
        if array.shape == (len(y),) and other not in (name, axis.name) and "." not in heading:
            beside.append((heading, array))
    check_text_cells(len(y), len(beside))
    columns = {
        heading: [cell.strip() if isinstance(cell, str) else f"{cell:.15g}" for cell in array.tolist()]
        for heading, (_, array) in zip(distinct([heading for heading, _ in beside]), beside, strict=True)
    }
    metadata = [
        {"variable": variable, "columns": {heading: texts[row] for heading, texts in columns.items()}}
        for row in range(len(y))
    ]
    return Spectra(axis.x, y[:, axis.columns], x_unit=x_unit_in(axis.name), metadata=metadata)
