"""The CSV exports of TI's old and new GUI and of InnoSpectra's: labelled facts, then a table."""

import re
from contextlib import suppress
from datetime import datetime
from itertools import takewhile
from typing import Any

import numpy as np

from specsort_drivers.formats.numbers import number, settled_mark, value
from specsort_drivers.formats.recognition import FailedScanError
from specsort_drivers.formats.tables.delimited import Table, cell_at
from specsort_drivers.formats.tables.values import read_values
from specsort_drivers.formats.unit_names import fold, x_unit_in, y_unit_in
from specsort_drivers.nirscan.absorbance import as_spectra
from specsort_drivers.nirscan.scan import SIMULATED_SERIAL
from specsort_drivers.read_options import ReadOptions
from specsort_models.errors import IncompleteFileError, ReadError
from specsort_models.spectra import Spectra
from specsort_models.units import Floats, XUnit, YUnit

_Facts = dict[str, list[str]]

_HEADING = re.compile(rb'(?i)wavelength \(nm\)"? *([,;\t])')
_ERROR_STATUS = re.compile(rb'Error status:[",;\t ]+0x(\w+)')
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
    heading = _HEADING.search(text)
    table = Table(text, heading[1].decode() if heading else None)
    above = list(
        takewhile(lambda cells: _wavelength_column(cells) is None, map(table.cells, range(len(table))))
    )
    if len(above) + 1 >= len(table):
        raise IncompleteFileError("The file is cut off, or has lost its column 'Wavelength (nm)'.")
    if (status := _ERROR_STATUS.search(text, 0, 8192)) and status[1].strip(b"0"):
        raise FailedScanError(FailedScanError.ADVICE)
    x, y, unit = _read_table(table, len(above), options)
    facts = _facts(above)
    stated = facts.get("digital resolution") or facts.get("number of measurement points") or []
    if len(x) < max(sum(number(cell) or 0 for cell in stated), 2):
        raise IncompleteFileError(f"The file ends early, after {len(x)} of the scan's points.")
    metadata = _metadata(facts)
    simulated = metadata.get("serial", "").upper().startswith(SIMULATED_SERIAL)
    # The GUIs write inf or nan where there was no light; a .dat of the same scan gives NaN.
    y = np.where(np.isfinite(y), y, np.nan)
    return [as_spectra(x, y, unit, metadata=[metadata], simulated=simulated)]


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


def _read_table(table: Table, start: int, options: ReadOptions) -> tuple[Floats, Floats, YUnit]:
    headings, first = table.cells(start), table.cells(start + 1)
    x_column, (y_column, unit) = _wavelength_column(headings) or 0, _find_quantity(headings)
    if table.separator == "," and cell_at(first, x_column).isdigit() and any(first[len(headings) :]):
        raise ReadError("Commas both separate the columns and mark the decimals. Read the scan's .dat file.")
    end = len(table)

    def is_aside(row: int, cells: list[str]) -> bool:
        nonlocal end
        if _wavelength_column(cells) is not None:
            raise ReadError(f"{table.place(row)} starts a second scan; keep one scan in each file.")
        # InnoSpectra's GUI can append further tables, each under a title in asterisks.
        if "***" in "".join(cells):
            end = min(end, row)
        place = cell_at(cells, x_column)
        is_point = value(place) is not None and number(cell_at(cells, y_column)) is not None
        return row >= end or not (is_point or any(map(str.isdigit, place)))

    mark = settled_mark(first, options.decimal) or "."
    width = max(len(headings), len(first))
    # Whole rows parse fastest, and show where the last one was cut.
    columns = sorted({x_column, y_column, *(at for at, cell in enumerate(first) if number(cell) is not None)})
    rows, values, _ = read_values(table, start + 1, columns, width, mark, is_aside, [x_column])
    values = values[np.array(rows) < end]
    return values[:, columns.index(x_column)], values[:, columns.index(y_column)], unit


def _wavelength_column(cells: list[str]) -> int | None:
    for column, cell in enumerate(cells):
        if cell[:10].lower() == "wavelength" and x_unit_in(cell) is XUnit.NANOMETRE:
            return column
    return None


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
