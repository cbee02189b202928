"""A small piece of the database, kept in memory for a moment."""

import threading
import time
from collections.abc import Callable
from typing import Generic, TypeVar

import sqlalchemy as sa

from specsort.store.database import Database

# The longest that a change made by another process goes unseen.
FRESH_SECONDS = 0.5

Value = TypeVar("Value")


class Snapshot(Generic[Value]):
    def __init__(self, database: Database, query: Callable[[sa.Connection], dict[str, Value]]) -> None:
        self._database, self._query = database, query
        self._lock = threading.Lock()
        self._values: dict[str, Value] = {}
        self._taken = self._changed = float("-inf")

    def peek(self, name: str) -> Value | None:
        """The value if it is known and fresh. Never blocks, so an event loop may call it."""
        fresh = self._taken > max(self._changed, time.monotonic() - FRESH_SECONDS)
        return self._values.get(name) if fresh else None

    def get(self, name: str) -> Value | None:
        """The value, from the database unless it is known and fresh."""
        if (value := self.peek(name)) is not None:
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
