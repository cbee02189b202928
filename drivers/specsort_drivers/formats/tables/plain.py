"""Tables without spectra, such as a laboratory's list of results: text or a workbook, as columns of text."""

from specsort_drivers.formats.encoding import as_utf8
from specsort_drivers.formats.headings import distinct
from specsort_drivers.formats.limits import MAX_FILE_BYTES, check_limit, check_text_cells
from specsort_drivers.formats.numbers import number
from specsort_drivers.formats.tables.delimited import Table, cell_at
from specsort_drivers.formats.tables.workbook import sheets_of
from specsort_drivers.read_options import ReadOptions
from specsort_models.errors import DataError, ReadError

Columns = dict[str, list[str]]


def plain_tables(name: str, data: bytes, options: ReadOptions) -> list[Columns]:
    """One for each sheet that has headings over numbers."""
    try:
        check_limit(len(data), MAX_FILE_BYTES, "bytes")
        if data.startswith((b"PK", b"\xd0\xcf")):
            tables = [Table(text.encode(), "\t", is_sheet=True) for text in sheets_of(data).values()]
        else:
            tables = [_delimited(as_utf8(data, options.encoding))]
        if found := list(filter(None, map(_columns, tables))):
            return found
    except DataError as error:
        raise type(error)(f"{name}: {error}") from None
    raise ReadError(f"{name}: It needs a row of headings, and under it a sample id and values in each row.")


def _delimited(text: bytes) -> Table:
    """Names hold spaces and decimals commas, so the separator is the first of the others in most lines."""
    lines = list(filter(bytes.strip, text[:50_000].splitlines()))
    usual = (each for each in "\t;|," if 2 * sum(each.encode() in line for line in lines) >= len(lines))
    return Table(text, next(usual, " "))


def _columns(table: Table) -> Columns | None:
    """The headings are the first row of words that is as full as the usual row."""
    rows = [table.cells(row) for row in range(len(table))]
    width = max(map(len, rows), default=0)
    check_text_cells(len(rows), width)
    filled = [sum(map(bool, cells)) for cells in rows]
    usual = max(sorted(filled)[len(filled) // 2], 2) if rows else 2
    heads = [
        at
        for at, cells in enumerate(rows[:-1])
        if filled[at] >= usual - (not cells[0]) and all(number(cell) is None for cell in cells)
    ]
    if not heads and (len(rows) < 2 or filled[0] < 2):
        return None
    top = heads[0] if heads else 0
    if any(len(cells) > len(rows[top]) and any(cells[len(rows[top]) :]) for cells in rows[top:]):
        raise ReadError(
            "A row has more cells than there are headings. Is the separator the decimal mark too?"
        )
    if not heads:
        return None
    names = distinct([heading or f"column {at + 1}" for at, heading in enumerate(rows[top])])
    return {name: [cell_at(cells, at) for cells in rows[top + 1 :]] for at, name in enumerate(names)}
