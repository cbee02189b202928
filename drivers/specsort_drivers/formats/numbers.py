"""Numbers as people and spreadsheets write them."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence

# Spreadsheets, R, MATLAB, the Windows C library and .NET each have their own words for "no value".
_MISSING = re.compile(
    r"|-|--|\?|#?n/?a|[+#-]?nan(?:\(\w+\))?|null|none|#[a-z/0]+[!?]|-?1[.,]#(?:ind|qnan|inf)0*"
    r"|[+-]?∞|[正负]无穷大|非数字|n\. def\.",
    re.I,
)
_PLAIN = re.compile(r"[+-]?(?:(?:\d+(?:[.,]\d+|\.)?|[.,]\d+)(?:e[+-]?\d+)?|(?a:inf(?:inity)?))", re.I)
_GROUPED = re.compile(
    r"[+-]?[1-9]\d{0,2}(?P<group>[., '\u2019])\d{3}(?:(?P=group)\d{3})*(?:(?!(?P=group))[.,]\d+)?"
)
_EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_SPOILT = re.compile(r"[+-]?\d+(?:[.,]\d+)?(?:\D{1,3}|\D\d+)|[+-]?\d+[.,]\d{4}.*|\D{1,12}\d{3,5}[.,]\d+")
_OTHER_MARK = {".": ",", ",": "."}


def number(cell: str, mark: str | None = None) -> float | None:
    """The cell's number, or None. The decimal `mark` settles 1,234 and 1.234, which are otherwise small."""
    if mark != "," and cell[-1:].isdecimal() and not ("," in cell or "_" in cell or cell[0].isalpha()):
        try:
            return float(cell)
        except ValueError:
            pass
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).replace("\u2212", "-")
    cell = cell.strip()
    is_thousands = mark is not None and mark not in cell and _EITHER_WAY.fullmatch(cell)
    if not is_thousands and _PLAIN.fullmatch(cell):
        return float(cell.replace(",", "."))
    if grouped := _GROUPED.fullmatch(cell):
        return float(cell.replace(grouped["group"], "").replace(",", "."))
    return None


def value(cell: str, mark: str | None = None) -> float | None:
    """As `number`, but a cell that is empty or says "no value" is NaN."""
    found = number(cell, mark)
    return math.nan if found is None and _MISSING.fullmatch(cell.strip()) else found


def is_spoilt(cell: str) -> bool:
    """A number with a slip in it, or a word for "no value": to be reported, not passed over as a title."""
    return bool(_SPOILT.fullmatch(cell) or (cell and _MISSING.fullmatch(cell)))


def reads_both_ways(cell: str) -> bool:
    return bool(_EITHER_WAY.fullmatch(cell))


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that the first telling cell uses, if any cell tells."""
    for cell in map(str.strip, cells):
        if ("." in cell or "," in cell) and not _EITHER_WAY.fullmatch(cell) and number(cell) is not None:
            last = max(".,", key=cell.rfind)
            return last if cell.count(last) == 1 else _OTHER_MARK[last]
    return None


def settled_mark(cells: Sequence[str], said: str | None) -> str | None:
    """The mark that the user `said`, or else the cells' own.

    One option covers a folder and its file of values, so it yields in a file that shows only the other mark.
    """
    shown, mark = decimal_mark(cells), {"point": ".", "comma": ","}.get(said or "")
    is_meant = mark and (not shown or any(mark in cell and number(cell) is not None for cell in cells))
    return mark if is_meant else shown
