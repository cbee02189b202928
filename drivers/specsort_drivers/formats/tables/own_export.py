"""The spectra.csv that specsort exports. Each row has its own units, and empty cells off its own axis."""

import re
from itertools import compress

import numpy as np

from specsort_drivers.formats.limits import MAX_AXES, MAX_VALUES, check_limit, check_shape
from specsort_drivers.formats.tables.delimited import Table
from specsort_models.errors import IncompleteFileError, ReadError
from specsort_models.spectra import Spectra
from specsort_models.units import Floats, parse_x_unit, parse_y_unit

# A column named "label" would have a model trained on its own answers.
COLUMNS = (
    *("sample", "spectrum_id", "created_at", "instrument", "lot", "verdict", "held", "predicted"),
    *("simulated", "x_unit", "y_unit"),
)
_HEADING = re.compile(rb"sample([,;\t])spectrum_id\1(?:[^\n]{0,1000}?\1)x_unit\1y_unit\1")
# The export puts it before text that a spreadsheet would run.
_APOSTROPHE = re.compile(r"(?:^|(?<=;))'(?=[=+\-@])")


def separator_of(text: bytes) -> str | None:
    """None for any other table. A spreadsheet may have saved the export with its own separator."""
    heading = _HEADING.match(text)
    return heading[1].decode() if heading else None


def read(table: Table) -> list[Spectra]:
    """One part for each axis and pair of units."""
    headings = table.cells(0)
    # People add columns, such as the true class, before the axis or after it.
    first = headings.index("y_unit") + 1
    places = [
        at for at in range(first, len(headings)) if headings[at][:1].isdigit() or headings[at][:1] == "-"
    ]
    others = sorted(set(range(len(headings))) - set(places))
    x = _numbers(table, 0, [headings[at] for at in places])
    groups: dict[tuple[bytes, str, str], list[tuple[dict[str, str], Floats]]] = {}
    check_shape(1, len(x))
    count = 0
    for row in range(1, len(table)):
        cells = table.cells(row)
        if len(cells) != len(headings):
            kind = IncompleteFileError if len(cells) < len(headings) else ReadError
            raise kind(f"{table.place(row)} has {len(cells)} cells under {len(headings)} headings.")
        facts = {headings[at]: _APOSTROPHE.sub("", cells[at]) for at in others}
        values = [cells[at] for at in places]
        key = bytes(map(bool, values)), facts["x_unit"], facts["y_unit"]
        groups.setdefault(key, []).append((facts, _numbers(table, row, list(filter(None, values)))))
        check_limit(len(groups), MAX_AXES, "different axes")
        check_limit(count := count + sum(key[0]), MAX_VALUES, "values")
    return [
        Spectra(
            list(compress(x, filled)),
            np.array([y for _, y in rows]),
            x_unit=parse_x_unit(x_unit) if x_unit else None,
            y_unit=parse_y_unit(y_unit) if y_unit else None,
            metadata=[{"columns": facts} for facts, _ in rows],
            simulated=any(facts.get("simulated", "").lower() == "true" for facts, _ in rows),
        )
        for (filled, x_unit, y_unit), rows in groups.items()
    ]


def _numbers(table: Table, row: int, cells: list[str]) -> Floats:
    try:
        return np.array(cells if table.separator == "," else [c.replace(",", ".") for c in cells], np.float64)
    except ValueError:
        raise ReadError(f"{table.place(row)} has text among its numbers.") from None
