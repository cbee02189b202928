"""Galactic SPC, in its new and old layouts."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from itertools import groupby
from typing import Any

import numpy as np

from specsort_drivers.formats.binary import floats, require, unpack
from specsort_drivers.formats.encoding import binary_text
from specsort_drivers.formats.limits import MAX_AXES, MAX_POINTS, check_limit, check_shape
from specsort_drivers.formats.marks import SIMULATED
from specsort_drivers.formats.scale import with_scale
from specsort_drivers.read_options import ReadOptions
from specsort_models.errors import IncompleteFileError, ReadError
from specsort_models.spectra import Spectra
from specsort_models.units import Floats, XUnit, YUnit

_SHORT_Y, _SEVERAL, _OWN_X, _EXPLICIT_X = 0x01, 0x04, 0x40, 0x80
_FLOAT_EXPONENT = -128
_SUBHEADER = 32
_X_UNITS = {0: None, 1: XUnit.WAVENUMBER, 2: XUnit.MICROMETRE, 3: XUnit.NANOMETRE, 13: XUnit.RAMAN_SHIFT}
_OTHER_AXES = {4: "seconds", 5: "minutes", 9: "m/z", 10: "ppm", 22: "data points"}
_Y_UNITS = {
    1: YUnit.INTERFEROGRAM,
    2: YUnit.ABSORBANCE,
    3: YUnit.KUBELKA_MUNK,
    4: YUnit.INTENSITY,
    10: YUnit.LOG_INVERSE_REFLECTANCE,
    12: YUnit.INTENSITY,
    128: YUnit.TRANSMITTANCE,
    129: YUnit.REFLECTANCE,
    130: YUnit.SINGLE_BEAM,
}


def x_unit_of(code: int) -> XUnit | None:
    if code not in _X_UNITS:
        axis = _OTHER_AXES.get(code, f"unit {code}")
        raise ReadError(f"It holds no optical spectrum: its axis is in {axis}.")
    return _X_UNITS[code]


def y_unit_of(code: int) -> YUnit | None:
    return _Y_UNITS.get(code)


def read(data: bytes, options: ReadOptions) -> list[Spectra]:
    flags, _, _, exponent, points, first, last, count, x_code, y_code = unpack("BBBbIddIBB", data, 0)
    require(data, 512)
    x_unit = x_unit_of(x_code)
    metadata = _metadata(data)
    count = count if flags & _SEVERAL else 1
    check_shape(count, 0 if flags & _OWN_X else points)
    if flags & _OWN_X:
        x, start = None, 512
    elif flags & _EXPLICIT_X:
        x, start = floats("f4", points, data, 512), 512 + 4 * points
    else:
        x, start = np.linspace(first, last, points), 512
    subfiles = _subfiles(data, start, count, flags, exponent, x)
    parts: list[Spectra] = []
    for _, run in groupby(subfiles, key=lambda subfile: subfile[0].tobytes()):
        check_limit(len(parts) + 1, MAX_AXES, "different axes or more")
        axes, rows = zip(*run, strict=True)
        y = np.array(rows)
        parts.append(
            Spectra(
                axes[0],
                y,
                x_unit=x_unit,
                y_unit=with_scale(y_unit_of(y_code), y, options),
                samples=metadata.get("sample_id"),
                metadata=[metadata] * len(y),
                simulated=metadata.get("source") == SIMULATED,
            )
        )
    return parts


def _subfiles(
    data: bytes, offset: int, count: int, flags: int, exponent: int, shared_x: Floats | None
) -> Iterator[tuple[Floats, Floats]]:
    for _ in range(count):
        own_exponent, points = unpack("xb14xI", data, offset)
        offset += _SUBHEADER
        if (x := shared_x) is None:
            check_limit(points, MAX_POINTS, "points in a spectrum")
            x = floats("f4", points, data, offset)
            offset += 4 * points
        power = own_exponent if flags & _SEVERAL and exponent != _FLOAT_EXPONENT else exponent
        if power == _FLOAT_EXPONENT:
            size, y = 4, floats("f4", len(x), data, offset)
        else:
            size = 2 if flags & _SHORT_Y else 4
            y = floats(f"i{size}", len(x), data, offset) * 2.0 ** (power - 8 * size)
        offset += size * len(x)
        yield x, y


def _metadata(data: bytes) -> dict[str, Any]:
    date, resolution, source, comment, log = unpack("I9s9s34x130s30xI", data, 32)
    found = {
        "resolution": binary_text(resolution),
        "source": binary_text(source),
        "title": binary_text(comment),
    }
    with suppress(ValueError):
        fields = date >> 20, date >> 16 & 15, date >> 11 & 31, date >> 6 & 31, date & 63
        found["measured_at"] = datetime(*fields).isoformat()  # noqa: DTZ001
    if log:
        size, text = unpack("I4xI", data, log)
        # Some programs overstate the size; a text that has its closing NUL is whole all the same.
        if not (text and data[log + text :].rstrip(b"\0") and data.endswith(b"\0")):
            require(data, log + size)
        if sample := re.search(rb"^SampleID=([^\r\n]{0,255})", data[log + text : log + size], re.MULTILINE):
            found["sample_id"] = binary_text(sample[1])
    return {key: text for key, text in found.items() if text}


def read_old(data: bytes, options: ReadOptions) -> list[Spectra]:
    flags, _, exponent, claimed, first, last, x_code, y_code = unpack("BBhfffBB", data, 0)
    x_unit = x_unit_of(x_code)
    if not claimed.is_integer() or claimed < 2 or abs(exponent) > 128:
        raise ReadError("Its header is damaged.")
    points = int(claimed)
    check_shape(1, points)
    bits = 16 if flags & _SHORT_Y else 32
    size = _SUBHEADER + bits // 8 * points
    require(data, 224 + size)
    count, left_over = divmod(len(data) - 224, size) if flags & _SEVERAL else (1, 0)
    if left_over:
        raise IncompleteFileError(f"It is cut off inside spectrum {count + 1}.")
    check_shape(count, points)
    words = ("<u2", (points, bits // 16))
    subfile = np.dtype({"names": ["exponent", "words"], "formats": ["i1", words], "offsets": [1, _SUBHEADER]})
    subfiles = np.frombuffer(data, subfile, count, 224)
    integers = subfiles["words"][..., ::-1].copy().view(f"<i{bits // 8}")[..., 0]  # the high word comes first
    y = integers * 2.0 ** ((subfiles["exponent"][:, None] if flags & _SEVERAL else exponent) - float(bits))
    y_unit = with_scale(y_unit_of(y_code), y, options)
    return [Spectra(np.linspace(first, last, points), y, x_unit=x_unit, y_unit=y_unit)]
