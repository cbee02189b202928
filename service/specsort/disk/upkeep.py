"""Slow chores beside the running service: noting the free space, and compressing an old database."""

import threading
import time
from pathlib import Path

import structlog

from specsort.chores import Chore
from specsort.disk import space
from specsort.store import originals
from specsort.store.database import Database

_PAUSE_SECONDS = 600
# After each step it rests this many times as long, so that measurements have the database most of the time.
_REST = 3

log = structlog.get_logger(__name__)


class Upkeep:
    def __init__(self, data_dir: Path, database: Database) -> None:
        self._data_dir, self._database = data_dir, database
        self._closing = threading.Event()
        self._chore = Chore("upkeep", self._turn, _PAUSE_SECONDS, self._closing)

    def start(self) -> None:
        self._chore.start()

    def close(self) -> None:
        self._chore.close()

    def _turn(self) -> None:
        space.note(self._data_dir, self._database)
        self._compress_old()

    def _compress_old(self) -> None:
        done, started = 0, time.monotonic()
        for count in originals.compress_old(self._database):
            done += count
            if self._closing.wait(_REST * (time.monotonic() - started)):
                return
            started = time.monotonic()
        if done:
            log.info("all originals are compressed", moved=done)
