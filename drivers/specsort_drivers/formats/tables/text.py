"""A table in delimited text."""

from specsort_drivers.formats.recognition import NoSpectraError
from specsort_drivers.formats.tables import by_column, by_row
from specsort_drivers.formats.tables.delimited import Table
from specsort_drivers.formats.tables.layout import HeadingRow, find_layout
from specsort_drivers.read_options import ReadOptions
from specsort_models.spectra import Spectra


def read(text: bytes, options: ReadOptions, separator: str | None = None) -> list[Spectra]:
    if text[:512].count(b"\0") > 1:
        raise NoSpectraError("It is in no known format.")
    table = Table(text, separator)
    body, axis = find_layout(table, options)
    if isinstance(axis, HeadingRow):
        return by_row.read(table, body, axis, options)
    return by_column.read(table, body, axis, options)
