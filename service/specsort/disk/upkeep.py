"""Slow chores beside the running service: noting the free space, and compressing an old database."""

import threading
import time
from pathlib import Path

import structlog

from specsort.disk import space
from specsort.errors import UnavailableError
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
        self._thread = threading.Thread(target=self._run, name="upkeep", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        if self._thread.is_alive():
            self._thread.join()

    def _run(self) -> None:
        while not self._closing.is_set():
            try:
                space.note(self._data_dir, self._database)
                self._compress_old()
            except (UnavailableError, OSError) as error:
                log.warning("upkeep has to wait", reason=str(error))
            except Exception:
                log.exception("upkeep failed")
            self._closing.wait(_PAUSE_SECONDS)

    def _compress_old(self) -> None:
        done, started = 0, time.monotonic()
        for count in originals.compress_old(self._database):
            done += count
            if self._closing.wait(_REST * (time.monotonic() - started)):
                return
            started = time.monotonic()
        if done:
            log.info("all originals are compressed", moved=done)
