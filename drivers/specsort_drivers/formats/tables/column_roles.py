"""Which columns are axes, which are spectra and which are neither, in a table of spectra in columns."""

import re
from typing import NamedTuple

import numpy as np

from specsort_drivers.formats.headings import (
    is_measured,
    is_raw_signal,
    is_reference,
    is_signal,
    names_spectra,
    references_among,
)
from specsort_drivers.formats.numbers import number
from specsort_drivers.formats.summaries import summaries
from specsort_drivers.formats.tables.axes import (
    LOWEST_AXIS,
    axis_numbers,
    is_converted,
    is_ordered,
    is_regular,
)
from specsort_drivers.formats.tables.axis_column import AxisColumn, axis_keys, headings_above
from specsort_drivers.formats.tables.body import Body
from specsort_drivers.formats.tables.delimited import cell_at
from specsort_drivers.formats.unit_names import fold, names_axis, y_unit_in
from specsort_models.errors import ReadError
from specsort_models.units import Floats, YUnit

_FEW_COLUMNS = 32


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
    named = [(key, [cell_at(cells, column) for column in axis_of]) for key, cells in keyed]
    unwanted = summaries(named, lambda: _sampled(body, list(axis_of)))
    spectra = [
        column
        for at, (column, texts) in enumerate(headings.items())
        if at not in unwanted and not (has_unit and not units[column] and is_raw_signal(cell_at(texts, 0)))
    ]
    if 1 < len(spectra) <= _FEW_COLUMNS:
        spectra = _of_one_scan(body, _roles({column: headings[column] for column in spectra}), axis)
    groups: dict[tuple[int, YUnit | None], list[int]] = {}
    for column in spectra or axis_of:
        groups.setdefault((axis_of[column], units[column]), []).append(column)
    if not groups:
        raise ReadError("It has an axis but no column of values.")
    return [Group(x, unit, columns) for (x, unit), columns in groups.items()]


def _roles(headings: dict[int, list[str]]) -> dict[int, str]:
    """The nearest headings; or, over a row of units, those that say what each column holds."""
    upper = [texts[1] for texts in headings.values() if len(texts) > 1]
    depth = 2 if any(is_signal(text) or is_reference(text) for text in upper) else 1
    return {column: cell_at(texts[:depth][::-1], 0) for column, texts in headings.items()}


def _sampled(body: Body, columns: list[int]) -> Floats:
    return np.array([[number(cell) for cell in body.column(column)] for column in columns], float)


def _of_one_scan(body: Body, headings: dict[int, str], axis: AxisColumn) -> list[int]:
    """Without what a program saves beside a spectrum: its settings, dark, reference and second axis."""
    columns = list(headings)
    x, beside = _sampled(body, [axis.column, columns[0]])
    if len(x) > 4 and is_converted(beside, x):
        del columns[0]
    if len(columns) == 3 and not any(headings.values()):
        # Field spectrometers save the reference, the target and their ratio.
        white, target, ratio = _sampled(body, columns)
        if any(
            np.isclose(ratio, scale * target / white, 0.005, 0.006 * scale / 100).mean() > 0.8
            for scale in (1, 100)
        ):
            return columns[2:] if np.ptp(white) and np.ptp(ratio) else columns
    headings = _without_settings(body, {at: headings[at] for at in columns}, axis)
    references = references_among(list(headings.values()))
    return [column for at, column in enumerate(headings) if at not in references]


def _without_settings(body: Body, headings: dict[int, str], axis: AxisColumn) -> dict[int, str]:
    """Beside a column called intensity or the like, a constant or an index is no spectrum."""
    quantities = [at for at, text in headings.items() if is_measured(text) and not text[-1].isdigit()]

    def is_setting(column: int) -> bool:
        cells, is_before = body.column(column), column < axis.column
        if is_measured(headings[column]) or not (quantities or is_before):
            return False
        if quantities and is_before and quantities[0] > axis.column:
            return True
        return len(set(cells)) == 1 or (not headings[column] and _counts_rows(cells))

    return {at: text for at, text in headings.items() if not is_setting(at)} or headings


def _counts_rows(cells: list[str]) -> bool:
    return all(map(str.isdigit, cells)) and is_ordered(x := axis_numbers(cells)) and x.min() <= len(cells)


def _is_bare(heading: str) -> bool:
    words = re.findall(r"[^\W\d]{3,}", re.split(r"[(\[]", fold(heading))[0])
    return len(set(words) - {"percent", "sample", "single", "munk", "tgt"}) < 2 and fold(heading) != "abs"


def _could_be_axis(x: Floats) -> bool:
    """A spectrum may be called X or NM too."""
    return is_ordered(x) and (len(x) < 3 or x.min() > LOWEST_AXIS or is_regular(x))


def _is_index(cells: list[str], headings: list[str]) -> bool:
    heading = _roles({0: headings})[0]
    return all(map(str.isdigit, cells)) and (names_spectra(heading) or not is_measured(heading))


def _axis_of_each_column(body: Body, axis: AxisColumn) -> dict[int, int]:
    """Values go with the nearest axis on their left, or the first of two that stand together."""
    axis_of: dict[int, int] = {}
    numeric, x_cells = set(body.numeric), body.column(axis.column)
    axis_names = set(filter(names_axis, {cell for cells in axis.titles[-3:] for cell in cells}))
    over_second = [cells for cells in axis.titles[-3:] if cell_at(cells, 1)][-1:]
    latest, under_title = axis.column, 1 if axis.column == 0 and axis_keys(over_second) else None
    for column in range(body.width):
        cells = body.column(column)
        filled = [cell for cell in cells if cell]
        heading = cell_at(headings_above(axis.titles, column), 0)
        # Under a short spectrum most cells are empty.
        if column not in numeric and not (heading and filled and None not in map(number, filled)):
            continue
        if cells == x_cells:
            latest = axis.column
        elif heading in axis_names and column != under_title and _could_be_axis(axis_numbers(filled)):
            latest = column if column > axis.column and axis_of else latest
        elif column > axis.column or not _is_index(filled, headings_above(axis.titles, column)):
            axis_of[column] = latest
    return axis_of
