"""The rows above spectra in columns, with each name over the column that it names."""

from specsort_drivers.formats.headings import names_spectra
from specsort_drivers.formats.tables.delimited import cell_at
from specsort_drivers.formats.unit_names import UNIT_KEY, fold, names_axis

_COMMENT_MARKS = ("#", ";", "%", "//", "!", "##")


def aligned(titles: list[list[str]], width: int, axis: int) -> list[list[str]]:
    """Where spaces separate the cells, they separate a banner's words too. Such a row names nothing."""
    rows: list[list[str]] = []
    is_heading = True  # so far, from the values upwards
    for words in reversed(titles):
        cells = _with_units(words)
        is_comment = cells[0].startswith(_COMMENT_MARKS)
        if cells[0] in _COMMENT_MARKS and (len(cells) > width or names_axis(cell_at(cells, 1))):
            cells = cells[1:]
        elif cells[0] in _COMMENT_MARKS:
            cells[0] = ""
        if not rows and axis == 0 and len(cells) == width - 1 and not (is_comment or _is_keyed(cells, 0)):
            cells = ["", *cells]  # R leaves out the corner
        is_heading &= len(cells) == width and not (is_comment and rows and not _is_keyed(cells, axis))
        fits = is_heading or (len(cells) == width and _is_keyed(cells, axis))
        is_about_axes = names_axis(words[0]) or UNIT_KEY.match(fold(words[0]))
        rows.append(cells if fits else [" ".join(words) if is_about_axes else words[0]])
    return rows[::-1]


def _is_keyed(cells: list[str], axis: int) -> bool:
    return names_axis(key := cell_at(cells, axis)) or names_spectra(key) or key.endswith("=")


def _with_units(words: list[str]) -> list[str]:
    """A word in brackets belongs to the one before it."""
    cells = words[:1]
    for word in words[1:]:
        if word.startswith(("(", "[")):
            cells[-1] += f" {word}"
        else:
            cells.append(word)
    return cells


def over_values(cells: list[str], columns: list[int]) -> list[str]:
    """Where each spectrum has an x column of its own, its name may stand over that."""
    is_paired = len(columns) > 1 and all(
        column and cell_at(cells, column - 1) and not cell_at(cells, column) for column in columns
    )
    return ["", *cells] if is_paired else cells
