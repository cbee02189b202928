"""Reference values of quantities: from a table's own columns, or from a file of values by sample id."""

import logging
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from specsort_drivers.formats import headings
from specsort_drivers.formats.merged_cells import fill_merged
from specsort_drivers.formats.numbers import decimal_mark, number, reads_both_ways, settled_mark, value
from specsort_drivers.formats.tables.plain import Columns, Custom, plain_tables
from specsort_drivers.formats.unit_names import fold
from specsort_drivers.read_options import ReadOptions
from specsort_models.errors import DataError
from specsort_models.spectra import Spectra, name_key
from specsort_models.units import Floats

_log = logging.getLogger(__name__)
_WITH_UNIT = re.compile(r"(.+?)[ _,]*(?:[(\uff08]([^()]+)[)\uff09]|\[([^\[\]]+)\]|(?: in )?(%))", re.S)
_ROW_NUMBER = re.compile(r"|no\.?|nr\.?|row|index|column 1|unnamed: 0|序号")
_ANALYTE = re.compile(r"analyte|parameter|component|constituent|determinand|property|quantity|analysis|test")


@dataclass(frozen=True)
class Wanted:
    """Attributes:
    quantities: the columns to take. A unit may follow a name, here or in the heading, as in `fat (%)`.
    values: the name and content of a table of values by sample id. Without `quantities`, all are taken.
    optional: whether a quantity that has no column is passed over.
    """

    quantities: Sequence[str] = ()
    values: tuple[str, bytes] | None = None
    optional: bool = False


@dataclass(frozen=True)
class Column:
    heading: str
    unit: str | None
    values: Floats


def name_and_unit(heading: str) -> tuple[str, str | None]:
    """Of `fat (%)`, `fat [g/100 g]`, `fat %` or `fat`."""
    parts = _WITH_UNIT.fullmatch(heading.strip())
    return (parts[1], (parts[2] or parts[3] or parts[4]).strip()) if parts else (heading.strip(), None)


def from_columns(columns: Columns, wanted: Wanted, custom: Custom, options: ReadOptions) -> dict[str, Column]:
    found = {}
    for asked in wanted.quantities:
        name, unit = name_and_unit(asked)
        matches = [h for h in columns if fold(h) == fold(asked)] or [
            h for h in columns if fold(name_and_unit(h)[0]) == fold(name)
        ]
        if not matches and wanted.optional:
            continue
        if len(matches) != 1:
            listed = ", ".join(map(repr, (matches or list(columns))[:20])) or "none"
            raise DataError(
                f"“quantity”: {len(matches) or 'no'} columns are called {name!r}. There are: {listed}."
            )
        if name in found:
            raise DataError(f"“quantity”: {name!r} is named twice.")
        stated, values = _numbers(matches[0], columns, custom, options)
        if unit and stated and fold(unit) != fold(stated):
            raise DataError(f"The values of {name} are in {stated}, not in {unit}.")
        found[name] = Column(matches[0], unit or stated, values)
    return found


def _bare(texts: Sequence[str]) -> list[str]:
    return [text.removesuffix("%").strip() for text in texts]


def _all_values(columns: Columns) -> Iterator[str]:
    return (cell for name, texts in columns.items() if is_quantity(name, texts) for cell in _bare(texts))


def _may_be_thousands(cells: list[str], columns: Columns, custom: Custom) -> bool:
    """For a column in which no cell shows the decimal mark."""
    if not (marked := list(filter(reads_both_ways, cells))):
        return False
    # Fractions are all written alike, so a bare 950 among them is a count, and so are they.
    largest = max(
        (int(cell) for cell in cells if cell.isdecimal() and len(cell) < 4 and cell != "100"), default=0
    )
    if largest > 100:
        return True
    used = {cell[-4] for cell in marked}
    if used == {shown := decimal_mark(_all_values(columns))}:
        return False
    if len(used) > 1 or custom.mark not in used:
        return True
    usual = float(np.median([number(cell) or 0 for cell in marked]))
    return not custom.is_firm and (shown is not None or max(9, 2 * usual) < largest)


def _numbers(
    heading: str, columns: Columns, custom: Custom, options: ReadOptions
) -> tuple[str | None, Floats]:
    """The unit and the values."""
    cells = _bare(texts := columns[heading])
    mark = settled_mark(cells, options.decimal)
    is_open = any(map(reads_both_ways, cells)) and not decimal_mark(cells)
    if mark and is_open and not _may_be_thousands(cells, columns, custom):
        # What the user said may be about another file, which the other columns can show.
        mark = settled_mark([*cells, *_all_values(columns)], options.decimal)
    if not mark and _may_be_thousands(cells, columns, custom):
        raise DataError(
            f"The commas or points of {heading!r} may mark thousands. "
            "Say “decimal: point” or “decimal: comma”."
        )
    values = [value(cell, mark) for cell in cells]
    for text, each in zip(texts, values, strict=True):
        if each is None or math.isinf(each):
            raise DataError(f"The column {heading!r} holds {text!r}. Give a number, or leave the cell empty.")
    return name_and_unit(heading)[1] or ("%" if any(t.endswith("%") for t in texts) else None), np.array(
        values
    )


def from_file(samples: Sequence[str], wanted: Wanted, options: ReadOptions) -> dict[str, Column]:
    """The values for these sample ids, whatever their letter case. Several rows of one id are averaged."""
    assert wanted.values is not None
    file, keys = wanted.values[0], [name_key(sample) for sample in samples]
    known = set(keys) - {""}
    tables, custom = plain_tables(*wanted.values, options)
    table, ids = _id_column(known, file, tables)
    rows = _keys(fill_merged({"sample": table[ids]})["sample"], known)
    if known.isdisjoint(rows) or not _may_be_ids(ids, table[ids]):
        raise DataError(f"{file}: No column holds the spectra's sample ids, which look like {samples[0]!r}.")
    if unused := [text for text, key in zip(table[ids], rows, strict=True) if key not in known]:
        _log.warning("%s: %d rows have no spectrum, the first being %r.", file, len(unused), unused[0])
    used = [at for at, key in enumerate(rows) if key in known]
    columns = {heading: [texts[at] for at in used] for heading, texts in table.items() if heading != ids}
    for heading, texts in columns.items():
        if _ANALYTE.fullmatch(fold(heading)) and not is_quantity(heading, texts) and len(set(texts)) > 1:
            raise DataError(
                f"{file}: Its rows are of several quantities, as {heading!r} says. Give each its own column."
            )
    names = wanted.quantities or [
        heading for heading, texts in columns.items() if is_quantity(heading, texts)
    ]
    if not names:
        raise DataError(f"{file}: It has no column of numbers beside {ids!r}.")
    try:
        found = from_columns(columns, Wanted(names, optional=wanted.optional), custom, options)
    except DataError as error:
        raise DataError(f"{file}: {error}") from None
    order = {key: at for at, key in enumerate(dict.fromkeys(keys))}
    source, target = np.array([order[rows[at]] for at in used]), [order[key] for key in keys]
    return {
        name: Column("", column.unit, _means(column.values, source, len(order))[target])
        for name, column in found.items()
    }


def _keys(texts: Sequence[str], known: set[str]) -> list[str]:
    """A spreadsheet turns the id 007 into 7, which is undone where only one sample can be meant."""
    keys = [name_key(text) for text in texts]
    padded = defaultdict[str, list[str]](list)
    for key in filter(str.isdecimal, known):
        padded[key.lstrip("0") or "0"].append(key)
    listed = set(keys)
    meant = {short: full[0] for short, full in padded.items() if len(full) == 1 and full[0] not in listed}
    return [meant.get(key, key) for key in keys]


def _id_column(keys: set[str], file: str, tables: list[Columns]) -> tuple[Columns, str]:
    """The table and heading under which those ids stand. Numbered ids also match row numbers and values."""
    found = [
        (table, heading, keys.intersection(_keys(texts, keys)) if _may_be_ids(heading, texts) else set())
        for table in tables
        for heading, texts in table.items()
    ]
    most = max(len(matched) for *_, matched in found)

    def fitness(column: tuple[Columns, str, set[str]]) -> tuple[bool, bool, int, bool]:
        table, heading, matched = column
        is_named, is_row_number = headings.names_sample(heading), _ROW_NUMBER.fullmatch(fold(heading))
        is_telling = not is_row_number and (is_named or len(set(table[heading])) == len(table[heading]))
        return headings.is_sample(heading), is_telling, len(matched), is_named

    best, ids, taken = max((column for column in found if 2 * len(column[2]) >= most), key=fitness)
    for table, heading, matched in found:
        if table is best or heading != ids or matched <= taken:
            continue
        if table.keys() != best.keys() or matched & taken:
            raise DataError(f"{file}: Several sheets list these samples. Put their values on one sheet.")
        best, taken = {name: best[name] + table[name] for name in best}, taken | matched
    return best, ids


def _may_be_ids(heading: str, texts: Sequence[str]) -> bool:
    return not is_quantity(heading, texts) or all((number(text) or 0) % 1 == 0 for text in texts)


def are_ids(names: Sequence[str], file: tuple[str, bytes], options: ReadOptions) -> bool:
    """Whether a file of values lists most of these names as its samples, and not as classes."""
    keys = set(map(name_key, names))
    table, heading = _id_column(keys, file[0], plain_tables(*file, options)[0])
    listed = [key for key in _keys(table[heading], keys) if key in keys]
    return 2 * len(set(listed)) > max(len(keys), len(listed))


def is_quantity(heading: str, texts: Sequence[str]) -> bool:
    """Whether it is a column of numbers that neither names the spectra nor says how they were taken."""
    filled = [text.removesuffix("%") for text in texts if not math.isnan(value(text) or 0)]
    is_numeric = 2 * sum(number(text) is not None for text in filled) > len(filled)
    is_label = headings.names_sample(heading) or headings.is_class(heading) or heading.startswith("column ")
    return is_numeric and not (is_label or headings.is_circumstance(heading))


def _means(values: Floats, index: np.typing.NDArray[np.int_], count: int) -> Floats:
    known = np.isfinite(values)
    with np.errstate(invalid="ignore"):
        return np.bincount(index[known], values[known], count) / np.bincount(index[known], minlength=count)


def with_quantities(spectra: Spectra, found: Mapping[str, Column]) -> Spectra:
    return spectra.replace(
        quantities={name: column.values for name, column in found.items()},
        quantity_units={name: column.unit for name, column in found.items()},
    )
