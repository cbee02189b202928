"""A hub's worklist on its boxes, which keep a copy and so go on without the network."""

import hashlib

from specsort.lab.orders import Entry
from specsort.lab.worklist import follow_hub, for_box
from specsort.store import worklist
from specsort.store.database import Connection, Database


def mark(source: Database | Connection, box: str | None = None) -> str:
    """The same on a box and on its hub, once the same entries wait on both."""
    return hashlib.sha256("".join(worklist.digests(source, box)).encode()).hexdigest()


def unless_known(connection: Connection, box: str, its_mark: str | None) -> list[Entry] | None:
    return None if its_mark in (None, mark(connection, box)) else for_box(connection, box)


def follow(database: Database, entries: list[Entry] | None) -> None:
    if entries is not None:
        follow_hub(database, entries)
