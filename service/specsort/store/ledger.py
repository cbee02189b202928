"""Which files of a watched folder have been taken, and what each held."""

from dataclasses import asdict, dataclass

import sqlalchemy as sa

from specsort.store.columns import Text, metadata, timestamp
from specsort.store.database import reads, upsert, writes

ledger = sa.Table(
    "folder_ledger",
    metadata,
    sa.Column("instrument", Text, primary_key=True),
    sa.Column("sha256", Text, primary_key=True),
    sa.Column("path", Text, primary_key=True),
    sa.Column("stem", Text, nullable=False),
    sa.Column("size", sa.BigInteger, nullable=False),
    sa.Column("modified_ns", sa.BigInteger, nullable=False),
    sa.Column("seen_at", Text, nullable=False),
    # The arrival that holds this content: the file's own, or that of its twin or first copy.
    sa.Column("arrival_id", Text, sa.ForeignKey("arrivals.id"), nullable=False),
    sa.Index(None, "instrument", "stem", "seen_at"),
)


@dataclass(frozen=True)
class Entry:
    instrument: str
    sha256: str
    path: str
    stem: str
    size: int
    modified_ns: int


@writes
def note(connection: sa.Connection, entry: Entry, arrival_id: str) -> None:
    row = asdict(entry) | {"seen_at": timestamp(), "arrival_id": arrival_id}
    upsert(connection, ledger, ["size", "modified_ns", "seen_at"], **row)


@reads
def signatures(connection: sa.Connection, instrument: str) -> dict[str, tuple[int, int]]:
    """Each path's size and modification time when it was last taken."""
    query = sa.select(ledger.c.path, ledger.c.size, ledger.c.modified_ns).filter_by(instrument=instrument)
    return {path: (size, time) for path, size, time in connection.execute(query.order_by(ledger.c.seen_at))}


@reads
def arrival_with_content(connection: sa.Connection, entry: Entry) -> str | None:
    query = sa.select(ledger.c.arrival_id).filter_by(instrument=entry.instrument, sha256=entry.sha256)
    arrival_id: str | None = connection.scalar(query.limit(1))
    return arrival_id


def under_stem(connection: sa.Connection, entry: Entry, limit: int | None) -> list[tuple[str, str]]:
    """The arrival and path of the latest files that share the entry's stem."""
    query = sa.select(ledger.c.arrival_id, ledger.c.path).filter_by(
        instrument=entry.instrument, stem=entry.stem
    )
    return [tuple(row) for row in connection.execute(query.order_by(ledger.c.seen_at.desc()).limit(limit))]
