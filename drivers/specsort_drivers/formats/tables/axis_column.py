"""The column that could be a table's axis, and the titles above it."""

from dataclasses import dataclass, replace

import numpy as np

from specsort_drivers.formats.headings import is_measured, names_sample, names_spectra
from specsort_drivers.formats.numbers import is_spoilt, number, value
from specsort_drivers.formats.smoothness import WINDOW
from specsort_drivers.formats.tables.axes import (
    FEW_POINTS,
    LOWEST_AXIS,
    axis_numbers,
    is_mostly_ordered,
    is_ordered,
    is_regular,
    likeness,
    starts_apart,
)
from specsort_drivers.formats.tables.body import TITLE_ROWS, Body
from specsort_drivers.formats.tables.delimited import Table, cell_at
from specsort_drivers.formats.unit_names import UNIT_KEY, fold, names_axis, x_unit_in
from specsort_models.units import Floats

_NAMED_AMONG = 32


@dataclass(frozen=True)
class AxisColumn:
    """The axis of a table with one spectrum in each column. `titles` are the rows above the numbers."""

    column: int
    titles: list[list[str]]
    likeness: float


def find_axis_column(table: Table, body: Body, forced: bool) -> AxisColumn | None:
    """A column named as the axis; or else the first column of numbers; or plainly the second or last."""
    titled = {at: _titles(table, body, at) for at in body.numeric[:3] + body.numeric[-1:]}
    # It may come after a scan's settings.
    if (above := titled[body.numeric[0]]) and 4 < len(body.numeric) <= _NAMED_AMONG:
        named = (at for at in body.numeric[3:-1] if any(map(names_axis, headings_above(above, at))))
        titled |= dict.fromkeys(named, above)
    starts = {column: titles for column, titles in titled.items() if titles is not None}
    for column, titles in starts.items():
        if any(map(names_axis, headings_above(titles, column))) and (
            found := _as_axis(table, column, titles)
        ):
            candidate, x = found
            if column == 1 and 0 in starts and _names_first_column(table, starts[0], x):
                continue
            # A spectrum may be called X or NM too.
            if column == body.numeric[0] or (
                is_mostly_ordered(x) and (x.min() > LOWEST_AXIS or is_regular(x, 1.1))
            ):
                return replace(candidate, likeness=candidate.likeness + 1.5)
    axis = None
    for column in dict.fromkeys([*body.numeric[:2], body.numeric[-1]]):
        if column not in starts or not (found := _as_axis(table, column, starts[column])):
            break
        candidate, x = found
        is_plain = candidate.likeness > 0 and is_regular(x, 1.1) and is_mostly_ordered(x)
        if column != body.numeric[0]:
            # Values run smoothly too, but seldom as high as an axis.
            is_second = column == body.numeric[1]
            after_index = is_second and axis is not None and axis.likeness < 0 and is_mostly_ordered(x)
            is_high = x.min() > (0.7 if after_index and is_plain and is_regular(x, 1.01) else LOWEST_AXIS)
            if is_high and (is_plain or after_index) and not forced:
                return None if _is_spectrum(table, body, candidate) else candidate
            continue
        if forced or is_mostly_ordered(x):
            keys = list(filter(names_spectra, headings_above(candidate.titles, column)))
            is_id = candidate.likeness < 2 and len(keys) == 1 and names_sample(keys[0]) and not (x % 1).any()
            axis = replace(candidate, likeness=candidate.likeness - 1.5 * is_id)
            if axis.likeness >= 0 and (x.min() > LOWEST_AXIS or (is_plain and x.min() > 0.7)):
                break
    return None if axis and not forced and _is_spectrum(table, body, axis) else axis


def axis_keys(titles: list[list[str]]) -> list[str]:
    """The keys of titles such as XLabel,Wavenumber and Units,nm, which look like two headings."""
    pairs = [cells for cells in titles[-3:] if len(cells) > 1 and cells[0] and not any(cells[2:])]
    keys = [key for key, text, *_ in pairs if names_axis(text) and not x_unit_in(key)]
    return [key for key in keys if names_spectra(key) or not is_measured(key)]


def _names_first_column(table: Table, titles: list[list[str]], second: Floats) -> bool:
    """Whether the axis's name over the second column is only the value of a title."""
    if not (keys := axis_keys(titles)) or not (found := _as_axis(table, 0, titles)):
        return False
    if any(UNIT_KEY.match(fold(key)) or names_axis(key) for key in keys):
        return True
    first = found[1]
    if first.min() <= LOWEST_AXIS or not (is_ordered(first) and is_regular(first, 1.1)):
        return False
    bends = [np.ptp(np.diff(x)) / (np.ptp(x) or 1) for x in (first, second)]
    return bool(second.min() <= LOWEST_AXIS or bends[0] <= bends[1])


def _is_spectrum(table: Table, body: Body, axis: AxisColumn) -> bool:
    """A spectrum may start out as evenly as an axis. Later it bends, and the next one bends with it."""
    if len(body.numeric) < 3:
        return False
    both = axis.column, next(at for at in body.numeric[1:] if at != axis.column)
    rows = range(len(axis.titles), len(table), len(table) // (2 * WINDOW) + 1)
    cells = (table.cells(row, max(both) + 1) for row in rows)
    pairs = np.array([[number(cell_at(row, at)) for at in both] for row in cells], float)
    x, y = pairs[np.isfinite(pairs).all(axis=1)].T
    if len(x) < FEW_POINTS or not (np.ptp(x) and np.ptp(y)):
        return False
    if not is_mostly_ordered(x):
        return bool(x.max() < LOWEST_AXIS or np.corrcoef(x, y)[0, 1] > 0.9)
    return bool(x.max() < LOWEST_AXIS and not is_regular(x, 1.1) and np.corrcoef(x, y)[0, 1] > 0.99)


def _as_axis(table: Table, column: int, titles: list[list[str]]) -> tuple[AxisColumn, Floats] | None:
    """The column taken as the axis, and its first numbers."""
    rows = range(len(titles), min(len(table), len(titles) + 2 * FEW_POINTS))
    cells = [cell_at(table.cells(row, column + 1), column) for row in rows]
    x = axis_numbers([cell for cell in cells if number(cell) is not None])
    if len(x) < 2:
        return None
    if starts_apart(x) and all(cell.isdigit() for cell in table.cells(rows[0]) if cell):
        titles, x = [*titles, table.cells(rows[0])], x[1:]
    return AxisColumn(column, titles, likeness(x)), x


def headings_above(titles: list[list[str]], column: int) -> list[str]:
    """What stands right above a column, nearest first."""
    return [heading for cells in reversed(titles[-3:]) if (heading := cell_at(cells, column))]


def _titles(table: Table, body: Body, column: int) -> list[list[str]] | None:
    """The rows above the first that has a number in this column and looks like the body."""
    titles: list[list[str]] = []
    others = [other for other in body.numeric if other != column][:8]
    for row in range(min(len(table), TITLE_ROWS)):
        cells = table.cells(row)
        key, beside = cell_at(cells, column), [cells[at] for at in others if at < len(cells)]
        is_keyed = column > 0 and body.numeric[0] == 0 and value(cells[0]) is None
        if number(key) is None:
            is_body = (
                (is_spoilt(key) or (not key and len(beside) == 1))
                and len(cells) == body.width
                and all(number(cell) is not None and not cell.isdigit() for cell in beside)
            )
        else:
            is_body = any(value(cell) is not None or is_spoilt(cell) for cell in beside)
        is_fact = column > 0 and value(cells[0]) is None and not any(beside)  # as in Scans,32,,,
        if is_body and not (is_keyed or is_fact):
            return titles
        titles.append(cells)
    return None
