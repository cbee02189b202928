"""Tables with one spectrum in each row, under a row of headings that is the axis."""

import re

import numpy as np

from specsort_drivers.formats.headings import distinct, is_summary
from specsort_drivers.formats.numbers import number, value
from specsort_drivers.formats.scale import with_scale
from specsort_drivers.formats.tables.delimited import Table, cell_at
from specsort_drivers.formats.tables.layout import Body, HeadingRow, axis_numbers
from specsort_drivers.formats.tables.values import read_values, value_mark
from specsort_drivers.formats.unit_names import fold, x_unit_in, y_unit_in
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

    _refuse_lost_points(body, headings, columns)

    def is_aside(row: int, cells: list[str]) -> bool:
        values = cells[columns[0] : columns[-1] + 1]
        is_cut = table.ends_inside_line and row == len(table) - 1 and number(cell_at(values, 0)) is not None
        is_note = sum(map(bool, values)) < min(3, len(columns) / 2) and not is_cut
        return is_note or not any(number(text) is not None or fold(text) in ("nan", "na") for text in values)

    mark = value_mark(table, body, columns, options)
    rows, y = read_values(table, axis.row + 1, columns, max(body.width, columns[-1] + 1), mark, is_aside)
    others = sorted(set(range(len(headings))) - set(columns))
    texts = [_texts(table, row, others) for row in rows]
    x = axis_numbers(axis.numbers, mark)
    wanted = _spectrum_rows(texts, y, x)
    y = y[: len(wanted)] if wanted[-1] < len(wanted) else y[wanted]  # a slice needs no copy

    # A heading may stand one row above the axis, in a header of two rows.
    above = table.cells(axis.row - 1) if axis.row else []
    above = above if sum(map(bool, above)) > 1 else []
    names = distinct([headings[at] or cell_at(above, at) or f"column {at + 1}" for at in others])
    unit_text = f"{headings[columns[0]]} {cell_at(above, columns[0])}"
    return [
        Spectra(
            x,
            y,
            x_unit=x_unit_in(unit_text) or x_unit_in(cell_at(headings[: columns[0]][-1:], 0)),
            y_unit=with_scale(y_unit_in(unit_text), y, options),
            metadata=[{"columns": dict(zip(names, texts[at], strict=True))} for at in wanted],
        )
    ]


def _has_unheaded_row_names(table: Table, body: Body, axis: HeadingRow) -> bool:
    """R's write.table starts each row with a name or number that has no heading."""
    first = axis.columns[0]
    is_named = first not in body.numeric or (first == 0 and all(cells[0].isdigit() for cells in body.samples))
    return table.separator in "\t " and body.width == len(table.cells(axis.row)) + 1 and is_named


def _refuse_lost_points(body: Body, headings: list[str], columns: list[int]) -> None:
    """A column of values in or beside the axis, under a spoilt heading, is no extra column."""
    beside = range(columns[0] - 1, columns[-1] + 2)
    for column in sorted(set(beside).intersection(body.numeric).difference(columns)):
        heading = headings[column]
        is_spoilt = value(heading) is not None or re.search(r"\d{3}", heading)
        if is_spoilt and not all(map(str.isdigit, filter(None, body.column(column)))):
            raise ReadError(
                f"Column {column + 1} has the heading {heading!r}, which is no place on the axis."
            )


def _spectrum_rows(texts: list[list[str]], y: Floats, x: Floats) -> list[int]:
    """Without closing means and totals, or the headings that tables joined end to end repeat."""
    count = len(texts)
    while count > 1 and _is_summary_row(texts[count - 1], texts[: count - 1]):
        count -= 1
    is_heading = (y[:count, 0] == x[0]) & (y[:count, -1] == x[-1])
    if is_heading.all():
        raise ReadError("It has headings but no spectra.")
    return [int(row) for row in np.flatnonzero(~is_heading)]


def _texts(table: Table, row: int, columns: list[int]) -> list[str]:
    cells = table.cells(row, columns[-1] + 1) if columns else []
    return [cell_at(cells, column) for column in columns]


def _is_summary_row(texts: list[str], earlier: list[list[str]]) -> bool:
    """A closing Mean or Total row; "Average" may also be a class."""
    words = [text for text in texts if text and number(text) is None]
    return len(words) == 1 and is_summary(words[0]) and not any(words[0] in row for row in earlier)
