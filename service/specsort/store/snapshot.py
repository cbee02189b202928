"""A small piece of the database, kept in memory for a moment."""

import threading
import time
from collections.abc import Callable
from typing import Generic, TypeVar

import sqlalchemy as sa

from specsort.store.database import Database

# The longest that a change made by another process goes unseen.
FRESH_SECONDS = 0.5
_RENEW_SECONDS = 0.35

Value = TypeVar("Value")


class Snapshot(Generic[Value]):
    def __init__(self, database: Database, query: Callable[[sa.Connection], dict[str, Value]]) -> None:
        self._database, self._query = database, query
        self._lock = threading.Lock()
        self._values: dict[str, Value] = {}
        self._taken = self._changed = self._renewing = float("-inf")

    def peek(self, name: str) -> Value | None:
        """The value, or None where the caller should `get` it. Never blocks, so an event loop may call it.

        One caller is sent to renew the values early, or all requests in hand would query at their expiry.
        """
        if self._is_younger_than(FRESH_SECONDS if self._renewing == self._taken else _RENEW_SECONDS):
            return self._values.get(name)
        self._renewing = self._taken
        return None

    def last_seen(self, name: str) -> Value | None:
        """The value as it was last read, however long ago. Never blocks."""
        return self._values.get(name)

    def get(self, name: str) -> Value | None:
        """The value, from the database unless it is known and fresh."""
        if self._is_younger_than(_RENEW_SECONDS) and (value := self._values.get(name)) is not None:
            return value
        started = time.monotonic()
        with self._database.read() as connection:
            values = self._query(connection)
        with self._lock:
            if started >= self._taken:
                self._values, self._taken = values, started
        return values.get(name)

    def expire(self) -> None:
        """Call it after committing a change, which this process then sees at once."""
        self._changed = time.monotonic()

    def _is_younger_than(self, seconds: float) -> bool:
        return self._taken > max(self._changed, time.monotonic() - seconds)
