"""Cells of the CSV files that specsort writes."""

import re
from collections.abc import Iterable

import orjson

# Where the list separator is a semicolon, a spreadsheet begins a new cell there, quoted or not.
_FORMULA = re.compile(r"^(?=[\t\r])|(?:^|(?<=[;\n]))(?=[\s\"]*[=+\-@])")


def as_cells(values: Iterable[object]) -> list[object]:
    """A row that is safe to open in a spreadsheet. A mapping becomes one cell of JSON."""
    return [as_text(value) if isinstance(value, (str, dict)) else value for value in values]


def as_text(cell: object) -> object:
    """Users' text that a spreadsheet would run as a formula gets a leading apostrophe."""
    if isinstance(cell, dict):
        cell = orjson.dumps(cell).decode()
    # Most cells are settled without the pattern, which is slow.
    if not isinstance(cell, str) or (
        (cell[:1].isalnum() or cell[:1] == "{") and ";" not in cell and "\n" not in cell
    ):
        return cell
    return _FORMULA.sub("'", cell)
