"""What tells an axis from other numbers, and from the strays at its ends."""

import re

import numpy as np

from specsort_drivers.formats.numbers import decimal_mark, number
from specsort_models.units import Floats

FEW_POINTS = 16
LOWEST_AXIS, _HIGHEST_AXIS = 150, 1e5  # in nm or cm-1
# A number with what scripts and people put around it: X3999.64, x3999_64, nm_900, 900 nm, Abs(900).
_NUMBER = r"(?P<number>\d(?:[\d.,]*\d)?(?: \d{3}[\d.,]*|_\d+)?(?:e[+-]?\d+)?)"
_UNIT = r"(?:\D{0,12}1?\W?|\W{1,2}1/cm\W?)"
_HEADINGS = [
    # A name that ends in a digit, as in NIR1_900; but X1.900 is in micrometres.
    re.compile(rf"(?P<before>(?!x\d)[a-z]{{1,12}}\d{{1,2}}[._ ])(?=[1-9]\d\d){_NUMBER}{_UNIT}", re.I),
    re.compile(rf"(?P<before>\D{{0,24}}?){_NUMBER}{_UNIT}", re.I),
]


def axis_headings(cells: list[str]) -> tuple[list[int], list[str]]:
    """The columns whose headings are numbers in the row's usual wrapping, and those numbers."""
    return without_ends(max(heading_blocks(cells).values(), key=len, default={}))


def heading_blocks(cells: list[str]) -> dict[str, dict[int, str]]:
    """The numbers in the headings by column, under the text that stands before them."""
    wrapped: dict[str, dict[int, str]] = {}
    for column, cell in enumerate([cells[0].lstrip("# "), *cells[1:]]):
        if number(cell) is not None:
            wrapped.setdefault("", {})[column] = cell
        elif parts := _HEADINGS[0].fullmatch(cell) or _HEADINGS[1].fullmatch(cell):
            place = parts["number"].replace("_", ".")
            if number(place) is not None:
                wrapped.setdefault(parts["before"].casefold(), {})[column] = place
    return wrapped


def without_ends(headings: dict[int, str]) -> tuple[list[int], list[str]]:
    """A block's columns and numbers, but for a corner cell and strays."""
    columns, numbers = list(headings), list(headings.values())
    if columns[:1] == [0] and number(numbers[0]) == 0 and starts_apart(axis_numbers(numbers[:4])):
        return columns[1:], numbers[1:]
    kept = without_strays(axis_numbers(numbers))
    return columns[kept], numbers[kept]


def without_strays(x: Floats) -> slice:
    """The axis without whole numbers at its ends that lie far from its even run: zeros, years, counts."""
    if len(x) < FEW_POINTS + 2 or not (x[0].is_integer() or x[-1].is_integer()):
        return slice(0, len(x))
    edge = min(3, (len(x) - FEW_POINTS) // 2)
    core = np.sort(x[edge:-edge])
    if not is_regular(core):
        return slice(0, len(x))
    margins = 10 * edge * np.diff(core)[[0, -1]]
    ends = np.concatenate([x[:edge], x[-edge:]])
    is_far = (ends < core[0] - margins[0]) | (ends > core[-1] + margins[1])
    if not is_far.any():
        return slice(0, len(x))
    # An end that has a neighbour is part of a short second range.
    is_alone = [
        not ((x != end) & (np.abs(x - end) <= margins.max() / (5 * edge))).any() for end in ends.tolist()
    ]
    is_stray = (ends == ends.round()) & is_far & is_alone
    return slice(
        int(is_stray[:edge].cumprod().sum()), len(x) - int(is_stray[: edge - 1 : -1].cumprod().sum())
    )


def starts_apart(x: Floats) -> bool:
    """Whether the first number is a corner cell or a column's number, and no part of the run after it."""
    return len(x) > 3 and bool(abs(x[1] - x[0]) > 10 * np.abs(np.diff(x[1:4])).max())


def axis_numbers(cells: list[str], values_mark: str = ".") -> Floats:
    """An axis may have a decimal mark of its own, since spreadsheets leave headings as they were typed."""
    mark = decimal_mark(cells)
    if mark is None and any(len(cell) > 2 and cell.isdigit() for cell in cells):
        mark = "." if any("," in cell for cell in cells) else ","  # 1.002 beside 998 is a thousand and two
    x = np.array([number(cell, mark or values_mark) for cell in cells], dtype=np.float64)
    for at in np.flatnonzero(x >= _HIGHEST_AXIS):  # 899,327 is no place in any spectrum
        x[at] = number(cells[at])
    return x


def likeness(x: Floats) -> int:
    """2 for a regular axis; 1 if it could be serial numbers; 0 for any numbers; -1 for a count or ids."""
    ordered = np.sort(x)
    is_whole = bool((ordered == ordered.round()).all())
    is_serial = is_whole and bool((np.diff(ordered) <= 1).all())
    is_even = is_regular(ordered) if len(x) >= FEW_POINTS else len(x) > 5 and is_regular(ordered, 1.05)
    if ordered[0] >= _HIGHEST_AXIS or (
        ordered[0] < LOWEST_AXIS and (is_serial or (is_whole and not is_even))
    ):
        return -1
    if not is_even:
        return 0
    return 1 if is_serial else 2


def is_regular(x: Floats, ratio: float = 1.6) -> bool:
    steps = np.abs(np.diff(x))
    is_like = (steps[1:] < ratio * steps[:-1]) & (steps[:-1] < ratio * steps[1:])
    return len(x) > 2 and bool(np.count_nonzero(is_like) > 0.75 * len(is_like))


def is_ordered(x: Floats) -> bool:
    steps = np.diff(x)
    return bool((steps >= 0).all() or (steps <= 0).all())


def is_mostly_ordered(x: Floats) -> bool:
    """A stray row, or a list sorted as text, leaves one step or two against the rest."""
    steps = np.diff(x)
    return bool(max(np.mean(steps > 0), np.mean(steps < 0)) >= 0.9)


def is_converted(values: Floats, x: Floats) -> bool:
    """Whether the values are this axis as wavenumbers or wavelengths, even if rounded to three digits."""
    if abs(x[-1] - x[0]) < 0.05 * x[0]:  # any flat spectrum could pass for so short an axis
        return False
    for factor, power in ((1e7, -1), (1e4, -1)):
        if abs(values[0] - factor * x[0] ** power) < 0.006 * values[0]:
            return bool(np.allclose(values, factor * x**power, rtol=0.006, atol=0))
    return False
