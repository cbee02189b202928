"""What a watched file held at one time, and the wait until it is known to be whole."""

import time
from collections import deque
from collections.abc import Collection
from dataclasses import dataclass, replace

from specsort_drivers.exports.scanner import Export
from specsort_drivers.exports.tables import Reading
from specsort_drivers.exports.wholeness import Doubt, continues

_MOST_BYTES = 128 * 2**20


@dataclass(frozen=True)
class Edition:
    export: Export
    content: bytes
    written_at: str
    reading: Reading
    doubt: Doubt


class Editions:
    """Those that were read and not yet stored. They wait in memory, where no overwriting reaches them."""

    def __init__(self, settle_seconds: float) -> None:
        self._settle_seconds = settle_seconds
        self._doubtful: dict[str, Edition] = {}
        self._gone: list[str] = []
        self._bytes = 0
        self.due = deque[Edition]()

    def has_read(self, export: Export) -> bool:
        return (held := self._doubtful.get(export.path)) is not None and held.export == export

    def add(self, edition: Edition) -> bool:
        """False where there is no room, so that the file has to wait on its disk."""
        is_due = self._has_waited(edition)
        if self._bytes + len(edition.content) > _MOST_BYTES and (self.due or not is_due):
            return False
        self._bytes += len(edition.content)
        if is_due:
            self.due.append(edition)
        else:
            self._doubtful[edition.export.path] = edition
        return True

    def stored(self) -> None:
        self._bytes -= len(self.due.popleft().content)

    def supersede(self, export: Export, content: bytes) -> bool:
        """Settle what the file held before. False where `content` is only the start of that."""
        for path in self._gone:  # it may have been renamed while it was written
            if (moved := self._doubtful.get(path)) and moved.content != content and _is_piece(moved, content):
                self._drop(path)
        if (before := self._doubtful.get(export.path)) is None:
            return True
        if continues(before.content, content):
            self._doubtful[export.path] = replace(before, export=export)
            return False
        if _is_piece(before, content):
            self._drop(export.path)
        else:
            self.due.append(self._doubtful.pop(export.path))
        return True

    def release(self, present: Collection[Export]) -> list[Edition]:
        """Make due, and return, those whose file has stayed the same, or away, for long enough."""
        now = {export.path: export for export in present}
        waiting = [path for path, held in self._doubtful.items() if held.doubt is not Doubt.CUT_OFF]
        self._gone, released = [path for path in waiting if path not in now], []
        for path in waiting:
            held = self._doubtful[path]
            if now.get(path, held.export) == held.export and self._has_waited(held):
                self.due.append(self._doubtful.pop(path))
                released.append(held)
        return released

    def drop_cut_off(self, path: str) -> None:
        """Nobody wants what is left of a file that was cut off, once it is deleted."""
        if path in self._doubtful and self._doubtful[path].doubt is Doubt.CUT_OFF:
            self._drop(path)

    def _drop(self, path: str) -> None:
        if held := self._doubtful.pop(path, None):
            self._bytes -= len(held.content)

    def drop_doubtful(self) -> None:
        for path in list(self._doubtful):
            self._drop(path)

    def _has_waited(self, edition: Edition) -> bool:
        rested = time.monotonic() - edition.export.steady_since
        return bool(rested >= edition.doubt.value * self._settle_seconds)


def _is_piece(before: Edition, content: bytes) -> bool:
    """A table whose last row is followed by a line end was whole, as far as it went."""
    ends_row = before.reading.table and content[len(before.content) :][:1] in (b"\r", b"\n")
    return continues(content, before.content) and not ends_row
