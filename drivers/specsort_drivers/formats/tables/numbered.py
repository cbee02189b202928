"""Tables without an axis. Their points are numbered, and the option `axis` then says where they lie."""

import csv
import io
from itertools import pairwise

from specsort_drivers.formats.limits import MAX_TEXT_CELLS, check_limit
from specsort_drivers.formats.numbers import number, value
from specsort_drivers.formats.recognition import NoSpectraError
from specsort_drivers.formats.tables.delimited import Table, spread
from specsort_drivers.read_options import ReadOptions
from specsort_models.errors import ReadError


def with_numbered_points(table: Table, options: ReadOptions) -> Table:
    """The same cells with a spectrum in each row, under the headings p1, p2 and so on."""
    rows, cells = [], 0
    for row in range(len(table)):
        rows.append(table.cells(row))
        check_limit(cells := cells + len(rows[-1]), MAX_TEXT_CELLS, "cells or more, and no axis")
    width = len(rows[len(rows) // 2])
    rows = rows[next(at for at, row in enumerate(rows) if len(row) == width) :]
    if options.layout == "columns" or (options.layout is None and width <= 2):
        if any(len(row) != width for row in rows):
            raise ReadError("It has no axis, and its rows differ in length.")
        rows = [list(column) for column in zip(*rows, strict=True)]
    numbers = [found for cell in rows[0] if (found := number(cell)) is not None]
    is_count = all(after - before == 1 for before, after in pairwise(numbers))
    is_headed = len(rows) > 1 and (is_count or 2 * len(numbers) < len(rows[0]))
    headings = rows.pop(0) if is_headed else [""] * len(rows[0])
    sampled = [rows[at] for at in spread(range(len(rows)), 25)]
    columns = list(zip(*(row for row in [rows[0], *sampled] if len(row) == len(headings)), strict=True))
    points = _points(columns, options.points)
    others = [at for at in range(len(columns)) if at not in points and any(columns[at])]
    if (
        not is_headed
        and len(others) == 1
        and 2 * len({tuple(row[others[0] :][:1]) for row in rows}) <= len(rows)
    ):
        headings[others[0]] = "label"
    headings[points.start : points.stop] = (f"p{at + 1}" for at in range(len(points)))
    csv.writer(text := io.StringIO(), delimiter="\t").writerows([headings, *rows])
    return Table(text.getvalue().encode(), "\t", is_sheet=table.is_sheet)


def _points(columns: list[tuple[str, ...]], expected: int | None) -> range:
    """The columns of values: without the names at either end, or whole numbers beside fractions."""
    numeric = [at for at, cells in enumerate(columns) if any(cells) and None not in map(value, cells)]
    fractional = [at for at in numeric if not all(cell.lstrip("-").isdigit() for cell in columns[at])]
    readings = (fractional, numeric) if 2 * len(fractional) > len(numeric) else (numeric,)
    inner = range(readings[0][0], readings[0][-1] + 1) if numeric else ()
    if expected is None and any(len(set(columns[at])) == 1 for at in numeric if at not in inner):
        raise ReadError(
            "Its spectra begin or end with a constant whole number. Say “points: "
            f"{numeric[-1] + 1 - numeric[0]}” if such numbers are values, or “points: {len(inner)}” if not."
        )
    for found in readings:
        if len(found) > 2 and expected in (None, found[-1] + 1 - found[0]):
            return range(found[0], found[-1] + 1)
    wanted = f"the {expected} values that “points” asks for" if expected else "spectra"
    raise NoSpectraError(f"Its {len(numeric)} columns of numbers are not {wanted}; check “layout”.")
