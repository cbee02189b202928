"""A thread that takes blocks of lines off the acquiring one, which must never wait."""

import queue
import threading
from collections.abc import Callable

from specsort_drivers.specim import Block

# About three seconds of a camera's blocks, and at most half a gigabyte.
_WAITING_BLOCKS = 200
_WAITING_BYTES = 2**29
_BEHIND_BLOCKS = 10


class Worker:
    """Calls `work(block, skipped)`, where `skipped` lines before the block found no room in the queue.

    After an exception, which is kept in `error`, blocks are discarded.
    """

    def __init__(self, name: str, work: Callable[[Block, int], None]) -> None:
        self.error: Exception | None = None
        self._work, self._skipped = work, 0
        self._waiting: queue.SimpleQueue[tuple[Block, int] | None] = queue.SimpleQueue()
        # Each is counted by one thread, so neither needs a lock.
        self._offered_bytes = self._taken_bytes = 0
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)
        self._thread.start()

    def offer(self, block: Block) -> int:
        """The number of lines that had to be left out."""
        waiting_bytes = self._offered_bytes - self._taken_bytes
        if self._waiting.qsize() >= _WAITING_BLOCKS or waiting_bytes >= _WAITING_BYTES:
            self._skipped += len(block.frames)
            return len(block.frames)
        self._offered_bytes += block.frames.nbytes
        self._waiting.put((block, self._skipped))
        self._skipped = 0
        return 0

    @property
    def is_behind(self) -> bool:
        return self._waiting.qsize() >= _BEHIND_BLOCKS

    def close(self) -> None:
        """Finish what is waiting."""
        self._waiting.put(None)
        self._thread.join()

    def _run(self) -> None:
        while item := self._waiting.get():
            self._taken_bytes += item[0].frames.nbytes
            try:
                if self.error is None:
                    self._work(*item)
            except Exception as error:
                self.error = error
