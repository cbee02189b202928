"""Tables with one spectrum in each row, under a row of headings that is the axis."""

import re
from bisect import bisect

import numpy as np

from specsort_drivers.formats.headings import distinct
from specsort_drivers.formats.limits import check_text_cells
from specsort_drivers.formats.numbers import number, value
from specsort_drivers.formats.scale import with_scale
from specsort_drivers.formats.summaries import summaries
from specsort_drivers.formats.tables.axes import (
    LOWEST_AXIS,
    axis_numbers,
    is_converted,
    is_ordered,
    is_regular,
)
from specsort_drivers.formats.tables.body import Body
from specsort_drivers.formats.tables.decimals import value_mark
from specsort_drivers.formats.tables.delimited import Table, cell_at
from specsort_drivers.formats.tables.heading_row import HeadingRow
from specsort_drivers.formats.tables.values import keep_rows, read_values
from specsort_drivers.formats.unit_names import fold, names_axis, x_unit_in, y_unit_in
from specsort_drivers.read_options import ReadOptions
from specsort_models.errors import ReadError
from specsort_models.spectra import Spectra
from specsort_models.units import Floats


def read(table: Table, body: Body, axis: HeadingRow, options: ReadOptions) -> list[Spectra]:
    shift = int(_has_unheaded_row_names(table, body, axis))
    headings = [""] * shift + table.cells(axis.row)
    columns = [column + shift for column in axis.columns]
    if body.numeric[-1] >= len(headings):
        raise ReadError(
            f"Its rows have {body.width} cells under {len(headings)} headings. A separator may stand inside "
            "names, or be the decimal mark too."
        )

    other_blocks = {column + shift for column in axis.other_blocks}
    _refuse_lost_points(body, headings, columns, other_blocks)

    def is_aside(row: int, cells: list[str]) -> bool:
        values = cells[columns[0] : columns[-1] + 1]
        is_cut = table.ends_inside_line and row == len(table) - 1 and number(cell_at(values, 0)) is not None
        is_note = sum(map(bool, values)) < min(3, len(columns) / 2) and not is_cut
        return is_note or not any(number(text) is not None or fold(text) in ("nan", "na") for text in values)

    # A heading may stand one row above the axis, in a header of two rows.
    above = table.cells(axis.row - 1) if axis.row else []
    corner = cell_at(headings[: columns[0]][-1:], 0)
    hints = [headings[columns[0]], corner, cell_at(above, 0), cell_at(above, columns[0]), body.samples[0][0]]
    mark = value_mark(table, body, columns, [axis.numbers], hints, options)
    width = max(body.width, columns[-1] + 1)
    rows, y, odd = read_values(table, axis.row + 1, columns, width, mark.sign, is_aside)
    others = sorted(set(range(len(headings))) - set(columns) - other_blocks)
    check_text_cells(len(rows), len(others))
    texts = [_texts(table, row, others, columns, None if row in odd else width) for row in rows]
    x = axis_numbers(axis.numbers, mark.sign)

    above = above if sum(map(bool, above)) > 1 else []
    names = distinct([headings[at] or cell_at(above, at) or f"column {at + 1}" for at in others])
    unwanted = summaries(list(zip(names, zip(*texts, strict=True), strict=False)), lambda: y)
    unwanted |= _further_headings(table, rows, y, x)
    if not (wanted := [at for at in range(len(rows)) if at not in unwanted]):
        raise ReadError("It has headings but no spectra.")
    y = keep_rows(y, wanted)
    unit_text = f"{headings[columns[0]]} {cell_at(above, columns[0])}"
    mark.check(y)
    y_unit = y_unit_in(unit_text) or (y_unit_in(corner) if names_axis(corner) or "/" in corner else None)
    if len(wanted) == 1 and names_axis(corner):  # two columns, turned on their side
        y_unit = y_unit or y_unit_in(texts[wanted[0]][columns[0] - 1])
    return [
        Spectra(
            x,
            y,
            x_unit=x_unit_in(unit_text) or x_unit_in(corner),
            y_unit=with_scale(y_unit, y, options),
            metadata=[mark.facts(dict(zip(names, texts[at], strict=True))) for at in wanted],
        )
    ]


def _has_unheaded_row_names(table: Table, body: Body, axis: HeadingRow) -> bool:
    """R's write.table starts each row with a name or number that has no heading."""
    first, names = axis.columns[0], body.column(0)
    is_numbered = all(map(str.isdigit, names))
    is_named = first not in body.numeric or (first == 0 and is_numbered)
    if first > 0 and is_numbered and len(set(names)) == len(names):
        is_named = is_named or all(cell.isdigit() for cell in body.column(first))
    elif table.separator not in "\t " and first > 0:
        return False  # more likely, each name holds a separator
    return is_named and body.width == len(table.cells(axis.row)) + 1 and body.numeric[-1] > axis.columns[-1]


def _refuse_lost_points(body: Body, headings: list[str], columns: list[int], other_blocks: set[int]) -> None:
    """A column in or beside the axis that continues the spectra, under a spoilt heading, is no extra one."""
    beside = range(columns[0] - 1, columns[-1] + 2)
    for column in sorted(set(beside).intersection(body.numeric).difference(columns, other_blocks)):
        heading, is_inside = headings[column], columns[0] < column < columns[-1]
        if not (is_inside or value(heading) is not None or re.search(r"\d{3}", heading)):
            continue
        place = bisect(columns, column)
        nearest = sorted(columns[max(place - 2, 0) : place + 2], key=lambda at: abs(at - column))[:2]
        own, near, next_ = (
            np.array([number(cell) for cell in body.column(at)], float) for at in [column, *nearest]
        )
        continues = np.abs(own - near) <= 5 * np.abs(near - next_) + 0.1 * np.abs(near)
        if continues.mean() > 0.5 and not (own == own.round()).all():
            raise ReadError(
                f"Column {column + 1} has the heading {heading!r}, which is no place on the axis."
            )


def _further_headings(table: Table, rows: list[int], y: Floats, x: Floats) -> set[int]:
    """The rows that number the columns, give the axis in another unit, or head a table joined below."""
    found = set(np.flatnonzero((y[:, 0] == x[0]) & (y[:, -1] == x[-1])).tolist())
    if len(x) < 5 or len(y) < 2:
        return found
    found.update(at for at in (0, 1) if is_converted(y[at], x))
    ends = np.abs(y[:, [0, -1]]).min(axis=1)
    stands_out = (ends > LOWEST_AXIS) & (np.abs(np.log(ends / np.median(x))) < 3)
    for at in sorted({0, *np.flatnonzero(stands_out).tolist()} - found):
        is_count = (np.diff(y[at]) == 1).all() and y[at, 0] in (0, 1)
        is_axis = stands_out[at] and is_ordered(y[at]) and is_regular(y[at], 1.02)
        if at == 0 and (is_count or (is_axis and not stands_out[1])):
            found.add(at)
        elif is_axis and stands_out.mean() < 0.5:
            raise ReadError(
                f"{table.place(rows[at])} starts a table with another axis; save it as its own file."
            )
    return found


def _texts(table: Table, row: int, others: list[int], columns: list[int], width: int | None) -> list[str]:
    """The cells in the `others` columns. Where the row's `width` is known, its values are not split."""
    before = bisect(others, columns[-1])
    if width is None:
        cells = table.cells(row)
        return [cell_at(cells, column) for column in others]
    first = table.cells(row, others[before - 1] + 1) if before else []
    last = table.last_cells(row, width - others[before]) if others[before:] and others[before] < width else []
    return [first[at] for at in others[:before]] + [
        cell_at(last, at - others[before]) for at in others[before:]
    ]
