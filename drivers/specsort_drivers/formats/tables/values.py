"""The numbers of a table's body, and the tests that the body is whole."""

import os
import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from specsort_drivers.formats.limits import MAX_VALUES, check_limit
from specsort_drivers.formats.numbers import decimal_mark, number, value
from specsort_drivers.formats.tables.delimited import Table, cell_at
from specsort_models.errors import IncompleteFileError, ReadError
from specsort_models.units import Floats

_CELLS_AT_ONCE = 4096
_BLOCKS_FOR_THREADS = 8
_MOST_THREADS = 4


class Values(NamedTuple):
    """The rows that hold values, and their numbers. `odd` rows may be narrower or wider than the rest."""

    rows: list[int]
    numbers: Floats
    odd: set[int]


def read_values(
    table: Table,
    first: int,
    columns: list[int],
    width: int,
    mark: str,
    is_aside: Callable[[int, list[str]], bool],
    keys: Sequence[int] = (),
) -> Values:
    """The numbers in `columns`, from row `first` on.

    `is_aside` tells comments and footers from damaged rows. It sees only the rows that are not plain,
    which include those that lack most values, or one in a column of `keys`.
    """
    check_limit((len(table) - first) * len(columns), MAX_VALUES, "values")
    out = np.empty((len(table) - first, len(columns)))
    odd = _parse_blocks(table, first, columns, width, mark, out, keys)
    is_kept = np.ones(len(out), bool)
    for row in odd:
        if is_aside(row, cells := table.cells(row)):
            is_kept[row - first] = False
        else:
            _check_width(table, row, cells, columns[-1] + 1, width)
            _parse_cells(table, row, cells, columns, mark, out[row - first : row - first + 1])
    rows = (first + np.flatnonzero(is_kept)).tolist()
    if table.ends_inside_line and rows[-1:] == [len(table) - 1]:
        _check_last_number(table, rows, columns)
    return Values(rows, keep_rows(out, np.flatnonzero(is_kept)), set(odd))


def keep_rows(numbers: Floats, rows: ArrayLike) -> Floats:
    """`numbers[rows]` for ascending rows, moved up in place, since a copy could double the memory."""
    rows = np.asarray(rows, np.intp)
    step = _CELLS_AT_ONCE // numbers.shape[1] + 1
    for start in range(np.count_nonzero(rows == np.arange(len(rows))), len(rows), step):
        moved = numbers[rows[start : start + step]]
        numbers[start : start + len(moved)] = moved
    return numbers[: len(rows)]


def _parse_blocks(
    table: Table, first: int, columns: list[int], width: int, mark: str, out: Floats, keys: ArrayLike
) -> list[int]:
    """Fill in the plain rows, and return the others."""
    if columns[-1] >= width:
        return list(range(first, len(table)))
    wanted = np.zeros(width, bool)
    wanted[columns] = True

    def parse(rows: range) -> list[int]:
        if (parsed := table.parse_block(rows, wanted, mark)) is None:
            out[rows.start - first : rows.stop - first] = np.nan
            return list(rows)
        out[rows.start - first : rows.stop - first], is_plain = parsed
        return [rows[at] for at in np.flatnonzero(~is_plain)]

    if len(blocks := table.blocks(first)) < _BLOCKS_FOR_THREADS:
        odd = [row for rows in blocks for row in parse(rows)]
    else:
        with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as pool:
            odd = [row for rows in pool.map(parse, blocks) for row in rows]
    if np.isnan(out.min(initial=0)):  # a row that lacks most values, or its x, may be a footer
        missing = np.isnan(out)
        sparse = (2 * missing.sum(axis=1) >= len(columns)) | missing[:, np.searchsorted(columns, keys)].any(
            axis=1
        )
        odd = sorted({*odd, *(first + np.flatnonzero(sparse)).tolist()})
    return odd


def _check_width(table: Table, row: int, cells: list[str], needed: int, width: int) -> None:
    if len(cells) < needed and row == len(table) - 1:
        raise IncompleteFileError(f"It is cut off: its last row has {len(cells)} of {width} cells.")
    if len(cells) < needed or any(number(cell) is not None for cell in cells[width:]):
        raise ReadError(f"{table.place(row)} has {len(cells)} cells, but the other rows have {width}.")


def _parse_cells(
    table: Table, row: int, cells: list[str], columns: list[int], mark: str, out: Floats
) -> None:
    wanted = [cells[column] for column in columns]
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
