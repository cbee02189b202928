"""Cells of the CSV files that specsort writes."""

import re

# Where the list separator is a semicolon, a spreadsheet begins a new cell there, quoted or not.
_FORMULA = re.compile(r"^(?=[\t\r])|(?:^|(?<=[;\n]))(?=[\s\"]*[=+\-@])")


def as_text(cell: object) -> object:
    """Users' text that a spreadsheet would run as a formula gets a leading apostrophe."""
    return _FORMULA.sub("'", cell) if isinstance(cell, str) else cell
