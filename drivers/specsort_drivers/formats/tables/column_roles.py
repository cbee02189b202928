"""Which columns are axes, which are spectra and which are neither, in a table of spectra in columns."""

from typing import NamedTuple

from specsort_drivers.formats.headings import is_raw_signal, is_summary
from specsort_drivers.formats.numbers import number
from specsort_drivers.formats.tables.delimited import cell_at
from specsort_drivers.formats.tables.layout import AxisColumn, Body, axis_numbers, headings_above, is_ordered
from specsort_drivers.formats.unit_names import fold, names_axis, y_unit_in
from specsort_models.errors import ReadError
from specsort_models.units import YUnit


class Group(NamedTuple):
    """Spectra that share an axis column and a unit."""

    x: int
    y_unit: YUnit | None
    columns: list[int]


def group_columns(body: Body, axis: AxisColumn) -> list[Group]:
    axis_of = _axis_of_each_column(body, axis)
    headings = {column: headings_above(axis.titles, column)[:2] for column in axis_of}
    names = {column: cell_at(texts, 0) for column, texts in headings.items()}
    units = {column: next(filter(None, map(y_unit_in, texts)), None) for column, texts in headings.items()}
    if not all(units.values()):  # among other names, ABS is a plastic
        units |= {column: None for column, name in names.items() if fold(name) == "abs"}
    has_unit = any(units.values())
    spectra = [
        column
        for column, name in names.items()
        if not is_summary(name) and not (has_unit and not units[column] and is_raw_signal(name))
    ]
    groups: dict[tuple[int, YUnit | None], list[int]] = {}
    for column in spectra or axis_of:
        groups.setdefault((axis_of[column], units[column]), []).append(column)
    if not groups:
        raise ReadError("It has an axis but no column of values.")
    return [Group(x, unit, columns) for (x, unit), columns in groups.items()]


def _axis_of_each_column(body: Body, axis: AxisColumn) -> dict[int, int]:
    """Values go with the nearest axis on their left, or the first of two that stand together."""
    axis_of: dict[int, int] = {}
    numeric, x_cells = set(body.numeric), body.column(axis.column)
    latest = axis.column
    for column in range(body.width):
        cells = body.column(column)
        filled = [cell for cell in cells if cell]
        heading = cell_at(headings_above(axis.titles, column), 0)
        # Under a short spectrum most cells are empty.
        if column not in numeric and not (heading and filled and None not in map(number, filled)):
            continue
        if cells == x_cells:
            latest = axis.column
        elif names_axis(heading) and is_ordered(axis_numbers(filled)):
            latest = column if column > axis.column and axis_of else latest
        elif column > axis.column or not all(map(str.isdigit, filled)):  # else an index
            axis_of[column] = latest
    return axis_of
