"""The latest lines of a class map. Viewers copy from it and are never waited for."""

import threading

import numpy as np

from specsort_models.runtime.kernels import Codes

KEPT_LINES = 1024


class LiveMap:
    def __init__(self, columns: int) -> None:
        self._ring, self._next = np.zeros((KEPT_LINES, columns), np.uint8), 0
        self._lock = threading.Lock()

    def add(self, codes: Codes) -> None:
        with self._lock:
            self._next += len(codes)
            kept = codes[-KEPT_LINES:]
            self._ring[np.arange(self._next - len(kept), self._next) % KEPT_LINES] = kept

    def since(self, line: int) -> tuple[int, Codes]:
        """The lines from that one on, as far as they are kept, and the number of the first."""
        with self._lock:
            first = min(max(line, self._next - KEPT_LINES), self._next)
            return first, self._ring[np.arange(first, self._next) % KEPT_LINES]
