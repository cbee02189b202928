"""When an export was written, by our clock. Its own time is by the clock of the instrument's PC."""

import time
from datetime import UTC, datetime

from specsort.lab.standards import LATEST_EXPORT
from specsort.store.columns import timestamp
from specsort_drivers.exports.scanner import Export

# File times come from a coarser clock than ours, and lag it by up to this many seconds.
_TICK = 0.01
# A poll may be this late, and a share as late again in listing a file.
_GRACE = 2.0
# A file that is older than this when it appears is an old one that was copied in.
_SLOWEST_CLOCK = LATEST_EXPORT.total_seconds()


class ExportClock:
    def __init__(self, poll_seconds: float) -> None:
        self._longest_gap = poll_seconds + _GRACE
        self._watched_since = self._last_poll = float("-inf")

    def polled(self) -> None:
        """Call it after each poll that could list the folder."""
        now = time.monotonic()
        if now - self._last_poll > self._longest_gap:
            self._watched_since = now
        self._last_poll = now

    def written_at(self, export: Export) -> str:
        """The file's own time or, where the watch shows that to be wrong, when it was first seen."""
        seen, own = time.time() - (time.monotonic() - export.steady_since), export.signature[1] / 1e9 + _TICK
        watched = export.steady_since > self._watched_since
        is_slow = watched and self._longest_gap + _GRACE < seen - own <= _SLOWEST_CLOCK
        return timestamp(datetime.fromtimestamp(seen if is_slow else max(min(own, seen), 0), UTC))
