"""Many rows of delimited text as numbers, without a Python object for each cell."""

import numpy as np

from specsort_drivers.formats.bulk_numbers import Mask, Places, parse_plain
from specsort_models.units import Floats

_LINE_END, _QUOTE, _SPACE = b'\n" '


def parse_rows(text: bytes, separator: str, mark: str, wanted: Mask) -> tuple[Floats, Mask] | None:
    """The numbers in the `wanted` columns of each line, and which lines are plain.

    A plain line has a cell for each column, and plain numbers in the wanted ones. None where quotation
    marks need the full CSV rules. The text ends with a line end.
    """
    if separator == " ":
        text = _single_spaced(text)
    if b'"' in text:
        if (unquoted := _without_quoted_separators(text, separator)) is None:
            return None
        text, ends = unquoted
    else:
        ends = _cell_ends(text, separator)
    last_cells = np.flatnonzero(np.frombuffer(text, np.uint8).take(ends) == _LINE_END)
    if mark == ",":  # a point is then no part of a plain number
        text = text.replace(b".", b"?") if separator == "," else text.translate(bytes.maketrans(b".,", b"?."))
    counts = last_cells + 1
    counts[1:] -= last_cells[:-1] + 1
    is_plain = counts == len(wanted)
    is_wanted = np.frombuffer(wanted.tobytes() * np.count_nonzero(is_plain), bool)  # a quick np.tile
    if is_ragged := not is_plain.all():
        is_wanted, in_full_lines = np.zeros(len(ends), bool), is_wanted
        is_wanted[is_plain.repeat(counts)] = in_full_lines
    numbers, failed = parse_plain(text, ends, f'{separator}" \t\r\n', is_wanted)
    table = numbers[is_wanted].reshape(-1, np.count_nonzero(wanted))
    if is_ragged:
        table, full_lines = np.full((len(counts), table.shape[1]), np.nan), table
        table[is_plain] = full_lines
    is_plain[last_cells.searchsorted(failed)] = False
    return table, is_plain


def _cell_ends(text: bytes, separator: str) -> Places:
    characters = np.frombuffer(text, np.uint8)
    return np.flatnonzero((characters == ord(separator)) | (characters == _LINE_END))


def _single_spaced(text: bytes) -> bytes:
    """With one space between cells, and none at the ends of a line."""
    text = text.replace(b"\t", b" ").replace(b"\r", b" ").lstrip(b" ")
    characters = np.frombuffer(text, np.uint8)
    is_blank = (characters == _SPACE) | (characters == _LINE_END)
    if not (repeats := is_blank[1:] & is_blank[:-1]).any():
        return text
    kept = characters[~np.append(False, repeats & (characters[1:] == _SPACE))]
    return bytes(kept).replace(b" \n", b"\n")


def _without_quoted_separators(text: bytes, separator: str) -> tuple[bytes, Places] | None:
    """The text and the ends of its cells, if every quotation mark opens or closes a cell."""
    text = text.replace(b"\r\n", b"\n") if b"\r" in text else text
    characters, ends = np.frombuffer(text, np.uint8), _cell_ends(text, separator)
    is_quote = characters == _QUOTE
    opens, closes = np.append(is_quote[0], is_quote[1:].take(ends[:-1])), is_quote.take(ends - 1)
    closes[0] &= ends[0] > 1  # a lone mark cannot do both
    closes[1:] &= ends[1:] - ends[:-1] > 2
    if np.count_nonzero(opens) + np.count_nonzero(closes) != np.count_nonzero(is_quote):
        return None
    if (opens == closes).all():
        return text, ends
    inside = np.logical_xor.accumulate(opens != closes)
    was_inside = np.append(False, inside[:-1])
    if inside[-1] or ((opens & was_inside) | (closes & ~opens & ~was_inside)).any():
        return None
    # A cell with a separator in it stays one cell, and is no plain number.
    characters = characters.copy()
    characters[ends[inside]] = ord("?")
    return characters.tobytes(), ends[~inside]
