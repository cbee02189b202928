"""Which columns are axes, which are spectra and which are neither, in a table of spectra in columns."""

import re
from typing import NamedTuple

from specsort_drivers.formats.headings import is_raw_signal, names_spectra, summaries
from specsort_drivers.formats.numbers import number
from specsort_drivers.formats.tables.axes import LOWEST_AXIS, axis_numbers, is_ordered, is_regular
from specsort_drivers.formats.tables.delimited import cell_at
from specsort_drivers.formats.tables.layout import AxisColumn, Body, headings_above
from specsort_drivers.formats.unit_names import fold, names_axis, y_unit_in
from specsort_models.errors import ReadError
from specsort_models.units import Floats, YUnit


class Group(NamedTuple):
    """Spectra that share an axis column and a unit."""

    x: int
    y_unit: YUnit | None
    columns: list[int]


def group_columns(body: Body, axis: AxisColumn) -> list[Group]:
    axis_of = _axis_of_each_column(body, axis)
    keyed = [(cell_at(cells, axis.column), cells) for cells in axis.titles[-3:]]
    # In a row of classes or sample ids, "Transmission oil" and "Raw milk" say nothing of units.
    titles = [cells for key, cells in keyed if not names_spectra(key)]
    headings = {column: headings_above(titles, column)[:2] for column in axis_of}
    unit_of = {text: y_unit_in(text) for text in {text for texts in headings.values() for text in texts}}
    if not all(any(map(unit_of.get, texts)) for texts in headings.values()):
        # Among other names, only a bare quantity is a unit; and ABS is a plastic.
        unit_of = {text: unit for text, unit in unit_of.items() if unit and _is_bare(text)}
    units = {column: next(filter(None, map(unit_of.get, texts)), None) for column, texts in headings.items()}
    has_unit = any(units.values())
    unwanted = summaries([(key, [cell_at(cells, column) for column in axis_of]) for key, cells in keyed])
    spectra = [
        column
        for at, (column, texts) in enumerate(headings.items())
        if at not in unwanted and not (has_unit and not units[column] and is_raw_signal(cell_at(texts, 0)))
    ]
    groups: dict[tuple[int, YUnit | None], list[int]] = {}
    for column in spectra or axis_of:
        groups.setdefault((axis_of[column], units[column]), []).append(column)
    if not groups:
        raise ReadError("It has an axis but no column of values.")
    return [Group(x, unit, columns) for (x, unit), columns in groups.items()]


def _is_bare(heading: str) -> bool:
    words = re.findall(r"[^\W\d]{3,}", re.split(r"[(\[]", fold(heading))[0])
    return len(set(words) - {"percent", "sample", "single", "munk"}) < 2 and fold(heading) != "abs"


def _could_be_axis(x: Floats) -> bool:
    """A spectrum may be called X or NM too."""
    return is_ordered(x) and (len(x) < 3 or x.min() > LOWEST_AXIS or is_regular(x))


def _axis_of_each_column(body: Body, axis: AxisColumn) -> dict[int, int]:
    """Values go with the nearest axis on their left, or the first of two that stand together."""
    axis_of: dict[int, int] = {}
    numeric, x_cells = set(body.numeric), body.column(axis.column)
    axis_names = set(filter(names_axis, {cell for cells in axis.titles[-3:] for cell in cells}))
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
        elif heading in axis_names and _could_be_axis(axis_numbers(filled)):
            latest = column if column > axis.column and axis_of else latest
        elif column > axis.column or not all(map(str.isdigit, filled)):  # else an index
            axis_of[column] = latest
    return axis_of
