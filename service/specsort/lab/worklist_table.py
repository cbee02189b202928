"""A worklist as a table that a LIMS exported or a person typed: text, or a workbook."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError

from specsort.errors import describe_faults
from specsort.lab.orders import Entry
from specsort.lab.worklist import MAX_ENTRIES
from specsort_drivers.formats import ReadOptions, headings
from specsort_drivers.formats.encoding import as_utf8
from specsort_drivers.formats.limits import check_limit
from specsort_drivers.formats.numbers import number, settled_mark, value
from specsort_drivers.formats.references import name_and_unit
from specsort_drivers.formats.tables.delimited import Table, cell_at
from specsort_drivers.formats.tables.workbook import sheets_of
from specsort_drivers.formats.unit_names import fold
from specsort_models.errors import DataError, ReadError

_MAX_BYTES = 8 * 2**20
_MOST_TITLE_ROWS = 50
_NUMBERED = r"(?:[ .-]?(?:id|no\.?|nr\.?|number|nummer|code))?"
# A heading's field, best first: "product" is the claim only where no column says "claimed".
_HEADINGS: dict[str, list[Callable[[str], object]]] = {
    "sample": [headings.is_sample, re.compile("barcode").fullmatch, re.compile("id").fullmatch],
    "lot": [
        re.compile(rf"(?:{word}){_NUMBERED}").fullmatch
        for word in ("lot|lote|lotto", "batch|chargen?|批次|批号")
    ],
    "claimed": [
        re.compile(r"(?:claim(?:ed)?|declared|expected)(?: ?(?:class|as|product|material))?").fullmatch,
        headings.is_class,
        re.compile(r"(?:product|produkt|material)(?: ?name)?").fullmatch,
    ],
    "reference": [
        re.compile(rf"(?:lims[ -]?)?(?:ref\.?|reference|referenz|référence){_NUMBERED}").fullmatch,
        re.compile(rf"(?:lims|order|auftrags?){_NUMBERED}").fullmatch,
    ],
    "replicates": [re.compile("replicates|reps").fullmatch],
    "box": [re.compile("edge box").fullmatch],
}
_ENDS = {
    "min": r"min(?:imum)?\.?|lowest|lower(?: limit)?|lsl",
    "max": r"max(?:imum)?\.?|highest|upper(?: limit)?|usl",
}
_LIMITS = {
    end: re.compile(
        rf"(?:{words})[ ._-]+(.+)|(?:limits\.|quantities\.)?(.+?)[ ,._-]+(?:{words})|(.+) \((?:{words})\)",
        re.I,
    )
    for end, words in _ENDS.items()
}
# To pass over such a column would let a sample conform without its limit.
_ABOUT_LIMITS = re.compile(r"\b(?:limits?|spec|specs|specification|tolerance|min|max|grenzwert)\b|[<>≤≥]")
_TOTAL = re.compile("(?:totals?|sum|summe|gesamt|count|end|合计)(?: ?:.*)?")
_BREAK = re.compile(r" *[\t\r\n]\s*")
_ROUNDED_ID = re.compile(r"\d[.,]\d+E\+\d\d", re.I)


@dataclass
class _Layout:
    fields: dict[str, int] = field(default_factory=dict)
    # By quantity and end: the column, and the unit that its heading states.
    limits: dict[tuple[str, str], tuple[int, str | None]] = field(default_factory=dict)
    others: list[str] = field(default_factory=list)


def read(name: str, data: bytes, options: ReadOptions) -> tuple[list[Entry], list[str]]:
    """The entries, and what was passed over."""
    entries: list[Entry] = []
    warnings: list[str] = []
    try:
        check_limit(len(data), _MAX_BYTES, "bytes")
        if not (found := list(_tables(data, options))):
            raise ReadError(
                "It needs a row of headings: “sample”, and such as “lot”, “claimed” or “reference”."
            )
        best = max(_rank(*each) for each in found)
        for table, top in found:
            if _rank(table, top) < best:
                heads = ", ".join(filter(None, table.cells(top)))
                warnings.append(f"The sheet with these headings was not used: {heads[:80]}")
                continue
            check_limit(len(entries) + len(table) - top - 1, MAX_ENTRIES, "rows")
            entries += _entries(table, top, options, warnings)
    except DataError as error:
        raise type(error)(f"{name}: {error}") from None
    return entries, warnings


def _tables(data: bytes, options: ReadOptions) -> Iterator[tuple[Table, int]]:
    """Each sheet that has headings, with their row. Text has the separator that makes most of them."""
    if data.startswith((b"PK", b"\xd0\xcf")):
        sheets = [text for name, text in sheets_of(data).items() if fold(options.sheet or name) == fold(name)]
        choices = [[Table(text.encode(), "\t", is_sheet=True)] for text in sheets]
    else:
        text = as_utf8(data, options.encoding)
        separators = [each for each in "\t;|," if _splits(text, each)]
        first = next((each for each in "\t;|," if each.encode() in text), "\t")
        choices = [[Table(text, each) for each in separators or first]]
    for tables in choices:
        rows = [(table, at) for table in tables for at in range(min(len(table), _MOST_TITLE_ROWS))]
        if best := max(rows, key=lambda row: _known(row[0].cells(row[1])), default=None):
            table, top = best
            # One known heading alone may be a title, unless the rows below show otherwise.
            known = _known(table.cells(top))
            if known > 1 or (known and (_is_one_column(table, top) or _stands_over_ids(table, top))):
                yield best


def _rank(table: Table, top: int) -> tuple[bool, bool]:
    """Beside a fuller table, a sheet with ids alone holds results, notes or a list to choose from."""
    return _known(table.cells(top)) > 1, not _is_one_column(table, top)


def _is_one_column(table: Table, top: int) -> bool:
    rows = (table.cells(at) for at in range(top, min(len(table), top + _MOST_TITLE_ROWS)))
    return all(sum(map(bool, cells)) < 2 for cells in rows)


def _stands_over_ids(table: Table, top: int) -> bool:
    """Whether the row is of words alone, and covers rows whose samples are numbered."""
    heads = table.cells(top)
    column = next(at for at, cell in enumerate(heads) if _known([cell]))
    rows = [table.cells(at) for at in range(top + 1, min(len(table), top + _MOST_TITLE_ROWS))]
    numbered = sum(any(map(str.isdigit, cell_at(cells, column))) for cells in rows)
    is_covered = all(cell_at(heads, at) for cells in rows for at, cell in enumerate(cells) if cell)
    return is_covered and 2 * numbered > len(rows) and not any(map(str.isdigit, "".join(heads)))


def _splits(text: bytes, separator: str) -> bool:
    """Whether a line near the top has a heading for sample ids between such separators."""
    lines = text[:20_000].decode(errors="replace").splitlines()
    cells = (cell.strip(' "') for line in lines if separator in line for cell in line.split(separator))
    return any(means(fold(cell)) for cell in cells for means in _HEADINGS["sample"])


def _known(cells: list[str]) -> int:
    found = [
        name
        for name, ranks in _HEADINGS.items()
        if any(means(fold(cell)) for means in ranks for cell in cells)
    ]
    return len(found) + sum(_limit(cell) is not None for cell in cells) if "sample" in found else 0


def _limit(heading: str) -> tuple[str, str, str | None] | None:
    """The quantity, end and unit of `fat min (%)`, `fat (%) min` or `Lowest fat`."""
    for text, outer_unit in (name_and_unit(heading[:200]), (heading[:200], None)):
        for end, pattern in _LIMITS.items():
            if found := pattern.fullmatch(text):
                name, unit = name_and_unit(found[1] or found[2] or found[3])
                return name, end, unit or outer_unit
    return None


def _layout(cells: list[str]) -> _Layout:
    layout = _Layout()
    for name, ranks in _HEADINGS.items():
        alike = next(
            filter(None, ([at for at, cell in enumerate(cells) if means(fold(cell))] for means in ranks)), []
        )
        # "Sample name" describes what "Sample ID" identifies.
        alike = [at for at in alike if not fold(cells[at]).endswith("name")] or alike
        if len(alike) > 1:
            raise ReadError(
                f"Both {cells[alike[0]]!r} and {cells[alike[1]]!r} may be the {name}. Rename one."
            )
        layout.fields |= dict.fromkeys([name] * len(alike), *alike)
    for at, cell in enumerate(cells):
        if limit := _limit(cell):
            name, end, unit = limit
            name = next((known for known, _ in layout.limits if fold(known) == fold(name)), name)
            if layout.limits.setdefault((name, end), (at, unit))[0] != at:
                raise ReadError(f"Two columns give the {end} of {name}.")
        elif _ABOUT_LIMITS.search(fold(cell)):
            raise ReadError(f"The column {cell!r} is not understood. Head limits as “fat min” and “fat max”.")
        elif cell and at not in layout.fields.values():
            layout.others.append(cell)
    return layout


def _entries(table: Table, top: int, options: ReadOptions, warnings: list[str]) -> Iterator[Entry]:
    heads = table.cells(top)
    layout, rows = _layout(heads), {at: table.cells(at) for at in range(top + 1, len(table))}
    if _take_units(rows.get(top + 1, []), layout):
        del rows[top + 1]
    if layout.others:
        warnings.append(f"These columns were not used: {', '.join(layout.others)}.")
    numbers = [cell_at(cells, at) for cells in rows.values() for at, _ in layout.limits.values()]
    mark = settled_mark(numbers, options.decimal)
    for at, cells in rows.items():
        is_total = at == len(table) - 1 and _TOTAL.fullmatch(fold(cells[0]))
        if is_total or _is_remark(cells, layout, heads):
            warnings.append(f"{table.place(at)} was not used: {' '.join(filter(None, cells))[:80]}")
        elif cells != heads:
            try:
                if any(cells[len(heads) :]):
                    raise ReadError(
                        "It has more cells than there are headings. Is the separator the decimal mark too?"
                    )
                yield _entry(cells, layout, mark, table.is_sheet or table.separator == ",")
            except ValidationError as error:
                raise ReadError(f"{table.place(at)}: {describe_faults(error.errors())}.") from None
            except ReadError as error:
                raise ReadError(f"{table.place(at)}: {error}") from None


def _is_remark(cells: list[str], layout: _Layout, heads: list[str]) -> bool:
    """One cell alone, unless it is a sample id. In a wider table, that is one word with a digit."""
    if sum(map(bool, cells)) > 1:
        return False
    sample = cell_at(cells, layout.fields["sample"])
    if sum(map(bool, heads)) > 1:
        return " " in sample or not any(map(str.isdigit, sample))
    return not sample or bool(_known(cells))


def _take_units(cells: list[str], layout: _Layout) -> bool:
    """If the row holds units, give them to the limits."""
    units = {key: cell_at(cells, at).strip("()[]") for key, (at, _) in layout.limits.items()}
    unnamed = fold(cell_at(cells, layout.fields["sample"])) in ("", "unit", "units")
    if not (unnamed and any(units.values()) and all(number(unit) is None for unit in units.values())):
        return False
    layout.limits = {
        key: (at, unit or units[key].strip("-") or None) for key, (at, unit) in layout.limits.items()
    }
    return True


def _entry(cells: list[str], layout: _Layout, mark: str | None, has_points: bool) -> Entry:
    given: dict[str, Any] = {
        name: _BREAK.sub(" ", text) for name, at in layout.fields.items() if (text := cell_at(cells, at))
    }
    if "sample" not in given:
        raise ReadError("It has no sample id.")
    if odd := next((text for text in given.values() if min(text) < " "), None):
        raise ReadError(f"{odd[:80]!r} holds a control character.")
    if rounded := next(filter(_ROUNDED_ID.fullmatch, given.values()), None):
        raise ReadError(
            f"A spreadsheet has rounded {rounded}. Format the column as text, and enter it again."
        )
    if (count := number(given.get("replicates", ""))) is not None and count.is_integer():
        given["replicates"] = int(count)
    limits: dict[str, dict[str, Any]] = {}
    for (name, end), (at, unit) in layout.limits.items():
        text = cell_at(cells, at)
        bare = text.removesuffix("%").strip()
        amount = _amount(bare, mark or ("." if has_points and "," not in bare else None))
        if not math.isnan(amount):
            own = limits.setdefault(name, {})
            own[end] = amount
            if (unit := "%" if text.endswith("%") else unit) and own.setdefault("unit", unit) != unit:
                raise ReadError(f"The limits of {name} are in two units.")
    return Entry(**given, limits=limits)


def _amount(text: str, mark: str | None) -> float:
    if (amount := value(text, mark)) is None or text.startswith("#"):
        raise ReadError(f"The limit {text!r} is no number. Give one, or leave the cell empty.")
    if mark is None and math.isfinite(amount) and value(text, ".") != value(text, ","):
        raise ReadError(
            f"In {text}, the mark may be for thousands. Say “decimal: point” or “decimal: comma”."
        )
    return amount
