"""The shape of a table's rows of numbers, judged from a few of them."""

import re
from collections import Counter
from dataclasses import dataclass

from specsort_drivers.formats.numbers import number
from specsort_drivers.formats.recognition import NoSpectraError
from specsort_drivers.formats.tables.delimited import Table, cell_at, spread

TITLE_ROWS = 200


@dataclass(frozen=True)
class Body:
    """The rows of numbers, as a few samples of them show."""

    samples: list[list[str]]
    first_sampled: int
    width: int
    numeric: list[int]

    def column(self, column: int) -> list[str]:
        return [cell_at(cells, column) for cells in self.samples]


def sample_body(table: Table, first: int) -> Body:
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
