"""When the latest lines came, which tells an ejector where on the belt an object now is."""

from collections.abc import Sequence
from datetime import UTC, datetime

from specsort.imaging.sorter import FoundObject
from specsort.store.columns import timestamp
from specsort_models.camera.objects import MAX_LINES

# More than the longest object and the block that ends it.
_KEPT_LINES = 2 * MAX_LINES


class LineTimes:
    def __init__(self) -> None:
        self._ring = [0.0] * _KEPT_LINES

    def add(self, first_line: int, times: Sequence[float]) -> None:
        for line, at in enumerate(times, first_line):
            self._ring[line % _KEPT_LINES] = at

    def stamp(self, found: FoundObject) -> None:
        """Lines from a file have no time, and their objects get none."""
        seen = found.seen
        first, last = (self._ring[line % _KEPT_LINES] for line in (seen["first_line"], seen["last_line"]))
        if first and last:
            seen["first_line_at"] = timestamp(datetime.fromtimestamp(first, UTC))
            seen["last_line_at"] = timestamp(datetime.fromtimestamp(last, UTC))
