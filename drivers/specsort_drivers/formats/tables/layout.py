"""Where a table's axis is: in a row of headings, or in a column."""

from dataclasses import replace

import numpy as np

from specsort_drivers.formats.headings import names_spectra
from specsort_drivers.formats.numbers import number
from specsort_drivers.formats.recognition import NoSpectraError
from specsort_drivers.formats.smoothness import LEAST_SIDE, WINDOW, middle, seems_turned
from specsort_drivers.formats.tables.axes import (
    LOWEST_AXIS,
    axis_numbers,
)
from specsort_drivers.formats.tables.axis_column import AxisColumn, find_axis_column
from specsort_drivers.formats.tables.body import Body, sample_body
from specsort_drivers.formats.tables.delimited import Table, cell_at
from specsort_drivers.formats.tables.heading_row import HeadingRow, find_heading_row
from specsort_drivers.formats.unit_names import names_axis
from specsort_drivers.read_options import ReadOptions
from specsort_models.errors import ReadError
from specsort_models.units import Floats

# The likeness of a regular axis that a heading or a title row vouches for.
_CERTAIN = 3


def find_layout(table: Table, options: ReadOptions) -> tuple[Body, HeadingRow | AxisColumn]:
    body = sample_body(table, 0)
    across = None if options.layout == "columns" else find_heading_row(table, body, options)
    forced = bool(options.layout and not options.axis)
    down = None if options.layout == "rows" else find_axis_column(table, body, forced)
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
    return body if first <= body.first_sampled else sample_body(table, first)
