"""Where a table's axis is: in a row of headings, or in a column."""

import re
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from specsort_drivers.formats.headings import names_sample
from specsort_drivers.formats.numbers import decimal_mark, is_nearly_number, number, value
from specsort_drivers.formats.recognition import NoSpectraError
from specsort_drivers.formats.tables.delimited import Table, cell_at, spread
from specsort_drivers.formats.unit_names import names_axis
from specsort_drivers.read_options import ReadOptions
from specsort_models.errors import ReadError
from specsort_models.units import Floats

TITLE_ROWS = 200
FEW_POINTS = 16
# A number with what scripts and people put around it: X3999.64, nm_900, 900 nm, Abs(900).
_HEADING = re.compile(
    r"(?P<before>\D{0,24}?)(?P<number>\d[\d.,]*(?: \d{3}[\d.,]*)?(?:e[+-]?\d+)?)(?P<after>\D{0,12}1?\W?)",
    re.I,
)


@dataclass(frozen=True)
class Body:
    """The rows of numbers, as a few samples of them show."""

    samples: list[list[str]]
    width: int
    numeric: list[int]

    def column(self, column: int) -> list[str]:
        return [cell_at(cells, column) for cells in self.samples]


@dataclass(frozen=True)
class HeadingRow:
    """The axis of a table with one spectrum in each row."""

    row: int
    columns: list[int]
    x: Floats


@dataclass(frozen=True)
class AxisColumn:
    """The axis of a table with one spectrum in each column. `titles` are the rows above the numbers."""

    column: int
    titles: list[list[str]]
    likeness: float


def find_layout(table: Table, options: ReadOptions) -> tuple[Body, HeadingRow | AxisColumn]:
    body = _body(table)
    across = None if options.layout == "columns" else _heading_row(table, body)
    down = None if options.layout == "rows" else _axis_column(table, body, forced=bool(options.layout))
    if across and down and abs(_likeness(across.x) - down.likeness) < 1:
        raise ReadError(
            "Both its headings and a column could be the axis. Say whether the spectra are "
            "--layout rows or --layout columns."
        )
    if across and not (down and down.likeness > _likeness(across.x)):
        return body, across
    if down and (down.likeness >= 0 or options.layout or len(body.numeric) == body.width == 2):
        samples = [cells for cells in body.samples if cells not in down.titles]
        return replace(body, samples=samples or body.samples), down
    raise NoSpectraError(
        "It has no axis: neither a row of headings nor a column holds wavenumbers or wavelengths. "
        "If the first column is the axis, say --layout columns."
    )


def _body(table: Table) -> Body:
    """The commonest shape among the rows that hold two numbers or more."""
    rows = [table.cells(row) for row in spread(len(table), 5)]
    if max(map(len, rows), default=0) < 50:
        rows = [table.cells(row) for row in spread(len(table), 25)]
    shapes = [(cells, [at for at, cell in enumerate(cells) if number(cell) is not None]) for cells in rows]
    most = max((len(numeric) for _, numeric in shapes), default=0)
    if most < 2:
        raise NoSpectraError("It holds no table of numbers, and is in no known instrument format.")
    usual = sorted(len(numeric) for _, numeric in shapes if len(numeric) > 1)
    shapes = [shape for shape in shapes if len(shape[1]) >= max(2, usual[len(usual) // 2] / 2)]
    widths = Counter(len(cells) for cells, _ in shapes)
    seen = Counter(column for _, numeric in shapes for column in numeric)
    return Body(
        samples=[cells for cells, _ in shapes],
        width=max(widths, key=lambda width: (widths[width], width)),
        numeric=sorted(column for column, times in seen.items() if 2 * times >= len(shapes)),
    )


def _heading_row(table: Table, body: Body) -> HeadingRow | None:
    """The likeliest among the rows down to the first row of values."""
    if len(body.numeric) < 3:
        return None
    found = []
    for row in range(min(len(table) - 1, TITLE_ROWS)):
        cells = table.cells(row)
        columns, x = _axis_headings(cells)
        if len(columns) < max(3, len(body.numeric) / 2):
            continue
        plain = number(cells[columns[0]]) is not None
        is_axis = len(np.unique(x)) > 0.9 * len(x) and (
            not plain or _stands_out(x, columns, table.cells(row + 1))
        )
        if is_axis:
            found.append(HeadingRow(row, columns, x))
        if plain and (not is_axis or _likeness(x) > 0):
            break
    return max(found, key=lambda heading: _likeness(heading.x), default=None)


def _axis_headings(cells: list[str]) -> tuple[list[int], Floats]:
    """The columns whose headings are numbers in the row's usual wrapping, and those numbers."""
    wrapped: dict[str, dict[int, str]] = {}
    for column, cell in enumerate(cells):
        if number(cell) is not None:
            wrapped.setdefault("", {})[column] = cell
        elif (parts := _HEADING.fullmatch(cell)) and number(parts["number"]) is not None:
            wrapped.setdefault(parts["before"].casefold(), {})[column] = parts["number"]
    headings = max(wrapped.values(), key=len, default={})
    columns, x = list(headings), axis_numbers(list(headings.values()))
    return (columns[1:], x[1:]) if _starts_apart(x) and x[0] == columns[0] == 0 else (columns, x)


def _starts_apart(x: Floats) -> bool:
    """Whether the first number is a corner cell or a column's number, and no part of the run after it."""
    return len(x) > 3 and bool(abs(x[1] - x[0]) > 10 * np.abs(np.diff(x[1:4])).max())


def axis_numbers(cells: list[str]) -> Floats:
    """An axis has its own decimal mark, since spreadsheets leave headings as they were typed."""
    mark = decimal_mark(cells)
    if mark is None and any("," in cell for cell in cells):
        mark = "."
    elif mark is None and any(len(cell) > 2 and cell.isdigit() for cell in cells):
        mark = ","  # 1.002 beside 998 is a thousand and two
    x = np.array([number(cell, mark) for cell in cells], dtype=np.float64)
    for at in np.flatnonzero(x >= 1e5):  # 899,327 is no place in any spectrum
        x[at] = number(cells[at])
    return x


def _stands_out(x: Floats, columns: list[int], below: list[str]) -> bool:
    """Whether numbers are headings, rather than the first of several spectra."""
    if len(x) >= FEW_POINTS and is_ordered(x) and _is_regular(x):
        return True
    values = np.array([number(cell_at(below, at)) for at in columns], dtype=np.float64)
    return bool(x.min() >= 0 and np.mean(~(np.abs(values - x) < 0.5 * x)) > 0.8 and np.median(x) > 1)


def _axis_column(table: Table, body: Body, forced: bool) -> AxisColumn | None:
    """A column that is named as the axis; or else the first column of numbers, or the one after an index."""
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
        if column != body.numeric[0]:
            # Values run smoothly too, but seldom as high as an axis.
            is_axis = _is_mostly_ordered(x) and x.min() > 150 and (axis is not None or candidate.likeness > 0)
            return candidate if is_axis else axis
        if forced or body.width == 2 or _is_mostly_ordered(x):
            is_id = candidate.likeness < 2 and any(
                map(names_sample, headings_above(candidate.titles, column))
            )
            axis = replace(candidate, likeness=candidate.likeness - 1.5 * is_id)
            if axis.likeness >= 0:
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
            is_body = is_nearly_number(key) and len(cells) == body.width and None not in map(number, beside)
        else:
            is_body = any(value(cell) is not None or is_nearly_number(cell) for cell in beside)
        if is_body and not is_keyed:
            return titles
        titles.append(cells)
    return None


def _likeness(x: Floats) -> int:
    """2 for a long, regular axis; 1 if it could be serial numbers; 0 for any numbers; -1 for a count."""
    ordered = np.sort(x)
    steps = np.diff(ordered)
    is_serial = bool((ordered == ordered.round()).all() and (steps <= 1).all())
    if is_serial and ordered[0] <= 1:
        return -1
    if len(x) < FEW_POINTS or not _is_regular(ordered):
        return 0
    return 1 if is_serial else 2


def _is_regular(x: Floats) -> bool:
    steps = np.abs(np.diff(x))
    return bool(np.mean((steps[1:] < 1.6 * steps[:-1]) & (steps[:-1] < 1.6 * steps[1:])) > 0.75)


def is_ordered(x: Floats) -> bool:
    steps = np.diff(x)
    return bool((steps >= 0).all() or (steps <= 0).all())


def _is_mostly_ordered(x: Floats) -> bool:
    """A stray row, or a list sorted as text, leaves one step or two against the rest."""
    steps = np.diff(x)
    return bool(max(np.mean(steps > 0), np.mean(steps < 0)) >= 0.9)
