"""The CSV exports of TI's old and new GUI and of InnoSpectra's: labelled facts, then a table."""

import re
from contextlib import suppress
from datetime import datetime
from itertools import takewhile
from typing import Any

import numpy as np

from specsort_drivers.formats.limits import MAX_POINTS, check_limit
from specsort_drivers.formats.numbers import decimal_mark, number, value
from specsort_drivers.formats.tables.delimited import Table
from specsort_drivers.formats.unit_names import fold, x_unit_in, y_unit_in
from specsort_drivers.nirscan.absorbance import as_spectra
from specsort_drivers.nirscan.scan import SIMULATED_SERIAL
from specsort_drivers.read_options import ReadOptions
from specsort_models.errors import IncompleteFileError, ReadError
from specsort_models.spectra import Spectra
from specsort_models.units import XUnit, YUnit

_Facts = dict[str, list[str]]

_TEXTS = {"serial number": "serial", "model name": "model", "scan config name": "configuration"}
_NUMBERS = {
    "num repeats": ("repeats", 1),
    "pga gain": ("gain", 1),
    "system temp (c)": ("system_temperature_c", 1),
    "system temp hundredths": ("system_temperature_c", 100),
    "detector temp (c)": ("detector_temperature_c", 1),
    "detector temp hundredths": ("detector_temperature_c", 100),
    "humidity (%)": ("humidity_percent", 1),
    "humidity hundredths": ("humidity_percent", 100),
    "lamp pd": ("lamp_photodiode", 1),
}
_TIME_FORMATS = ("%d/%m/%y @ %H:%M:%S", "%Y/%m/%dT%H:%M:%S", "%Y-%m-%dT%H:%M:%S.%f%z")


def read(text: bytes, options: ReadOptions) -> list[Spectra]:
    table = Table(text)
    check_limit(len(table), MAX_POINTS, "rows")
    rows = [table.cells(row) for row in range(len(table))]
    start, x_column = _find_headings(table, rows)
    headings, facts = rows[start], _facts(rows[:start])
    # InnoSpectra's GUI can append further tables, each under a title in asterisks.
    body = list(takewhile(lambda cells: "***" not in "".join(cells), rows[start + 1 :]))
    while body and number(_cell(body[-1], x_column)) is None:
        body.pop()

    stated = facts.get("digital resolution") or facts.get("number of measurement points") or []
    if len(body) < max(sum(number(cell) or 0 for cell in stated), 2):
        raise IncompleteFileError(f"The file ends early, after {len(body)} of the scan's points.")
    if body[-1] is rows[-1] and table.ends_inside_line and any(headings[len(body[-1]) :]):
        raise IncompleteFileError("The file ends in the middle of its last row.")
    if table.separator == "," and all(
        _cell(row, x_column).isdigit() and any(row[len(headings) :]) for row in body
    ):
        raise ReadError("Commas both separate the columns and mark the decimals. Read the scan's .dat file.")

    y_column, unit = _find_quantity(headings)
    cells = [_cell(row, column) for row in body for column in (x_column, y_column)]
    mark = {"point": ".", "comma": ","}.get(options.decimal or "") or decimal_mark(cells)
    values = [value(cell, mark) for cell in cells]
    if None in values:
        at = values.index(None)
        raise ReadError(f"{table.place(start + 1 + at // 2)} has {cells[at][:40]!r} in place of a number.")
    x, y = np.array(values, dtype=float).reshape(-1, 2).T
    metadata = _metadata(facts)
    simulated = metadata.get("serial", "").upper().startswith(SIMULATED_SERIAL)
    # The GUIs write inf or nan where there was no light; a .dat of the same scan gives NaN.
    return [
        as_spectra(x, np.where(np.isfinite(y), y, np.nan), unit, metadata=[metadata], simulated=simulated)
    ]


def write_csv(spectrum: Spectra) -> bytes:
    """One measured spectrum, in the layout of the GUIs' two-column files."""
    facts = spectrum.metadata[0]
    serial = re.sub(r"\W", "", facts["serial"])
    lines = [
        f"Host Date-Time:,{facts['measured_at']}",
        f"Serial Number:,{serial}",
        f"Digital Resolution:,{len(spectrum.x)}",
        "Wavelength (nm),Absorbance (AU)",
        *(f"{x!r},{y!r}" for x, y in zip(spectrum.x.tolist(), spectrum.y[0].tolist(), strict=True)),
    ]
    return "".join(f"{line}\r\n" for line in lines).encode()


def _cell(row: list[str], column: int) -> str:
    return row[column] if column < len(row) else ""


def _find_headings(table: Table, rows: list[list[str]]) -> tuple[int, int]:
    """The row and column of the wavelengths' heading."""
    found = [
        (row, column)
        for row, cells in enumerate(rows)
        for column, cell in enumerate(cells)
        if cell[:10].lower() == "wavelength" and x_unit_in(cell) is XUnit.NANOMETRE
    ]
    if not found:
        raise IncompleteFileError("The file is cut off, or has lost its column 'Wavelength (nm)'.")
    if len(found) > 1:
        raise ReadError(f"{table.place(found[1][0])} starts a second scan; keep one scan in each file.")
    return found[0]


def _find_quantity(headings: list[str]) -> tuple[int, YUnit]:
    units = [YUnit.INTENSITY if "sample signal" in fold(cell) else y_unit_in(cell) for cell in headings]
    for unit in (YUnit.ABSORBANCE, YUnit.REFLECTANCE, YUnit.INTENSITY):
        if units.count(unit) > 1:
            raise ReadError(f"Several columns hold {unit}; keep one scan in each file.")
        if unit in units:
            return units.index(unit), unit
    raise ReadError("No column is headed Absorbance, Reflectance or Sample Signal.")


def _facts(rows: list[list[str]]) -> _Facts:
    """Each row's first label. InnoSpectra repeats the labels farther right, for the reference."""
    facts: _Facts = {}
    for cells in rows:
        label, *rest = [*filter(None, cells)] or [""]
        facts.setdefault(fold(label), list(takewhile(lambda cell: not cell.endswith((":", "***")), rest)))
    return facts


def _metadata(facts: _Facts) -> dict[str, Any]:
    first = {label: cells[0] for label, cells in facts.items() if cells}
    metadata: dict[str, Any] = {name: first[label] for label, name in _TEXTS.items() if label in first}
    for label, (name, scale) in _NUMBERS.items():
        if (found := number(first.get(label, ""))) is not None and np.isfinite(found):
            metadata[name] = int(found) if scale == 1 and found.is_integer() else found / scale
    for spelling in _TIME_FORMATS:
        with suppress(ValueError):
            written = first.get("host date-time") or first.get("data date-time", "")
            metadata["measured_at"] = datetime.strptime(written, spelling).isoformat()  # noqa: DTZ007
    return metadata
