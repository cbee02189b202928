"""MATLAB files up to version 7: matrices with an axis vector beside them, and Eigenvector DataSets."""

import io
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from specsort_drivers.formats.binary import require, unpack
from specsort_drivers.formats.limits import MAX_UNPACKED_BYTES, check_shape
from specsort_drivers.formats.sandbox import unpack_in_subprocess
from specsort_drivers.formats.unit_names import x_unit_in
from specsort_drivers.read_options import ReadOptions
from specsort_models.errors import LimitError, ReadError
from specsort_models.spectra import Spectra

_Arrays = dict[str, NDArray[Any]]
_COMPRESSED = 15
_DATASET_FIELDS = {"label.rows": "sample", "class.rows": "class"}


def read(data: bytes, options: ReadOptions) -> list[Spectra]:
    _check_sizes(data)
    with np.load(io.BytesIO(unpack_in_subprocess("matlab", data))) as packed:
        arrays = {str(name): packed[str(at)] for at, name in enumerate(packed["names"])}
    axes = {name: array for name, array in arrays.items() if _is_axis(array)}
    found = {}
    for name, array in arrays.items():
        is_values = array.dtype.kind != "U" and array.ndim in (1, 2) and name not in axes
        if is_values and (axis := _axis_of(name, array, axes, options)):
            found[name.removesuffix(".data")] = name, axis
    # Beside a matrix, a lone vector of that length is its mean or the like.
    matrices = [variable for variable, (name, _) in found.items() if arrays[name].ndim == 2] or list(found)
    if not found:
        raise ReadError("It holds no matrix with a vector of wavenumbers or wavelengths of the same length.")
    if options.variable is not None and options.variable not in found:
        raise ReadError(f"It has no spectra in {options.variable!r}, but in {', '.join(map(repr, found))}.")
    wanted = matrices if options.variable is None else [options.variable]
    return [_spectra(variable, *found[variable], arrays, options) for variable in wanted]


def _check_sizes(data: bytes) -> None:
    """Walk the variables. Each compressed one starts with its unpacked size."""
    require(data, 128)
    if data[126:128] != b"IM":
        raise ReadError("It is damaged, or from a big-endian machine; save it again with a current MATLAB.")
    offset, unpacked = 128, 0
    while offset < len(data):
        kind, size = unpack("II", data, offset)
        offset += 8 + size
        require(data, offset)
        if kind == _COMPRESSED:
            try:
                tag = zlib.decompressobj().decompress(data[offset - size : offset][:1024], 8)
            except zlib.error as error:
                raise ReadError("It is damaged: a variable cannot be unpacked.") from error
            unpacked += int.from_bytes(tag[4:], "little")
        if unpacked > MAX_UNPACKED_BYTES:
            raise LimitError(f"It unpacks to more than the limit of {MAX_UNPACKED_BYTES:,} bytes.")


def _is_axis(array: NDArray[Any]) -> bool:
    """Ordered, and no mere count such as a DataSet's list of included rows."""
    if array.ndim != 1 or len(array) < 3 or array.dtype.kind == "U":
        return False
    steps = np.diff(array.astype(np.float64))
    is_count = array[0] <= 1 and (steps == 1).all()
    return bool(((steps > 0).all() or (steps < 0).all()) and not is_count)


def _axis_of(name: str, array: NDArray[Any], axes: _Arrays, options: ReadOptions) -> str | None:
    owner = name.rpartition(".")[0]
    if (own := f"{owner}.axisscale.columns") in axes:
        return own if name.endswith(".data") and len(axes[own]) == array.shape[-1] else None
    lengths = {"rows": array.shape[-1:], "columns": array.shape[:1], None: array.shape}[options.layout]
    fitting = [axis for axis in axes if len(axes[axis]) in lengths and ".axisscale." not in axis]
    return max(
        fitting,
        key=lambda axis: (axis.rpartition(".")[0] == owner, len(axes[axis]), np.ptp(axes[axis])),
        default=None,
    )


def _spectra(variable: str, name: str, axis: str, arrays: _Arrays, options: ReadOptions) -> Spectra:
    x, y = arrays[axis], np.atleast_2d(arrays[name])
    if y.shape == (len(x), len(x)) and not options.layout and ".axisscale." not in axis:
        raise ReadError(
            f"{variable!r} is square. Say whether its spectra are --layout rows or --layout columns."
        )
    if y.shape[1] != len(x) or (options.layout == "columns" and len(y) == len(x)):
        y = y.T
    check_shape(*y.shape)
    owner = name.rpartition(".")[0]
    columns = {}
    for other, array in arrays.items():
        heading = other.removeprefix(f"{owner}.")
        heading = _DATASET_FIELDS.get(heading, heading)
        if array.shape == (len(y),) and other not in (name, axis) and "." not in heading:
            columns[heading] = [c.strip() if isinstance(c, str) else f"{c:.15g}" for c in array.tolist()]
    metadata = [
        {"variable": variable, "columns": {heading: texts[row] for heading, texts in columns.items()}}
        for row in range(len(y))
    ]
    return Spectra(x, y, x_unit=x_unit_in(axis), metadata=metadata)
