"""The numbers of a table's body, and the tests that the body is whole."""

import re
from collections.abc import Callable

import numpy as np

from specsort_drivers.formats.limits import MAX_VALUES, check_limit
from specsort_drivers.formats.numbers import decimal_mark, number, value
from specsort_drivers.formats.plain_numbers import parse_numbers
from specsort_drivers.formats.tables.delimited import Table, cell_at
from specsort_drivers.formats.tables.layout import Body
from specsort_drivers.read_options import ReadOptions
from specsort_models.errors import IncompleteFileError, ReadError
from specsort_models.units import Floats

_CELLS_AT_ONCE = 4096
_WIDE = 200


def value_mark(table: Table, body: Body, columns: list[int], options: ReadOptions) -> str:
    """The decimal mark of the values in these columns."""
    if options.decimal:
        return "," if options.decimal == "comma" else "."
    cells = [row[column] for row in body.samples for column in columns if column < len(row)]
    if mark := decimal_mark(cells):
        return mark
    used = {mark for cell in cells for mark in ".," if mark in cell and number(cell) is not None}
    elsewhere = decimal_mark(cell for row in body.samples for cell in row)
    if not used or used == {elsewhere}:
        return elsewhere or "."
    if (used == {"."} and elsewhere is None) or (used == {","} and table.separator == ";"):
        return used.pop()
    example = next(cell for cell in cells if used & set(cell))
    raise ReadError(
        f"{example} could be a decimal or a thousands number. Say --decimal point or --decimal comma."
    )


def read_values(
    table: Table,
    first: int,
    columns: list[int],
    width: int,
    mark: str,
    is_aside: Callable[[int, list[str]], bool],
) -> tuple[list[int], Floats]:
    """The rows from `first` on that hold values, and their numbers in `columns`.

    `is_aside` tells comments and footers from damaged rows; it sees only the rows that are not plain.
    """
    check_limit((len(table) - first) * len(columns), MAX_VALUES, "values")
    out = np.empty((len(table) - first, len(columns)))
    span = range(columns[0], columns[-1] + 1)
    is_compact = len(span) == len(columns) and span.stop <= width
    kept: list[int] = []
    step = _CELLS_AT_ONCE // len(columns) if len(columns) < _WIDE else 1
    blocks = [
        range(start, min(start + step, len(table))) for start in reversed(range(first, len(table), step))
    ]
    while blocks:
        rows = blocks.pop()
        free = out[len(kept) : len(kept) + len(rows)]
        if is_compact and table.parse_plain(rows, span, width, mark, free):
            kept += rows
        elif len(rows) > 1:  # in halves, so that one odd row slows down few others
            blocks += rows[len(rows) // 2 :], rows[: len(rows) // 2]
        elif not is_aside(rows[0], cells := table.cells(rows[0])):
            _check_width(table, rows[0], cells, span.stop, width)
            _parse_cells(table, rows[0], cells, columns, mark, free)
            kept += rows
    if table.ends_inside_line and kept[-1:] == [len(table) - 1]:
        _check_last_number(table, kept, columns)
    return kept, out[: len(kept)]


def _check_width(table: Table, row: int, cells: list[str], needed: int, width: int) -> None:
    if len(cells) < needed and row == len(table) - 1:
        raise IncompleteFileError(f"It is cut off: its last row has {len(cells)} of {width} cells.")
    if len(cells) < needed or any(number(cell) is not None for cell in cells[width:]):
        raise ReadError(f"{table.place(row)} has {len(cells)} cells, but the other rows have {width}.")


def _parse_cells(
    table: Table, row: int, cells: list[str], columns: list[int], mark: str, out: Floats
) -> None:
    wanted = [cells[column] for column in columns]
    if parse_numbers("\t".join(wanted).encode(), "\t", mark, out):
        return
    own_mark = decimal_mark(wanted) or mark  # rows get pasted together from PCs of different regions
    numbers = [value(cell, own_mark) for cell in wanted]
    if None in numbers:
        column = columns[numbers.index(None)]
        if table.ends_inside_line and (row, column) == (len(table) - 1, len(cells) - 1):
            raise IncompleteFileError(f"It is cut off inside its last value, {cells[column][:40]!r}.")
        raise ReadError(
            f"{table.place(row)}, column {column + 1} holds {cells[column][:40]!r}, not a number."
        )
    out[0] = numbers


def _check_last_number(table: Table, rows: list[int], columns: list[int]) -> None:
    """A text without a final line end is whole if its last number is written as fully as those before it."""
    last = table.cells(rows[-1])
    if len(last) - 1 != columns[-1]:
        return
    closing = map(table.cells, rows[-(400 // len(columns) + 1) :])
    *before, _ = (cell_at(cells, column) for cells in closing for column in columns[1:][-200:])
    lengths = {_fraction_length(cell) for cell in before}
    # Where trailing zeros are dropped, a digit fewer is no sign.
    shortest = min(lengths, default=0) - (len(lengths) > 1 or len(before) < 8)
    if not last[-1] or (len(before) > 3 and _fraction_length(last[-1]) < shortest):
        raise IncompleteFileError(
            f"It seems cut off inside its last value, {last[-1][:40]!r}. If it is whole, end the last line."
        )


def _fraction_length(cell: str) -> int:
    return len(re.sub(r"^[+-]?\d*", "", cell))
