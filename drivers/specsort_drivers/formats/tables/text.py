"""A table in delimited text."""

import re
from dataclasses import replace

from specsort_drivers.formats.recognition import NoSpectraError
from specsort_drivers.formats.tables import by_column, by_row, own_export, precedent
from specsort_drivers.formats.tables.delimited import Table
from specsort_drivers.formats.tables.heading_row import HeadingRow
from specsort_drivers.formats.tables.layout import find_layout
from specsort_drivers.formats.tables.numbered import with_numbered_points
from specsort_drivers.read_options import ReadOptions
from specsort_models.spectra import Spectra

# What a spreadsheet of another region makes of a CSV file: it keeps each line in one cell.
_QUOTED_LINE = re.compile(rb'(?m)^"((?:[^"\n]++|"")*+)"(?=[;,]*+\r?$)')
_PADDED_LINE = re.compile(rb"[^;,]*+,[^;.]*+\.[^;]*+;++")


def read(text: bytes, options: ReadOptions, separator: str | None = None) -> list[Spectra]:
    if text[:512].count(b"\0") > 1:
        raise NoSpectraError("It is in no known format.")
    if own := own_export.separator_of(text):
        return own_export.read(Table(text, own))
    is_sheet = separator is not None
    text = text if is_sheet else _unwrapped(text)
    if not is_sheet and (spectrum := precedent.follow(text, options)):
        return [spectrum]
    table = Table(text, separator, is_sheet=is_sheet)
    try:
        body, axis = find_layout(table, options)
    except NoSpectraError:
        if not (options.axis and len(table) and re.search(rb"\d", text)):
            raise
        table, options = with_numbered_points(table, options), replace(options, layout="rows")
        body, axis = find_layout(table, options)
    if isinstance(axis, HeadingRow):
        return by_row.read(table, body, axis, options)
    parts = by_column.read(table, body, axis, options)
    if not is_sheet:
        precedent.remember(text, options, table, body, axis, parts[0])
    return parts


def _unwrapped(text: bytes) -> bytes:
    start = text.rfind(b"\n", 0, len(text) // 2) + 1
    line = text[start : text.find(b"\n", start)].strip()
    if _QUOTED_LINE.fullmatch(line.rstrip(b";,")):
        text = _QUOTED_LINE.sub(lambda quoted: quoted[1].replace(b'""', b'"'), text)
    return re.sub(rb"(?m)(?<!;);++\r?$", b"", text) if _PADDED_LINE.fullmatch(line) else text
