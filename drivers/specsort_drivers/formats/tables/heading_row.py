"""The row of headings that could be a table's axis."""

from dataclasses import dataclass

import numpy as np

from specsort_drivers.formats.headings import is_raw_signal
from specsort_drivers.formats.numbers import number
from specsort_drivers.formats.tables.axes import (
    FEW_POINTS,
    LOWEST_AXIS,
    axis_numbers,
    heading_blocks,
    is_ordered,
    is_regular,
    likeness,
    without_ends,
)
from specsort_drivers.formats.tables.body import TITLE_ROWS, Body
from specsort_drivers.formats.tables.delimited import Table, cell_at
from specsort_drivers.formats.unit_names import fold, y_unit_in
from specsort_drivers.read_options import ReadOptions
from specsort_models.errors import ReadError
from specsort_models.units import Floats


@dataclass(frozen=True)
class HeadingRow:
    """The axis of a table with one spectrum in each row."""

    row: int
    columns: list[int]
    numbers: list[str]
    likeness: int
    other_blocks: frozenset[int]


def find_heading_row(table: Table, body: Body, options: ReadOptions) -> HeadingRow | None:
    """The likeliest among the rows down to the first row of values."""
    if len(body.numeric) < 3:
        return None
    found: list[HeadingRow] = []
    for row in range(min(len(table) - 1, TITLE_ROWS)):
        cells = table.cells(row)
        block, others = _block(heading_blocks(cells), options)
        columns, numbers = without_ends(block)
        if len(columns) + len(others) < max(3, len(body.numeric) / 2):
            continue
        x = axis_numbers(numbers)
        plain = number(cells[columns[0]]) is not None
        is_axis = len(np.unique(x)) > 0.9 * len(x) and (
            not plain or _stands_out(x, columns, table.cells(row + 1))
        )
        if options.axis and found and plain and x.min() < LOWEST_AXIS:
            below = table.cells(row + 1)  # spectra may all rise, as an axis does
            is_axis &= not is_ordered(axis_numbers([cell_at(below, at) for at in columns]))
        # Under a heading, a smooth first spectrum is no second axis.
        if is_axis and not (plain and x.min() < LOWEST_AXIS and any(above.likeness > 0 for above in found)):
            found.append(HeadingRow(row, columns, numbers, likeness(x), others))
        if plain and (not is_axis or likeness(x) > 0):
            break
    return max(found, key=lambda heading: heading.likeness, default=None)


def _block(blocks: dict[str, dict[int, str]], options: ReadOptions) -> tuple[dict[int, str], frozenset[int]]:
    """The spectrum's headings, and the columns of other blocks, such as the counts that it came from."""
    long = {
        fold(name).strip(". -(") or "numbers": block
        for name, block in blocks.items()
        if len(block) >= FEW_POINTS
    }
    if len(long) < 2:
        return max(blocks.values(), key=len, default={}), frozenset()
    names = [name for name in long if len(long[name]) == max(map(len, long.values()))]
    if options.variable:
        names = [name for name in long if name == fold(options.variable)]
    elif len(names) > 1:
        names = [name for name in names if ("spectr" in name or y_unit_in(name)) and not is_raw_signal(name)]
    if not names:
        listed = ", ".join(map(repr, list(long)[:8]))
        raise ReadError(f"Its columns are in the blocks {listed}. Choose the spectra with “variable”.")
    chosen = long.pop(names[0])
    return chosen, frozenset(column for block in long.values() for column in block)


def _stands_out(x: Floats, columns: list[int], below: list[str]) -> bool:
    """Whether numbers are headings, rather than the first of several spectra."""
    if len(x) > 4 and is_ordered(x) and is_regular(x, 1.6 if len(x) >= FEW_POINTS else 1.02):
        return True
    values = np.array([number(cell_at(below, at)) for at in columns], dtype=np.float64)
    return bool(x.min() >= 0 and np.mean(~(np.abs(values - x) < 0.5 * x)) > 0.8 and np.median(x) > 1)
