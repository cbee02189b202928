"""Carry the feed to one output: in order, at least once, from its stored cursor."""

import random
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import replace

import structlog

from specsort.errors import UnavailableError
from specsort.outputs.sender import OutputSettings, Sender, SendError
from specsort.store import feed, outputs
from specsort.store.columns import timestamp
from specsort.store.database import Database

# A commit takes the turn that measurements need. So progress is stored this rarely, and a crash repeats as
# much.
STORE_SECONDS = 1.0
FIRST_PAUSE = 0.5
_PAGE = 200

log = structlog.get_logger(__name__)


class Courier(threading.Thread):
    """`may_send` says whether this service still holds the output's lease."""

    def __init__(
        self, name: str, settings: OutputSettings, database: Database, may_send: Callable[[], bool]
    ) -> None:
        super().__init__(name=f"output {name}", daemon=True)
        self._output, self._settings, self._database, self._may_send = name, settings, database, may_send
        self._stopping, self._news, self._hurry = threading.Event(), threading.Event(), threading.Event()
        self._stored = outputs.get(database, name)
        self._progress = self._stored.progress
        self._looked = self._wrote = float("-inf")
        self._pause = FIRST_PAUSE

    def stop(self) -> None:
        self._stopping.set()
        self.hurry()

    def hurry(self) -> None:
        """End a pause, and look at the stored cursor."""
        self._looked = float("-inf")
        self._hurry.set()
        self._news.set()

    def run(self) -> None:
        with self._database.waking(self._news.set):
            while not self._stopping.is_set():
                try:
                    self._hurry.clear()
                    with closing(self._settings.open(self._stored.identity)) as sender:
                        while not self._stopping.is_set():
                            self._carry(sender)
                except UnavailableError:
                    self._stopping.wait(STORE_SECONDS)
                except Exception as error:
                    self._note_failure(error)
                    self._back_off()
        self._store()

    def _carry(self, sender: Sender) -> None:
        """Send from the confirmed cursor on, until it is moved from outside."""
        sender.unconfirmed(0)
        # The cursor that follows each event that is not yet confirmed.
        read, sent = self._progress.cursor, deque[int]()
        while True:
            self._news.clear()
            page = feed.after(self._database, read, _PAGE, self._settings.types)
            for cursor, event in page.entries:
                if self._is_interrupted():
                    return
                sender.send(event)
                sent.append(read := cursor)
                if self._progress.failing_since:  # alone, to learn whether this one is refused
                    sender.unconfirmed(0)
                self._confirm(sender, sent, read)
            self._confirm(sender, sent, read := page.next)
            if self._is_interrupted():
                return
            if len(page.entries) < _PAGE:
                self._stopping.wait(self._settings.gathering)
                self._news.wait(feed.POLL_SECONDS)

    def _confirm(self, sender: Sender, sent: deque[int], read: int) -> None:
        confirmed = [sent.popleft() for _ in range(len(sent) - sender.unconfirmed())]
        if sent and not confirmed:
            return
        if self._progress.failing_since:
            log.info("output works again", output=self._output)
        self._pause = FIRST_PAUSE
        self._progress = replace(
            self._progress,
            cursor=confirmed[-1] if sent else read,
            sent_at=timestamp() if confirmed else self._progress.sent_at,
            failing_since=None,
        )

    def _is_interrupted(self) -> bool:
        """Whether to stop, or to go on from another cursor. Now and then it stores the progress."""
        if time.monotonic() - self._looked >= STORE_SECONDS:
            self._looked = time.monotonic()
            if not self._may_send():
                self._stopping.set()
            elif (stored := outputs.get(self._database, self._output)).revision != self._stored.revision:
                self._stored, self._progress = stored, stored.progress
                return True
        if time.monotonic() - self._wrote >= STORE_SECONDS:
            self._store()
        return self._stopping.is_set()

    def _store(self) -> None:
        if self._progress != self._stored.progress:
            with suppress(UnavailableError):  # on a full disk, what is waiting still goes out
                self._stored = outputs.advance(self._database, self._stored, self._progress) or self._stored
            self._wrote = time.monotonic()

    def _note_failure(self, error: Exception) -> None:
        expected, now, before = isinstance(error, SendError), timestamp(), self._progress
        text = str(error) if expected else f"It failed with {type(error).__name__}; see the service's log."
        if not before.failing_since or text != before.error:
            log.error("output failed", output=self._output, reason=text, exc_info=not expected)
        self._progress = replace(before, error=text, error_at=now, failing_since=before.failing_since or now)
        self._store()

    def _back_off(self) -> None:
        until = time.monotonic() + self._pause * random.uniform(0.8, 1)
        self._pause = min(2 * self._pause, self._settings.longest_pause)
        while True:
            hurried = self._hurry.wait(max(min(until - time.monotonic(), STORE_SECONDS), 0))
            with suppress(UnavailableError):
                hurried |= self._is_interrupted()
            if hurried or time.monotonic() >= until:
                return
