"""Where a table's axis is: in a row of headings, or in a column."""

import re
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from specsort_drivers.formats.headings import names_sample
from specsort_drivers.formats.numbers import decimal_mark, is_spoilt, number, value
from specsort_drivers.formats.recognition import NoSpectraError
from specsort_drivers.formats.tables.delimited import Table, cell_at, spread
from specsort_drivers.formats.unit_names import names_axis
from specsort_drivers.read_options import ReadOptions
from specsort_models.errors import ReadError
from specsort_models.units import Floats

TITLE_ROWS = 200
FEW_POINTS = 16
_LOWEST_AXIS = 150  # in nm or cm-1
# A number with what scripts and people put around it: X3999.64, nm_900, 900 nm, Abs(900).
_HEADING = re.compile(
    r"(?P<before>\D{0,24}?)(?P<number>\d[\d.,]*(?: \d{3}[\d.,]*)?(?:e[+-]?\d+)?)(?P<after>\D{0,12}1?\W?)",
    re.I,
)


@dataclass(frozen=True)
class Body:
    """The rows of numbers, as a few samples of them show."""

    samples: list[list[str]]
    first_sampled: int
    width: int
    numeric: list[int]

    def column(self, column: int) -> list[str]:
        return [cell_at(cells, column) for cells in self.samples]


@dataclass(frozen=True)
class HeadingRow:
    """The axis of a table with one spectrum in each row."""

    row: int
    columns: list[int]
    numbers: list[str]
    likeness: int


@dataclass(frozen=True)
class AxisColumn:
    """The axis of a table with one spectrum in each column. `titles` are the rows above the numbers."""

    column: int
    titles: list[list[str]]
    likeness: float


def find_layout(table: Table, options: ReadOptions) -> tuple[Body, HeadingRow | AxisColumn]:
    body = _body(table, 0)
    across = None if options.layout == "columns" else _heading_row(table, body)
    down = None if options.layout == "rows" else _axis_column(table, body, forced=bool(options.layout))
    if across and down and down.likeness == 0 and len(down.titles) <= across.row:
        down = None  # a heading and the few values under it are often in order by chance
    if across and down:
        worse, better = sorted([across.likeness, down.likeness])
        if better - worse < 1 or (worse >= 0 and better <= 1):
            raise ReadError(
                "Both its headings and a column could be the axis. Say whether the spectra are "
                "--layout rows or --layout columns."
            )
    if across and not (down and down.likeness > across.likeness):
        return _below(table, body, across.row + 1), across
    if down and (down.likeness >= 0 or options.layout or len(body.numeric) == body.width == 2):
        return _below(table, body, len(down.titles)), down
    raise NoSpectraError(
        "It has no axis: neither a row of headings nor a column holds wavenumbers or wavelengths. "
        "If the first column is the axis, say --layout columns."
    )


def _below(table: Table, body: Body, first: int) -> Body:
    """Headings among the samples would mislead: they may have another width and decimal mark."""
    return body if first <= body.first_sampled else _body(table, first)


def _body(table: Table, first: int) -> Body:
    """The commonest shape among the rows from `first` on that hold two numbers or more."""
    rows = {at: table.cells(at) for at in spread(range(first, len(table)), 5)}
    if max(map(len, rows.values()), default=0) < 50:
        rows = {at: table.cells(at) for at in spread(range(first, len(table)), 25)}
    numeric = {
        row: [column for column, cell in enumerate(cells) if number(cell) is not None]
        for row, cells in rows.items()
    }
    counts = sorted(len(columns) for columns in numeric.values() if len(columns) > 1)
    if not counts:
        raise NoSpectraError("It holds no table of numbers, and is in no known instrument format.")
    usual = [row for row in rows if len(numeric[row]) >= max(2, counts[len(counts) // 2] / 2)]
    widths = Counter(len(rows[row]) for row in usual)
    seen = Counter(column for row in usual for column in numeric[row])
    columns = sorted(column for column, times in seen.items() if 2 * times >= len(usual))
    return Body(
        samples=[rows[row] for row in usual],
        first_sampled=usual[0],
        width=max(widths, key=lambda width: (widths[width], width)),
        numeric=columns if len(columns) > 1 else numeric[usual[0]],
    )


def _heading_row(table: Table, body: Body) -> HeadingRow | None:
    """The likeliest among the rows down to the first row of values."""
    if len(body.numeric) < 3:
        return None
    found = []
    for row in range(min(len(table) - 1, TITLE_ROWS)):
        cells = table.cells(row)
        columns, numbers = _axis_headings(cells)
        if len(columns) < max(3, len(body.numeric) / 2):
            continue
        x = axis_numbers(numbers)
        plain = number(cells[columns[0]]) is not None
        is_axis = len(np.unique(x)) > 0.9 * len(x) and (
            not plain or _stands_out(x, columns, table.cells(row + 1))
        )
        if is_axis:
            found.append(HeadingRow(row, columns, numbers, _likeness(x)))
        if plain and (not is_axis or _likeness(x) > 0):
            break
    return max(found, key=lambda heading: heading.likeness, default=None)


def _axis_headings(cells: list[str]) -> tuple[list[int], list[str]]:
    """The columns whose headings are numbers in the row's usual wrapping, and those numbers."""
    wrapped: dict[str, dict[int, str]] = {}
    for column, cell in enumerate(cells):
        if number(cell) is not None:
            wrapped.setdefault("", {})[column] = cell
        elif (parts := _HEADING.fullmatch(cell)) and number(parts["number"]) is not None:
            wrapped.setdefault(parts["before"].casefold(), {})[column] = parts["number"]
    headings = max(wrapped.values(), key=len, default={})
    if number(headings.get(0, "")) == 0 and _starts_apart(axis_numbers(list(headings.values())[:4])):
        del headings[0]
    return list(headings), list(headings.values())


def _starts_apart(x: Floats) -> bool:
    """Whether the first number is a corner cell or a column's number, and no part of the run after it."""
    return len(x) > 3 and bool(abs(x[1] - x[0]) > 10 * np.abs(np.diff(x[1:4])).max())


def axis_numbers(cells: list[str], values_mark: str = ".") -> Floats:
    """An axis may have a decimal mark of its own, since spreadsheets leave headings as they were typed."""
    mark = decimal_mark(cells)
    if mark is None and any(len(cell) > 2 and cell.isdigit() for cell in cells):
        mark = "." if any("," in cell for cell in cells) else ","  # 1.002 beside 998 is a thousand and two
    x = np.array([number(cell, mark or values_mark) for cell in cells], dtype=np.float64)
    for at in np.flatnonzero(x >= 1e5):  # 899,327 is no place in any spectrum
        x[at] = number(cells[at])
    return x


def _stands_out(x: Floats, columns: list[int], below: list[str]) -> bool:
    """Whether numbers are headings, rather than the first of several spectra."""
    if len(x) > 4 and is_ordered(x) and _is_regular(x, 1.6 if len(x) >= FEW_POINTS else 1.02):
        return True
    values = np.array([number(cell_at(below, at)) for at in columns], dtype=np.float64)
    return bool(x.min() >= 0 and np.mean(~(np.abs(values - x) < 0.5 * x)) > 0.8 and np.median(x) > 1)


def _axis_column(table: Table, body: Body, forced: bool) -> AxisColumn | None:
    """A column named as the axis; or else the first column of numbers; or plainly the second."""
    titled = {at: _titles(table, body, at) for at in body.numeric[:3] + body.numeric[-1:]}
    starts = {column: titles for column, titles in titled.items() if titles is not None}
    for column, titles in starts.items():
        if any(map(names_axis, headings_above(titles, column))) and (
            found := _as_axis(table, column, titles)
        ):
            return replace(found[0], likeness=found[0].likeness + 1.5)
    axis = None
    for column in body.numeric[:2]:
        if column not in starts or not (found := _as_axis(table, column, starts[column])):
            break
        candidate, x = found
        is_plain = candidate.likeness > 0 and _is_regular(x, 1.1) and _is_mostly_ordered(x)
        if column != body.numeric[0]:
            # Values run smoothly too, but seldom as high as an axis.
            after_index = axis is not None and axis.likeness < 0 and _is_mostly_ordered(x)
            return candidate if x.min() > _LOWEST_AXIS and (is_plain or after_index) and not forced else axis
        if forced or _is_mostly_ordered(x):
            is_id = candidate.likeness < 2 and any(
                map(names_sample, headings_above(candidate.titles, column))
            )
            axis = replace(candidate, likeness=candidate.likeness - 1.5 * is_id)
            if axis.likeness >= 0 and (x.min() > _LOWEST_AXIS or (is_plain and x.min() > 0.7)):
                break
    return axis


def _as_axis(table: Table, column: int, titles: list[list[str]]) -> tuple[AxisColumn, Floats] | None:
    """The column taken as the axis, and its first numbers."""
    rows = range(len(titles), min(len(table), len(titles) + 2 * FEW_POINTS))
    cells = [cell_at(table.cells(row, column + 1), column) for row in rows]
    x = axis_numbers([cell for cell in cells if number(cell) is not None])
    if len(x) < 2:
        return None
    if _starts_apart(x) and all(cell.isdigit() for cell in table.cells(rows[0]) if cell):
        titles, x = [*titles, table.cells(rows[0])], x[1:]
    return AxisColumn(column, titles, _likeness(x)), x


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
        if is_body and not is_keyed:
            return titles
        titles.append(cells)
    return None


def _likeness(x: Floats) -> int:
    """2 for a long, regular axis; 1 if it could be serial numbers; 0 for any numbers; -1 for a count."""
    ordered = np.sort(x)
    steps = np.diff(ordered)
    is_serial = bool((ordered == ordered.round()).all() and (steps <= 1).all())
    if is_serial and ordered[0] < _LOWEST_AXIS:
        return -1
    if len(x) < FEW_POINTS or not _is_regular(ordered):
        return 0
    return 1 if is_serial else 2


def _is_regular(x: Floats, ratio: float = 1.6) -> bool:
    steps = np.abs(np.diff(x))
    return bool(np.mean((steps[1:] < ratio * steps[:-1]) & (steps[:-1] < ratio * steps[1:])) > 0.75)


def is_ordered(x: Floats) -> bool:
    steps = np.diff(x)
    return bool((steps >= 0).all() or (steps <= 0).all())


def _is_mostly_ordered(x: Floats) -> bool:
    """A stray row, or a list sorted as text, leaves one step or two against the rest."""
    steps = np.diff(x)
    return bool(max(np.mean(steps > 0), np.mean(steps < 0)) >= 0.9)
