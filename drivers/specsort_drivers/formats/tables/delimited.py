"""Delimited text as rows of cells, split only when they are asked for."""

import csv
import re
from bisect import bisect
from itertools import groupby

import numpy as np

from specsort_drivers.formats.bulk_numbers import Mask
from specsort_drivers.formats.limits import MAX_POINTS, MAX_SPECTRA, check_limit
from specsort_drivers.formats.numbers import number
from specsort_drivers.formats.tables.blocks import parse_rows
from specsort_models.errors import ReadError
from specsort_models.units import Floats

# In order of preference: a comma may be a decimal mark, and a space part of a name.
_SEPARATORS = ("\t", ";", "|", " ", ",")
_SPACES = re.compile(r"[ \t]+")
_BLANK = b' \t\r\n,;|"'
_IS_BLANK = np.array([byte in _BLANK for byte in range(256)])
_BYTES_AT_ONCE = 1 << 18
_CELL_BYTES = 32


class Table:
    """The rows of a UTF-8 text, without the blank ones.

    csv.Sniffer and CleverCSV take decimal commas for separators, so the separator here is the one that
    makes numbers of the cells.
    """

    def __init__(self, text: bytes, separator: str | None = None, *, is_sheet: bool = False) -> None:
        self._text, self.is_sheet = text, is_sheet
        self._starts, self._ends = _lines(text)
        self.separator = separator or self._likeliest_separator()
        if b'"' in text:
            self._join_quoted_lines()
        self.ends_inside_line = bool(self._ends) and self._ends[-1] == len(text) and text[-1:] not in b"\r\n"

    def __len__(self) -> int:
        return len(self._starts)

    def cells(self, row: int, count: int | None = None) -> list[str]:
        """A row's cells without surrounding spaces; with `count`, at least that many of the first ones."""
        start, end = self._starts[row], self._ends[row]
        if count is not None and (stop := start + _CELL_BYTES * (count + 2)) < end:
            cells = _split(self._text[start:stop], self.separator)
            if len(cells) > count:
                return cells[:count]
        line = self._line(row)
        cells = _split(line, self.separator)
        return (_typed_in(line, cells[0]) or cells) if len(cells) == 1 else cells

    def last_cells(self, row: int, count: int) -> list[str]:
        start, end = self._starts[row], self._ends[row]
        ending = self._text[max(start, end - _CELL_BYTES * (count + 2)) : end].rstrip(b"\r\n")
        ending = ending.partition(self.separator.encode())[2]
        if ending.count(b'"') % 2:  # it starts inside a quoted cell
            ending = ending.partition(b'"' + self.separator.encode())[2]
        cells = _split(ending, self.separator)
        is_enough = len(cells) > count and ending.count(b'"') % 2 == 0
        return (cells if is_enough else self.cells(row))[-count:]

    def place(self, row: int) -> str:
        line = self._text.count(b"\n", 0, self._starts[row]) + 1
        return f"Row {line}"

    def text_above(self, row: int) -> bytes:
        return self._text[: self._starts[row]]

    def blocks(self, first: int) -> list[range]:
        """The rows from `first` on, in runs that fit in the processor's cache."""
        blocks = []
        while first < len(self):
            blocks.append(range(first, bisect(self._starts, self._starts[first] + _BYTES_AT_ONCE)))
            first = blocks[-1].stop
        return blocks

    def parse_block(self, rows: range, wanted: Mask, mark: str) -> tuple[Floats, Mask] | None:
        """What `parse_rows` makes of these rows."""
        if self._starts[rows.start + 1 : rows.stop] == self._ends[rows.start : rows.stop - 1]:
            text = self._text[self._starts[rows.start] : self._ends[rows.stop - 1]]
        else:  # blank lines lie between them
            text = b"\n".join(map(self._line, rows))
        parsed = parse_rows(text if text.endswith(b"\n") else text + b"\n", self.separator, mark, wanted)
        return parsed if parsed and len(parsed[1]) == len(rows) else None

    def _line(self, row: int) -> bytes:
        return self._text[self._starts[row] : self._ends[row]].rstrip(b"\r\n")

    def _likeliest_separator(self) -> str:
        lines = [
            line[start : start + 300]
            for line in map(self._line, spread(range(len(self)), 5))
            # Notes may fill either end of a long line.
            for start in ((0, len(line) // 2, len(line) - 300) if len(line) > 300 else (0,))
        ]
        scores = [
            sum(_digits_in_numbers(_split(line, choice)) for line in lines if choice.encode() in line)
            for choice in _SEPARATORS
        ]
        return next(
            choice for choice, score in zip(_SEPARATORS, scores, strict=True) if score >= 0.7 * max(scores)
        )

    def _join_quoted_lines(self) -> None:
        """Make one row of the lines that a quoted cell spans."""
        opens = re.compile(rb'(?:^|%b) *"(?:[^"]|"")*+\Z' % re.escape(self.separator.encode()))
        starts: list[int] = []
        ends: list[int] = []
        characters, inside = np.frombuffer(self._text, np.uint8), False
        for start, end in zip(self._starts, self._ends, strict=True):
            first, last = self._text.find(b'"', start, end), self._text.rfind(b'"', start, end)
            odd = first >= 0 and np.count_nonzero(characters[first : last + 1] == ord('"')) % 2 == 1
            if inside:
                ends[-1], inside = end, not odd
            else:
                starts.append(start)
                ends.append(end)
                inside = odd and bool(opens.search(self._text[start:end]))
        self._starts, self._ends = starts, ends
        if inside:
            raise ReadError(f"{self.place(len(self) - 1)} opens a quotation mark that is never closed.")


def cell_at(cells: list[str], column: int) -> str:
    return cells[column] if column < len(cells) else ""


def spread(rows: range, count: int) -> list[int]:
    """Up to `count` evenly spread rows, away from the ends where there are enough."""
    return sorted({rows[len(rows) * (2 * step + 1) // (2 * count)] for step in range(count)} if rows else ())


def _lines(text: bytes) -> tuple[list[int], list[int]]:
    """Where each line that is not blank starts and ends."""
    characters = np.frombuffer(text, np.uint8)
    bounds, count = [np.zeros(1, np.intp)], 0
    for start in range(0, len(text), _BYTES_AT_ONCE):
        bounds.append(np.flatnonzero(characters[start : start + _BYTES_AT_ONCE] == ord("\n")) + start + 1)
        count += len(bounds[-1])
        check_limit(count, 2 * max(MAX_SPECTRA, MAX_POINTS), "lines or more")
    edges = np.concatenate([*bounds, [len(text)]])
    starts, ends = edges[:-1], edges[1:]
    filled = starts < ends
    for line in np.flatnonzero(_IS_BLANK[characters[starts[filled]]]):
        filled[line] = bool(text[starts[line] : ends[line]].lstrip(_BLANK))
    return starts[filled].tolist(), ends[filled].tolist()


def _split(line: bytes, separator: str) -> list[str]:
    if len(line) > MAX_POINTS:
        check_limit(line.count(separator.encode()), 2 * MAX_POINTS, "cells in a row")
    text = line.decode(errors="replace")
    if separator == " ":
        text = _SPACES.sub(" ", text.strip())
    if '"' not in text:
        is_bare = text.isascii() and " " not in text and (separator == "\t" or "\t" not in text)
        return text.split(separator) if is_bare else [cell.strip() for cell in text.split(separator)]
    text = text if separator == "\t" else text.replace("\t", " ")
    try:
        cells = next(csv.reader([text.replace("\r", "")], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return [text]
    return [cell.strip() for cell in cells]


def _typed_in(line: bytes, cell: str) -> list[str] | None:
    """The numbers of a row that was typed or pasted with another separator than the rest."""
    if cell[-1:].isdigit() and number(cell) is None:
        for separator in _SEPARATORS:
            cells = _split(line, separator)
            if len(cells) > 1 and None not in map(number, cells):
                return cells
    return None


def _digits_in_numbers(cells: list[str]) -> int:
    """How much of a row stands in runs of two or more numbers."""
    runs = groupby(filter(None, cells), key=lambda cell: number(cell) is not None)
    return sum(sum(map(len, run)) for numeric, group in runs if numeric and len(run := list(group)) > 1)
