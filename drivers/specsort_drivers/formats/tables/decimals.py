"""Whether a table's 37.671 is a fraction or a whole number with a mark between its thousands."""

import re
from typing import Any, NamedTuple

import numpy as np

from specsort_drivers.formats.numbers import decimal_mark, number, reads_both_ways, settled_mark
from specsort_drivers.formats.tables.body import Body
from specsort_drivers.formats.tables.delimited import Table
from specsort_drivers.formats.unit_names import fold
from specsort_drivers.read_options import ReadOptions
from specsort_models.errors import ReadError
from specsort_models.units import Floats

_COUNTS = re.compile(r"\b(?:counts?|cts|intensit\w+|signal|adc|adu|dn|single beam)\b|强度")


class Mark(NamedTuple):
    """`guessed_for` is a cell that reads both ways, if nothing but custom speaks for the `sign`."""

    sign: str
    guessed_for: str = ""

    def check(self, y: Floats) -> None:
        """Refuse a guess under which the values leap a thousandfold, as from 998 to 1.002."""
        if self.guessed_for:
            sizes = np.abs(y)
            for large, small in ((sizes[:, 1:], sizes[:, :-1]), (sizes[:, :-1], sizes[:, 1:])):
                if (large[(large > 100 * small) & (small >= 1)] % 1 == 0).any():
                    raise _in_doubt(self.guessed_for)

    def facts(self, columns: dict[str, str]) -> dict[str, Any]:
        """A spectrum's metadata. A decimal comma is noted where the cells beside it need that to be read."""
        is_needed = self.sign == "," and any(reads_both_ways(text.strip(" %")) for text in columns.values())
        return {"columns": columns, "decimal": "comma"} if is_needed else {"columns": columns}


def value_mark(
    table: Table,
    body: Body,
    columns: list[int],
    titles: list[list[str]],
    headings: list[str],
    options: ReadOptions,
) -> Mark:
    """The decimal mark of the values in these columns. The `headings` may say that they are counts."""
    cells = [row[column] for row in body.samples for column in columns if column < len(row)]
    if mark := settled_mark(cells, options.decimal):
        return Mark(mark)
    used = {mark for cell in cells for mark in ".," if mark in cell and number(cell) is not None}
    elsewhere = decimal_mark(cell for row in body.samples for cell in row)
    if not used or used == {elsewhere}:
        return Mark(elsewhere or ".")
    above = [cell for row in titles for cell in row]
    in_titles = decimal_mark(above)
    # Semicolons go with decimal commas, unless the file shows otherwise.
    is_point = elsewhere is None and (in_titles or ("," if table.separator == ";" else ".")) == "."
    is_comma = table.separator == ";" and not any(
        re.search(r",\d{3}\.", cell) for cell in [*above, *body.samples[0]]
    )
    example = next(cell for cell in cells if used & set(cell))
    if used == {"."} and is_point and table.is_sheet:  # its cells are numbers, not text
        return Mark(".")
    # Fractions are all written alike, so a bare 998 among them is a count, and so are they.
    are_counts = any(cell.isdigit() and len(cell) == 3 and cell != "100" for cell in cells) or any(
        _COUNTS.search(fold(text)) for text in {*headings, options.y_unit or ""}
    )
    if not are_counts and ((used == {"."} and is_point) or (used == {","} and is_comma)):
        return Mark(used.pop(), example)
    raise _in_doubt(example)


def _in_doubt(example: str) -> ReadError:
    fraction, whole = ("point", "comma") if "." in example else ("comma", "point")
    return ReadError(
        f"{example} could be a decimal or a thousands number. Say “decimal: {fraction}” if it is a decimal, "
        f"or “decimal: {whole}” if it is {re.sub('[.,]', '', example)}."
    )
