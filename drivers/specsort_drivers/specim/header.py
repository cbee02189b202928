"""ENVI headers in the dialects of Lumo, SpecimCUBE and the IQ.

Spectral Python's parser is not used: it warns on Specim's capitalised keys and fails on a header with a
byte order mark or a Windows path in the local code page.
"""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from specsort_drivers.formats.encoding import as_utf8
from specsort_models.errors import AxisError, DataError, IncompleteFileError, LimitError, ReadError
from specsort_models.units import Floats, XUnit, convert_x, parse_x_unit

MAX_HEADER_BYTES = 1 << 20
MAX_LINE_CELLS = 1 << 23
DATA_TYPES = {1: "u1", 2: "i2", 3: "i4", 4: "f4", 5: "f8", 12: "u2", 13: "u4", 14: "i8", 15: "u8"}
WINDOW_TOP = "acquisitionwindow top"
_FIELD = re.compile(r"^([^=\n]*+)=(\s*+\{[^}]*\}?|.*)", re.MULTILINE)
_NUMBER = r"\d{1,12}(?:\.\d{1,20})?"
_BAND_NAME = re.compile(rf"(?<![\d.])({_NUMBER}) ?(nm|um|µm|nanomet\w+|micro\w+)\)?$", re.IGNORECASE)


@dataclass(frozen=True)
class Header:
    """The layout of a data file, checked, and every field as text under its lower-case key."""

    name: str
    lines: int
    bands: int
    columns: int
    dtype: np.dtype[Any]
    interleave: str
    offset: int
    fields: Mapping[str, str]

    @property
    def line_bytes(self) -> int:
        return self.bands * self.columns * self.dtype.itemsize

    @property
    def file_bytes(self) -> int:
        return self.offset + self.lines * self.line_bytes

    def items(self, key: str) -> list[str]:
        text = self.fields.get(key, "")
        return [item.strip() for item in text.split(",")] if text else []

    def positive(self, key: str) -> float | None:
        """A setting such as `tint`; None where it is absent or was left at zero."""
        if not (text := self.fields.get(key, "").casefold().removesuffix("ms")):
            return None
        value = self._number(key, text.replace(",", "."))
        return value if value > 0 else None

    @property
    def binning(self) -> tuple[int, ...] | None:
        """(spectral, spatial)"""
        return tuple(map(int, re.findall(r"([0-9]{1,9})(?:\.0*)?", self.fields.get("binning", "")))) or None

    @property
    def window_top(self) -> int | None:
        text = self.fields.get(WINDOW_TOP, "")
        return int(text) if re.fullmatch(r"[0-9]{1,9}", text) else None

    @property
    def wavelengths(self) -> Floats | None:
        """Band centres in nm, in the order of the file."""
        items, unit = self._listed_wavelengths()
        if not items:
            return None
        if len(items) != self.bands:
            raise ReadError(f"{self.name} has {self.bands} bands but lists {len(items)} wavelengths.")
        values = np.array([self._number("wavelength", item) for item in items])
        if unit.casefold() in ("", "unknown", "<unspecified>"):
            # No camera sees below 100 nm, so smaller numbers are micrometres, unless they count the bands.
            unit = "um" if values.max() < 100 and (values % 1).any() else "nm"
        if unit.casefold() == "index":
            return None
        try:
            return convert_x(values, parse_x_unit(unit), XUnit.NANOMETRE)
        except AxisError as error:
            raise ReadError(f"{self.name}, wavelength units: {error}") from error

    def _listed_wavelengths(self) -> tuple[list[str], str]:
        unit = self.fields.get("wavelength units", "")
        if not (text := self.fields.get("wavelength") or self.fields.get("wavelengths")):
            # GDAL keeps them only in the bands' names.
            named = [match for name in self.items("band names") if (match := _BAND_NAME.search(name))]
            return ([match[1] for match in named], named[0][2]) if len(named) == self.bands else ([], unit)
        spaced = [item.strip(",") for item in text.replace(";", " ").split() if item != ","]
        if len(spaced) == self.bands:
            return [item.replace(",", ".") for item in spaced], unit
        return re.findall(r"[^\s,;]+", text), unit

    def _number(self, key: str, text: str) -> float:
        try:
            if math.isfinite(value := float(text)):
                return value
        except ValueError:
            pass
        raise ReadError(f"{self.name}: {key} holds {text[:40]!r}, which is not a number.")


def read_header(path: Path) -> Header:
    try:
        with path.open("rb") as file:
            return parse_header(file.read(MAX_HEADER_BYTES + 1), path.name)
    except OSError as error:
        raise ReadError(f"{path} cannot be read: {error.strerror}.") from error


def parse_header(data: bytes, name: str) -> Header:
    if len(data) > MAX_HEADER_BYTES:
        raise LimitError(f"{name} is larger than {MAX_HEADER_BYTES >> 20} MiB, the limit for a header.")
    fields = _fields(data, name)
    if "spectral library" in fields.get("file type", "").casefold():
        raise ReadError(f"{name} is an ENVI spectral library, not a cube. Export its spectra as ASCII text.")

    def whole(key: str, least: int, default: str | None = None) -> int:
        if (text := fields.get(key, default)) is None:
            raise IncompleteFileError(f"{name} does not state {key!r}; it may be cut off.")
        if not re.fullmatch(r"[0-9]{1,15}", text) or int(text) < least:
            raise ReadError(f"{name}: {key} must be a whole number from {least} up, not {text[:40]!r}.")
        return int(text)

    lines, bands, columns = whole("lines", 0), whole("bands", 1), whole("samples", 1)
    if (code := whole("data type", 1)) not in DATA_TYPES:
        raise ReadError(f"{name}: data type {code} is not one of ENVI's real number types.")
    if (order := whole("byte order", 0, "0")) > 1:
        raise ReadError(f"{name}: byte order must be 0 or 1, not {order}.")
    interleave = fields.get("interleave", "bil" if bands == 1 else "").casefold()
    if interleave not in ("bil", "bip", "bsq"):
        raise ReadError(f"{name}: interleave must be bil, bip or bsq, not {interleave[:40]!r}.")
    dtype = np.dtype("<>"[order] + DATA_TYPES[code])
    if columns * bands > MAX_LINE_CELLS:
        raise LimitError(
            f"{name} describes lines of {columns} columns x {bands} bands; "
            f"the limit is {MAX_LINE_CELLS:,} values a line."
        )
    if fields.get("file compression", "0") != "0":
        raise ReadError(f"{name} describes a compressed data file. Save the cube without compression.")
    return Header(name, lines, bands, columns, dtype, interleave, whole("header offset", 0, "0"), fields)


def _fields(data: bytes, name: str) -> dict[str, str]:
    try:
        rows = as_utf8(data).decode(errors="replace").splitlines()
    except DataError:
        rows = []
    text = "\n".join(row for row in rows if not row.lstrip().startswith(";"))
    if text.lstrip()[:4].upper() != "ENVI":
        raise ReadError(f"{name} is not an ENVI header: it does not begin with 'ENVI'.")
    fields = {}
    for spelling, value in _FIELD.findall(text):
        key = " ".join(spelling.casefold().split())
        if value.lstrip().startswith("{") and not value.endswith("}"):
            raise IncompleteFileError(f"{name} ends inside the braces of {key[:40]!r}; it is cut off.")
        fields[key] = value.strip("{} \t\n")
    return fields


def format_header(shape: Sequence[int], dtype: np.dtype[Any], fields: Mapping[str, object]) -> bytes:
    """The header of a little-endian BIL file of shape (lines, bands, columns). None values are left out.

    Its length does not depend on the number of lines, so it can be overwritten in place on a full disk.
    """
    lines, bands, columns = shape
    code = next(code for code, kind in DATA_TYPES.items() if np.dtype(kind) == dtype)
    layout = {"lines": f"{lines:<12}", "bands": bands, "samples": columns, "data type": code}
    layout |= {"interleave": "bil", "byte order": 0, "header offset": 0}
    rows = [f"{key} = {_text(value)}\n" for key, value in {**layout, **fields}.items() if value is not None]
    return "".join(["ENVI\n", *rows]).encode()


def _text(value: object) -> str:
    if isinstance(value, list | tuple):
        return "{" + ", ".join(map(_text, value)) + "}"
    # The format has no way to quote its own punctuation.
    return re.sub(r"[{},]|[^\S ]", " ", str(value))
