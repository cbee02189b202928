"""Which files of a watched folder have been taken, and what each held."""

from collections.abc import Collection
from dataclasses import asdict, dataclass
from typing import Any

import sqlalchemy as sa

from specsort.store.columns import Text, metadata, timestamp
from specsort.store.database import reads, upsert, writes
from specsort.store.spectra import arrivals

Noted = sa.Row[Any]

ledger = sa.Table(
    "folder_ledger",
    metadata,
    # The instrument's identity, which a new name does not change.
    sa.Column("instrument", Text, primary_key=True),
    sa.Column("sha256", Text, primary_key=True),
    sa.Column("path", Text, primary_key=True),
    sa.Column("stem", Text, nullable=False),
    sa.Column("size", sa.BigInteger, nullable=False),
    sa.Column("modified_ns", sa.BigInteger, nullable=False),
    sa.Column("seen_at", Text, nullable=False),
    # The arrival that holds this content: the file's own, or that of its twin or first copy.
    sa.Column("arrival_id", Text, sa.ForeignKey("arrivals.id"), nullable=False),
    # Shared by the files that have a measurement in common: twins, copies and the states of one table.
    sa.Column("lineage", Text),
    # Digests of a table's first row, which find its lineage under a new name: its values, and its text.
    sa.Column("first_row", Text),
    sa.Column("first_cells", Text),
    sa.Index(None, "instrument", "stem", "seen_at"),
    sa.Index(None, "instrument", "lineage", "seen_at"),
    sa.Index(None, "instrument", "first_row"),
    sa.Index(None, "instrument", "first_cells", "seen_at"),
)


@dataclass(frozen=True)
class Entry:
    instrument: str
    sha256: str
    path: str
    stem: str
    size: int
    modified_ns: int
    lineage: str
    first_row: str | None = None
    first_cells: str | None = None


@writes
def note(connection: sa.Connection, entry: Entry, arrival_id: str) -> None:
    row = asdict(entry) | {"seen_at": timestamp(), "arrival_id": arrival_id}
    upsert(connection, ledger, ["size", "modified_ns", "seen_at"], **row)


@writes
def join_lineages(connection: sa.Connection, instrument: str, kept: str, others: Collection[str]) -> None:
    theirs = ledger.update().filter_by(instrument=instrument).where(ledger.c.lineage.in_(others))
    connection.execute(theirs.values(lineage=kept))


@reads
def signatures(connection: sa.Connection, instrument: str) -> dict[str, tuple[int, int]]:
    """Each path's size and modification time when it was last taken."""
    query = sa.select(ledger.c.path, ledger.c.size, ledger.c.modified_ns).filter_by(instrument=instrument)
    return {path: (size, time) for path, size, time in connection.execute(query.order_by(ledger.c.seen_at))}


def latest(connection: sa.Connection, instrument: str, limit: int | None, **equal: str) -> list[Noted]:
    """The entries with these values, newest first, each with the `file_name` of its arrival."""
    query = ledger.select().filter_by(instrument=instrument, **equal)
    query = query.add_columns(
        sa.select(arrivals.c.file_name).filter_by(id=ledger.c.arrival_id).label("file_name")
    )
    return list(connection.execute(query.order_by(ledger.c.seen_at.desc()).limit(limit)))


def any_with(connection: sa.Connection, instrument: str, **equal: str) -> Noted | None:
    return connection.execute(ledger.select().filter_by(instrument=instrument, **equal).limit(1)).first()


def instruments(connection: sa.Connection) -> list[str]:
    return list(connection.scalars(sa.select(ledger.c.instrument).distinct()))
