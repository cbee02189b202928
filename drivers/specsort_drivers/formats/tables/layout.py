"""Where a table's axis is: in a row of headings, or in a column."""

import re
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from specsort_drivers.formats.headings import is_measured, is_raw_signal, names_sample, names_spectra
from specsort_drivers.formats.numbers import is_spoilt, number, value
from specsort_drivers.formats.recognition import NoSpectraError
from specsort_drivers.formats.smoothness import LEAST_SIDE, WINDOW, middle, seems_turned
from specsort_drivers.formats.tables.axes import (
    FEW_POINTS,
    LOWEST_AXIS,
    axis_numbers,
    heading_blocks,
    is_mostly_ordered,
    is_ordered,
    is_regular,
    likeness,
    starts_apart,
    without_ends,
)
from specsort_drivers.formats.tables.delimited import Table, cell_at, spread
from specsort_drivers.formats.unit_names import UNIT_KEY, fold, names_axis, x_unit_in, y_unit_in
from specsort_drivers.read_options import ReadOptions
from specsort_models.errors import ReadError
from specsort_models.units import Floats

TITLE_ROWS = 200
# The likeness of a regular axis that a heading or a title row vouches for.
_CERTAIN = 3
_NAMED_AMONG = 32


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
    other_blocks: frozenset[int]


@dataclass(frozen=True)
class AxisColumn:
    """The axis of a table with one spectrum in each column. `titles` are the rows above the numbers."""

    column: int
    titles: list[list[str]]
    likeness: float


def find_layout(table: Table, options: ReadOptions) -> tuple[Body, HeadingRow | AxisColumn]:
    body = _body(table, 0)
    across = None if options.layout == "columns" else _heading_row(table, body, options)
    forced = bool(options.layout and not options.axis)
    down = None if options.layout == "rows" else _axis_column(table, body, forced)
    if down:
        down = replace(down, likeness=down.likeness + _support_for_columns(body, down, across))
    if across and down and down.likeness == 0 and len(down.titles) <= across.row:
        down = None  # a heading and the few values under it are often in order by chance
    if options.axis:  # so only a plain axis is the table's own
        across = across if across and _is_plain(across) else None
        down = down if down and down.likeness >= 2 else None
    if not options.layout:
        across, down = _borne_out(table, body, across, down, options)
    if across and down and _is_tie(across, down):
        raise ReadError(
            "Both its headings and a column could be the axis. Say whether the spectra are "
            "“layout: rows” or “layout: columns”."
        )
    if across and not (down and down.likeness > across.likeness):
        return _below(table, body, across.row + 1), across
    if down and (down.likeness >= 0 or options.layout or len(body.numeric) == body.width == 2):
        return _below(table, body, len(down.titles)), down
    raise NoSpectraError(
        "It has no axis: neither a row of headings nor a column holds wavenumbers or wavelengths. "
        "If the first column is the axis, say “layout: columns”. If the file holds only the values, give the "
        "first and last x, as in “axis: 850:1050”."
    )


def _is_tie(across: HeadingRow, down: AxisColumn) -> bool:
    worse, better = sorted([across.likeness, down.likeness])
    return better - worse < 1 or (worse >= 0 and better <= 1)


def _is_plain(across: HeadingRow) -> bool:
    """A regular axis, or the points' numbers."""
    x = axis_numbers(across.numbers)
    return bool((across.likeness > 0 and x.min() >= LOWEST_AXIS) or (x[0] <= 1 and (np.diff(x) == 1).all()))


def _borne_out(
    table: Table, body: Body, across: HeadingRow | None, down: AxisColumn | None, options: ReadOptions
) -> tuple[HeadingRow | None, AxisColumn | None]:
    """Ids and properties can be in order too, so a doubtful axis is checked against the values."""
    if len(body.numeric) <= LEAST_SIDE:
        return across, down
    is_tie = across and down and _is_tie(across, down)
    takes_down = down and down.likeness >= 0 and (is_tie or not across or down.likeness > across.likeness)
    if down and takes_down and down.likeness < _CERTAIN:
        columns = [column for column in body.numeric if column != down.column]
        if seems_turned(_window(table, len(down.titles), across.columns if across else columns).T):
            # Noisy spectra can fail the check, so it overrules no axis that is the likelier by far.
            is_low = (number(body.column(down.column)[-1]) or 0) < LOWEST_AXIS
            if options.axis or (across and across.likeness > 0 and (is_tie or is_low)):
                return across, None
            raise ReadError(
                f"Column {down.column + 1} is in order like an axis, but the values run smoothly along the "
                "rows. If each row is a spectrum, say “layout: rows”, with “axis: 850:1050” or the like "
                "where the headings give no axis; or else say “layout: columns”."
            )
    is_doubtful = across and (is_tie or (not takes_down and across.likeness < (2 if down else 1)))
    if across and is_doubtful and seems_turned(_window(table, across.row + 1, across.columns)):
        if down and down.likeness > 0:
            return None, down
        raise ReadError(
            "Its headings are numbered like an axis, but the values run smoothly down the columns. If each "
            "column is a spectrum, say “layout: columns”, with “axis: 850:1050” or the like where no column "
            "is the axis; or else say “layout: rows”."
        )
    return across, down


def _window(table: Table, first: int, columns: list[int]) -> Floats:
    """Neighbouring values from the middle of the table."""
    rows, columns = range(first, len(table)), columns[: 4 * WINDOW]
    columns = columns[middle(len(columns))]
    cells = (table.cells(row, columns[-1] + 1) for row in rows[middle(len(rows))])
    y = np.array([[number(cell_at(row, at)) for at in columns] for row in cells], float).reshape(
        -1, len(columns)
    )
    y = y[np.isfinite(y).mean(axis=1) > 0.5]
    return np.asarray(y[:, np.isfinite(y).all(axis=0)])


def _support_for_columns(body: Body, down: AxisColumn, across: HeadingRow | None) -> float:
    """Classes and sample ids stand in title rows where spectra are columns, and else in columns."""
    keyed = [
        row
        for row, cells in enumerate(down.titles)
        if names_spectra(cell_at(cells, down.column)) and all(cell_at(cells, at) for at in body.numeric[1:9])
    ]
    if len(keyed) > 1 or (keyed and across and keyed != [across.row]):
        return 3
    if across and across.row < len(down.titles):
        headings = down.titles[across.row]
        own = cell_at(headings, down.column)
        others = {*range(len(headings))} - {down.column, *across.columns}
        if across.likeness >= 0 and not names_axis(own) and any(names_spectra(headings[at]) for at in others):
            return -3
    return 0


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
    if not counts and sum(bool(re.search(r"\d ?%$", cells[-1])) for cells in rows.values()) > len(rows) / 2:
        raise NoSpectraError("Its values have percent signs; format them as plain numbers.")
    if not counts:
        raise NoSpectraError(
            "No spectra: it holds no table of numbers, and is in no known instrument format."
        )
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


def _heading_row(table: Table, body: Body, options: ReadOptions) -> HeadingRow | None:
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


def _axis_column(table: Table, body: Body, forced: bool) -> AxisColumn | None:
    """A column named as the axis; or else the first column of numbers; or plainly the second or last."""
    titled = {at: _titles(table, body, at) for at in body.numeric[:3] + body.numeric[-1:]}
    if (above := titled[body.numeric[0]]) and 4 < len(
        body.numeric
    ) <= _NAMED_AMONG:  # after a scan's settings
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
