"""Tables without spectra, such as a laboratory's list of results: text or a workbook, as columns of text."""

from typing import NamedTuple

from specsort_drivers.formats.encoding import as_utf8
from specsort_drivers.formats.headings import distinct, names_sample
from specsort_drivers.formats.limits import MAX_FILE_BYTES, check_limit, check_text_cells
from specsort_drivers.formats.numbers import number, value
from specsort_drivers.formats.tables.delimited import Table, cell_at
from specsort_drivers.formats.tables.workbook import sheets_of
from specsort_drivers.formats.unit_names import fold
from specsort_drivers.read_options import ReadOptions
from specsort_models.errors import DataError, ReadError

Columns = dict[str, list[str]]


class Custom(NamedTuple):
    """The decimal mark that a kind of file usually has, and whether its values can cast no doubt on that."""

    mark: str
    is_firm: bool = True


_CUSTOMS = {",": Custom("."), ";": Custom(",", is_firm=False)}


def plain_tables(name: str, data: bytes, options: ReadOptions) -> tuple[list[Columns], Custom]:
    """One for each sheet that has headings over numbers."""
    try:
        check_limit(len(data), MAX_FILE_BYTES, "bytes")
        if data.startswith((b"PK", b"\xd0\xcf")):
            tables = [Table(text.encode(), "\t", is_sheet=True) for text in sheets_of(data).values()]
            custom = Custom(".")
        else:
            tables = [_delimited(as_utf8(data, options.encoding))]
            custom = _CUSTOMS.get(tables[0].separator, Custom(".", is_firm=False))
        if found := list(filter(None, map(_columns, tables))):
            return found, custom
    except DataError as error:
        raise type(error)(f"{name}: {error}") from None
    raise ReadError(f"{name}: It needs a row of headings, and under it a sample id and values in each row.")


def _delimited(text: bytes) -> Table:
    """Names hold spaces and decimals commas, so the separator is the first of the others in most lines."""
    lines = list(filter(bytes.strip, text[:50_000].splitlines()))
    usual = (each for each in "\t;|," if 2 * sum(each.encode() in line for line in lines) >= len(lines))
    return Table(text, next(usual, " "))


def _columns(table: Table) -> Columns | None:
    rows = [table.cells(row) for row in range(len(table))]
    width = max(map(len, rows), default=0)
    check_text_cells(len(rows), width)
    found = _heading_row(rows)
    if found is None and (len(rows) < 2 or sum(map(bool, rows[0])) < 2):
        return None
    top = found or 0
    if any(len(cells) > len(rows[top]) and any(cells[len(rows[top]) :]) for cells in rows[top:]):
        raise ReadError(
            "A row has more cells than there are headings. Is the separator the decimal mark too?"
        )
    if found is None:
        return None
    names = [heading or f"column {at + 1}" for at, heading in enumerate(rows[top])]
    if _are_units(rows[top + 1]):
        top += 1
        for at, unit in enumerate(rows[top][1 : len(names)], 1):
            names[at] += f" ({unit.strip('()[]')})" if unit else ""
    return {
        name: [cell_at(cells, at) for cells in rows[top + 1 :]] for at, name in enumerate(distinct(names))
    }


def _heading_row(rows: list[list[str]]) -> int | None:
    """A row of words as full as the usual row. Titles may be such rows too, but stand above the headings."""
    filled = [sum(map(bool, cells)) for cells in rows]
    usual = max(sorted(filled)[len(filled) // 2], 2) if rows else 2
    worded = [
        at
        for at, cells in enumerate(rows[:-1])
        if filled[at] >= usual - (not cells[0]) and all(value(cell) is None for cell in cells if cell)
    ]
    # Further down, a digit in the first cell shows a sample with a remark in place of its value.
    heads = worded[:1] + [
        at for at in worded[1:] if not (_are_units(rows[at]) or any(map(str.isdigit, rows[at][0])))
    ]
    likeliest, every = [at for at in heads if any(map(names_sample, rows[at]))] or heads, set(heads)
    return next((at for at in likeliest if at + 1 not in every), likeliest[0] if likeliest else None)


def _are_units(cells: list[str]) -> bool:
    is_worded = all(number(cell) is None and not names_sample(cell) for cell in cells)
    return is_worded and fold(cells[0]) in ("", "unit", "units")
