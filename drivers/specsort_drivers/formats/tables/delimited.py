"""Delimited text as rows of cells, split only when they are asked for."""

import csv
import io
import re
import struct
from array import array
from collections.abc import Sequence
from itertools import groupby

import orjson

from specsort_drivers.formats.limits import MAX_POINTS, MAX_SPECTRA, check_limit
from specsort_drivers.formats.numbers import number
from specsort_models.errors import ReadError
from specsort_models.units import Floats

# In order of preference: a comma may be a decimal mark, and a space part of a name.
_SEPARATORS = ("\t", ";", "|", " ", ",")
_SPACES = re.compile(r"[ \t]+")
_BLANK = b' \t\r\n,;|"'


class Table:
    """The rows of a UTF-8 text, without the blank ones.

    csv.Sniffer and CleverCSV take decimal commas for separators, so the separator here is the one that
    makes numbers of the cells.
    """

    def __init__(self, text: bytes, separator: str | None = None) -> None:
        self._text = text
        self._starts, self._ends = _lines(text)
        self.separator = separator or self._likeliest_separator()
        if b'"' in text:
            self._join_quoted_lines()
        self.ends_inside_line = bool(self._ends) and self._ends[-1] == len(text) and text[-1:] not in b"\r\n"

    def __len__(self) -> int:
        return len(self._starts)

    def cells(self, row: int, count: int | None = None) -> list[str]:
        """A row's cells without surrounding spaces; with `count`, at least that many of the first ones."""
        line = self._line(row)
        if count is not None and self.separator != " ":
            head = self.separator.encode().join(line.split(self.separator.encode(), count)[:count])
            if head.count(b'"') % 2 == 0 and len(cells := _split(head, self.separator)) == count:
                return cells
        return _split(line, self.separator)

    def place(self, row: int) -> str:
        line = self._text.count(b"\n", 0, self._starts[row]) + 1
        return f"Row {line}"

    def parse_plain(self, rows: range, columns: range, width: int, mark: str, out: Floats) -> bool:
        """Fill `out` at full speed, if all these rows have `width` cells and plain numbers in `columns`."""
        separator = self.separator.encode()
        blocks = []
        for row in rows:
            line = self._line(row)
            if separator == b" ":
                line = separator.join(line.split())
            *before, line = line.split(separator, columns.start)
            line, *after = line.rsplit(separator, width - columns.stop) if width > columns.stop else [line]
            if len(before) + len(after) != width - len(columns) or any(
                c.count(b'"') % 2 for c in before + after
            ):
                return False
            blocks.append(line)
        return parse_numbers(blocks, self.separator, mark, out)

    def _line(self, row: int) -> bytes:
        return self._text[self._starts[row] : self._ends[row]].rstrip(b"\r\n")

    def _likeliest_separator(self) -> str:
        lines = [self._line(row)[:600] for row in spread(len(self), 7)]
        scores = [sum(_digits_in_numbers(_split(line, choice)) for line in lines) for choice in _SEPARATORS]
        return next(
            choice for choice, score in zip(_SEPARATORS, scores, strict=True) if score >= 0.7 * max(scores)
        )

    def _join_quoted_lines(self) -> None:
        """Make one row of the lines that a quoted cell spans."""
        opens = re.compile(rb'(?:^|%b) *"(?:[^"]|"")*+\Z' % re.escape(self.separator.encode()))
        starts, ends, inside = array("q"), array("q"), False
        for start, end in zip(self._starts, self._ends, strict=True):
            odd = self._text.count(b'"', start, end) % 2 == 1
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


def spread(length: int, count: int) -> list[int]:
    """Up to `count` evenly spread positions below `length`, away from the ends where there are enough."""
    return sorted({length * (2 * step + 1) // (2 * count) for step in range(count)} if length else ())


def _lines(text: bytes) -> "tuple[array[int], array[int]]":
    if len(text) > MAX_SPECTRA:
        check_limit(text.count(b"\n"), 2 * max(MAX_SPECTRA, MAX_POINTS), "lines")
    starts, ends, start = array("q"), array("q"), 0
    for line in io.BytesIO(text):
        end = start + len(line)
        if line.lstrip(_BLANK):
            starts.append(start)
            ends.append(end)
        start = end
    return starts, ends


def _split(line: bytes, separator: str) -> list[str]:
    if len(line) > MAX_POINTS:
        check_limit(line.count(separator.encode()), 2 * MAX_POINTS, "cells in a row")
    text = line.decode(errors="replace")
    if separator == " ":
        text = _SPACES.sub(" ", text.strip())
    if '"' not in text:
        return [cell.strip() for cell in text.split(separator)]
    try:
        cells = next(csv.reader([text.replace("\r", "")], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return [text]
    return [cell.strip() for cell in cells]


def _digits_in_numbers(cells: list[str]) -> int:
    """How much of a row stands in runs of two or more numbers."""
    runs = groupby(filter(None, cells), key=lambda cell: number(cell) is not None)
    return sum(sum(map(len, run)) for numeric, group in runs if numeric and len(run := list(group)) > 1)


def _translation(separator: str, mark: str) -> bytes:
    table = bytearray(b"?" * 256)
    for character in b"0123456789eE+- \n":
        table[character] = character
    table[ord(mark)] = ord(".")
    table[ord(separator)] = ord(",")
    return bytes(table)


_TO_JSON = {(separator, mark): _translation(separator, mark) for separator in _SEPARATORS for mark in ".,"}


def parse_numbers(lines: Sequence[bytes], separator: str, mark: str, out: Floats) -> bool:
    """Fill each row of `out` from a line of plain numbers, or return False.

    orjson rounds as float() does, at several times the speed of NumPy's and pandas' text readers.
    """
    text = b"\n".join(lines).translate(_TO_JSON[separator, mark])
    if b"?" in text:
        return False
    if len(lines) > 1:
        if {line.count(b",") for line in text.split(b"\n")} != {out.shape[1] - 1}:
            return False
        text = text.replace(b"\n", b",")
    try:
        numbers = orjson.loads(b"[%b]" % text)
    except orjson.JSONDecodeError:  # JSON has no .5, +1 or 007
        try:
            numbers = list(map(float, text.split(b",")))
        except ValueError:
            return False
    if len(numbers) != out.size:
        return False
    struct.pack_into(f"{out.size}d", out.data, 0, *numbers)
    return True
