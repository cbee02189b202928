"""Connected pixels become objects as the lines go by, in memory that does not grow with their number."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from specsort_models.camera.classifier import LineClassifier
from specsort_models.camera.flat_field import Frames
from specsort_models.compiling.jit import kernel, subkernel
from specsort_models.errors import DataError
from specsort_models.runtime.kernels import Codes
from specsort_models.runtime.part import Ints
from specsort_models.units import Floats

MIN_PIXELS = 20
MAX_LINES = 10_000

# An object's row: its bounds, then sums: these three, the pixels of each code, and the spectrum.
_FIRST_LINE, _FIRST_COLUMN, _LAST_LINE, _LAST_COLUMN, _PIXELS, _LINES, _COLUMNS, _CODES = range(8)
_FREE = -1
# The legend ends with saturated and dead, and those pixels stay out of the mean.
_UNUSABLE = 2


@dataclass(frozen=True, eq=False)
class SeenObject:
    """`line` and `column` are its centre. `counts` goes by the legend, and `mean` by the camera's bands."""

    line: float
    column: float
    first_line: int
    last_line: int
    first_column: int
    last_column: int
    counts: Ints
    mean: Floats

    @property
    def pixels(self) -> int:
        return int(self.counts.sum())


class ObjectTracker:
    """Pixels that touch, even by a corner, are one object. Specks below `min_pixels` are dropped, and an
    object that lasts `max_lines` is cut there, so that a web of material gives results too."""

    def __init__(self, classifier: LineClassifier, min_pixels: int = MIN_PIXELS, max_lines: int = MAX_LINES):
        self._flat_field, self._limits = classifier.flat_field, (min_pixels, max_lines)
        self._codes, self._dead = len(classifier.legend), classifier.dead
        columns = self._flat_field.columns
        # Every second pixel of two lines can be an object of its own.
        self._table = np.empty((columns + 2, _CODES + self._codes + self._flat_field.bands))
        self._owners, self._above = np.full(columns + 2, _FREE), np.full(columns, _FREE)
        self._room = self._flat_field.room()
        self.lines = 0

    def push(self, frames: Frames, codes: Codes) -> list[SeenObject]:
        """Take the next lines with their `PixelMap.codes`, and return the objects that they end."""
        ended = []
        lines = self._flat_field.check(frames)
        if codes.shape != (len(lines), self._flat_field.columns) or codes.max(initial=0) >= self._codes:
            raise DataError("The codes are not those of these frames.")
        inside = bridge(codes != 0, self._dead)
        for at, values in enumerate(self._flat_field.fill(lines, inside, self._room)):
            _grow(self._table, self._owners, self._above, self.lines, codes[at], inside[at], values)
            ended += self._ended(self.lines)
            self.lines += 1
        return ended

    def flush(self) -> list[SeenObject]:
        """End every open object: the scan is over, or lines are missing."""
        return self._ended(self.lines)

    def _ended(self, line: int) -> list[SeenObject]:
        slots = _retire(self._table, self._owners, self._above, line, *self._limits)
        return [self._describe(self._table[slot]) for slot in slots.tolist()]

    def _describe(self, row: Floats) -> SeenObject:
        counts, total = row[_CODES : _CODES + self._codes].astype(np.int64), row[_CODES + self._codes :]
        first_line, first_column, last_line, last_column = row[:_PIXELS].astype(int).tolist()
        line, column = (row[_LINES:_CODES] / row[_PIXELS]).tolist()
        mean = total / (counts[:-_UNUSABLE].sum() or np.nan)
        return SeenObject(line, column, first_line, last_line, first_column, last_column, counts, mean)


def bridge(inside: NDArray[np.bool_], dead: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """A dead column is inside an object where the live ones on both its sides are."""
    if not dead.any():
        return inside
    live, index = np.flatnonzero(~dead), np.arange(len(dead))
    left = live[np.maximum(np.searchsorted(live, index, side="right") - 1, 0)]
    right = live[np.minimum(np.searchsorted(live, index), len(live) - 1)]
    return np.ascontiguousarray(inside[:, left] & inside[:, right])


@kernel
def _grow(
    table: Floats,
    owners: Ints,
    above: Ints,
    line: int,
    codes: Codes,
    inside: NDArray[np.bool_],
    values: Frames,
) -> None:
    """Add a line's runs to the objects that they touch. `owners` is a union-find forest over the rows."""
    columns, spectrum = len(codes), table.shape[1] - len(values)
    here, start, free = np.full(columns, _FREE), 0, 0
    usable = np.empty(columns, np.bool_)
    for column in range(columns):
        usable[column] = codes[column] < spectrum - _CODES - _UNUSABLE
    while start < columns:
        stop = start
        while stop < columns and inside[stop]:
            stop += 1
        if stop > start:
            slot = _join(table, owners, above[max(start - 1, 0) : stop + 1])
            if slot == _FREE:
                while owners[free] != _FREE:
                    free += 1
                slot = owners[free] = free
                table[slot].fill(0)
                table[slot, _FIRST_LINE], table[slot, _FIRST_COLUMN] = line, start
            row = table[slot]
            row[_FIRST_COLUMN], row[_LAST_COLUMN] = (
                min(row[_FIRST_COLUMN], start),
                max(row[_LAST_COLUMN], stop - 1),
            )
            row[_LAST_LINE] = line
            for column in range(start, stop):
                here[column] = slot
                row[_PIXELS] += 1
                row[_LINES] += line
                row[_COLUMNS] += column
                row[_CODES + codes[column]] += 1
            wanted = usable[start:stop]
            for band in range(len(values)):
                run, total = values[band, start:stop], np.float32(0)
                for index in range(len(run)):
                    value = run[index]
                    total += value if wanted[index] else np.float32(0)
                row[spectrum + band] += total
        start = stop + 1
    for column in range(columns):
        above[column] = _root(owners, here[column])


@subkernel
def _join(table: Floats, owners: Ints, touched: Ints) -> int:
    slot = _FREE
    for neighbour in touched:
        other = _root(owners, neighbour)
        if slot == _FREE:
            slot = other
        elif other not in (_FREE, slot):
            owners[other] = slot
            for column in range(table.shape[1]):
                ours, theirs = table[slot, column], table[other, column]
                bound = min(ours, theirs) if column < _LAST_LINE else max(ours, theirs)
                table[slot, column] = bound if column < _PIXELS else ours + theirs
    return slot


@subkernel
def _root(owners: Ints, slot: int) -> int:
    while slot != _FREE and owners[slot] != slot:
        slot = owners[slot]
    return slot


@kernel
def _retire(table: Floats, owners: Ints, above: Ints, line: int, min_pixels: int, max_lines: int) -> Ints:
    """Free the rows of merged and ended objects, and return those worth reporting."""
    ended, count = np.empty(len(owners), np.int64), 0
    for slot in range(len(owners)):
        if owners[slot] != slot:
            owners[slot] = _FREE
        elif table[slot, _LAST_LINE] < line or line + 1 - table[slot, _FIRST_LINE] >= max_lines:
            owners[slot], ended[count] = _FREE, slot
            count += table[slot, _PIXELS] >= min_pixels
    for column in range(len(above)):
        if above[column] != _FREE and owners[above[column]] == _FREE:
            above[column] = _FREE
    return ended[:count]
