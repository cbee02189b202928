"""Tables with the axis in a column and a spectrum in each other column: the usual export of one spectrum."""

import re
from dataclasses import replace

import numpy as np

from specsort_drivers.formats.headings import NAME_ROW, distinct, names_spectra
from specsort_drivers.formats.limits import MAX_AXES, check_limit, check_text_cells
from specsort_drivers.formats.numbers import is_spoilt, number
from specsort_drivers.formats.repeats import merge_repeats
from specsort_drivers.formats.scale import with_scale
from specsort_drivers.formats.tables.axes import FEW_POINTS, axis_numbers, is_ordered, without_strays
from specsort_drivers.formats.tables.axis_column import AxisColumn, headings_above
from specsort_drivers.formats.tables.body import TITLE_ROWS, Body
from specsort_drivers.formats.tables.column_roles import Group, group_columns
from specsort_drivers.formats.tables.decimals import Mark, value_mark
from specsort_drivers.formats.tables.delimited import Table, cell_at
from specsort_drivers.formats.tables.title_rows import aligned, over_values
from specsort_drivers.formats.tables.values import read_values
from specsort_drivers.formats.unit_names import UNIT_KEY, fold, names_axis, x_unit_in, y_unit_in
from specsort_drivers.read_options import ReadOptions
from specsort_models.errors import IncompleteFileError, ReadError
from specsort_models.spectra import Spectra
from specsort_models.units import Floats, YUnit

# First x, and the last x of the usual range: Antaris II, then Cary 630 at each resolution.
_USUAL_RANGES = {3999.64: 10001.0, 650.42: 3999.0, 648.56: 3999.0}


def read(table: Table, body: Body, axis: AxisColumn, options: ReadOptions) -> list[Spectra]:
    _refuse_split_decimals(table, body, axis, options)
    above = axis.titles
    if table.separator == " " and body.width > 2:
        above = aligned(above, body.width, axis.column)
    groups = group_columns(body, replace(axis, titles=above))
    check_limit(len(groups), MAX_AXES, "different axes")
    x_columns = {group.x for group in groups}
    y_columns = sorted(column for group in groups for column in group.columns)
    columns = sorted({*x_columns, *y_columns})

    def is_aside(row: int, cells: list[str]) -> bool:
        keys = [cell_at(cells, column) for column in x_columns]
        if any(number(key) is not None for key in keys):
            return False
        has_values = any(number(cell_at(cells, column)) is not None for column in y_columns)
        is_cut = table.ends_inside_line and row == len(table) - 1 and len(cells) == 1
        return not ((has_values or is_cut) and any(re.fullmatch(r"[+-]?\d[^:/ ]*", key) for key in keys))

    hints = [" ".join(cells[:9]) for cells in axis.titles[-2:]]
    hints += (" ".join(cells) for cells in axis.titles if cells[0][:1] in "XYxy#")
    decimals = value_mark(table, body, y_columns, axis.titles[-3:], hints, options)
    mark = decimals.sign
    rows, numbers, odd = read_values(
        table, len(axis.titles), columns, body.width, mark, is_aside, [*x_columns]
    )
    asides = {row: table.cells(row) for row in sorted(odd and odd.difference(rows))}
    # Classes and sample ids may stand below the values too.
    named = {row: cells for row, cells in asides.items() if _names_columns(cells, axis, y_columns)}
    _refuse_lost_points(
        table, rows, {row: asides[row] for row in asides if row not in named}, axis, y_columns
    )
    titles = [*named.values()][:TITLE_ROWS]
    titles += [_unnumbered(cells) if _key(cells, axis.column) == NAME_ROW else cells for cells in above]
    titles = [over_values(cells, y_columns) for cells in titles]
    check_text_cells(len(y_columns), len(titles))
    position = {column: at for at, column in enumerate(columns)}
    parts = []
    for group in groups:
        x = numbers[:, position[group.x]]
        sampled = [cell for cell in body.column(group.x) if number(cell) is not None]
        if (x >= 1e5).any() or axis_numbers(sampled, mark).tolist() != [
            number(cell, mark) for cell in sampled
        ]:
            x = axis_numbers([cell_at(table.cells(row, group.x + 1), group.x) for row in rows], mark)
        # Spectra side by side may differ in length.
        points = ~np.isnan(x) if len(x_columns) > 1 else _own_points(table, rows, x)
        x, y = x[points], _turned(numbers, [position[column] for column in group.columns])[:, points]
        decimals.check(y)
        _refuse_lost_first_point(table, axis, group, x, mark)
        x, y = merge_repeats(x, y)
        if len(y_columns) == 1 and options.points is None:
            _refuse_short_export(x, body, axis)
        parts.append(_spectra(x, y, titles, group, len(y_columns) == 1, decimals, options))
    return parts


def _names_columns(cells: list[str], axis: AxisColumn, y_columns: list[int]) -> bool:
    is_full = len(y_columns) > 1 and len(cells) > y_columns[-1]
    return is_full and names_spectra(cell_at(cells, axis.column)) and cells not in axis.titles


def _own_points(table: Table, rows: list[int], x: Floats) -> slice:
    """Without the numbers of titles and footers, such as a list of peaks."""
    kept = without_strays(x)
    x, rows = x[kept], rows[kept]
    if is_ordered(x) and np.diff(x).all():
        return kept
    if 2 * len(np.unique(x)) <= len(x):
        raise ReadError(
            "Its axis repeats, as in a table with one row for each point of each spectrum. Pivot it, so "
            "that each spectrum has one row or one column."
        )
    steps = np.diff(x)
    run = 1 + int(np.argmax(np.sign(steps) != np.sign(steps[0])))
    head, rest = np.sort(x[:run]), x[run:]
    if run >= max(FEW_POINTS, 5 * len(rest)):
        if (breaks := np.flatnonzero(np.diff(rows[run - 1 :]) > 1)).size and breaks[0] == 0:
            return slice(kept.start, kept.start + run)
        # A point that was moved to the end leaves a gap; one that never belonged leaves none.
        at = np.searchsorted(head, rest[0])
        if 0 < at < run and head[at] - head[at - 1] < 1.5 * np.median(np.diff(head)) and rest[0] != head[at]:
            raise ReadError(f"{table.place(rows[run])} has {rest[0]:g}, which is out of the axis's order.")
    return kept


def _turned(numbers: Floats, columns: list[int]) -> Floats:
    """These columns as rows, a band at a time so that it stays in cache."""
    y = np.empty((len(columns), len(numbers)))
    step = max(32, 4096 // numbers.shape[1])
    for start in range(0, len(numbers), step):
        y[:, start : start + step] = numbers[start : start + step].take(columns, axis=1).T
    return y


def _key(cells: list[str], axis: int) -> str:
    """What a title row is called."""
    key = (cell_at(cells, axis) or cells[0]).rstrip(": ")
    return NAME_ROW if not key or names_axis(key) else key


def _unnumbered(cells: list[str]) -> list[str]:
    """pandas and R tell equal headings apart as Pork, Pork.1, Pork.2."""
    names = {cell for cell in cells if cell and number(cell) is None}
    parts = (cell.rpartition(".") for cell in cells)
    return [name if name in names and count.isdigit() else name + dot + count for name, dot, count in parts]


def _spectra(
    x: Floats, y: Floats, titles: list[list[str]], group: Group, alone: bool, mark: Mark, options: ReadOptions
) -> Spectra:
    stated = [" ".join(cells) for cells in titles if UNIT_KEY.match(fold(cells[0]))]
    # With spaces for separators, the words of a heading do not line up with the columns.
    stated += [line for cells in titles[-1:] if alone and names_axis(line := " ".join(cells))]
    stated += [text for text in headings_above(titles, group.x)[:1] if "/" in text and names_axis(text)]
    x_unit = next(filter(None, map(x_unit_in, [*headings_above(titles, group.x)[:2], *stated])), None)
    y_unit = group.y_unit or next(filter(None, map(y_unit_in, stated)), None)
    if alone and x_unit and headings_above(titles, group.columns[0])[:1] == ["A"]:  # PerkinElmer's
        y_unit = YUnit.ABSORBANCE

    named = []
    for cells in titles:
        key = _key(cells, group.x)
        # The heading of a lone spectrum is a word like "y", so its file gives the better name.
        own = {cell_at(cells, column) for column in group.columns}
        is_quantity = key == NAME_ROW and (alone or (len(own) == 1 and group.y_unit and y_unit_in(*own)))
        if any(own) and not is_quantity:
            named.append((key, cells))
    keys = distinct([key for key, _ in named])
    metadata = [
        mark.facts({key: cell_at(cells, column) for key, (_, cells) in zip(keys, named, strict=True)})
        for column in group.columns
    ]
    return Spectra(x, y, x_unit=x_unit, y_unit=with_scale(y_unit, y, options), metadata=metadata)


def _refuse_split_decimals(table: Table, body: Body, axis: AxisColumn, options: ReadOptions) -> None:
    """3999,64,0,635 would pass for an axis and three spectra."""
    if table.separator != "," or options.decimal == "point" or len(body.numeric) < 3:
        return
    is_headed = any(len(cells) == body.width for cells in axis.titles)
    if not is_headed and not any(mark in cell for cells in body.samples for cell in cells for mark in ".,"):
        raise ReadError(
            "Its commas seem to be both separators and decimal marks; save it with semicolons or tabs. "
            "If its numbers are all whole, say “decimal: point”."
        )


def _refuse_lost_points(
    table: Table, rows: list[int], asides: dict[int, list[str]], axis: AxisColumn, y_columns: list[int]
) -> None:
    """A row that has values but no x is no comment. After the body, it may be a total."""
    if not rows:
        raise ReadError("It has headings but no values.")
    for row, cells in asides.items():
        key = cell_at(cells, axis.column)
        has_values = all(number(cell_at(cells, column)) is not None for column in y_columns)
        if has_values and cells not in axis.titles and (row < rows[-1] or is_spoilt(key)):
            raise ReadError(f"{table.place(row)} has {key[:40]!r} where the axis needs a number.")


def _refuse_lost_first_point(table: Table, axis: AxisColumn, group: Group, x: Floats, mark: str) -> None:
    """A last title whose number continues the axis is a point with a word for its value."""
    if axis.titles and len(x) > 2 and (place := number(cell_at(axis.titles[-1], group.x), mark)) is not None:
        step, cell = x[1] - x[0], cell_at(axis.titles[-1], group.columns[0])
        if abs(x[0] - step - place) < 0.5 * abs(step) and number(cell) is None:
            row = table.place(len(axis.titles) - 1)
            raise ReadError(f"{row}, column {group.columns[0] + 1} holds {cell[:40]!r}, not a number.")


def _refuse_short_export(x: Floats, body: Body, axis: AxisColumn) -> None:
    """An untouched export has no end mark, but the instruments' usual grids are known."""
    is_thermo = re.search(r"\de\+00\d$", body.samples[0][0])
    is_agilent = axis.titles and axis.titles[0][0] == "XLabel"
    for first, last in _USUAL_RANGES.items():
        if (is_thermo or is_agilent) and abs(x[0] - first) < 0.03 and x[0] <= x[-1] < last:
            raise IncompleteFileError(
                f"It seems cut off: it ends at {x[-1]:g} cm-1, and this instrument's range at {last:g}. "
                f"If the method's range is shorter, say “points: {len(x)}”."
            )
