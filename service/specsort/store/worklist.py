"""The samples to come. An entry stays once it is started, so that a repeated list doubles nothing."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any, Literal

import sqlalchemy as sa

from specsort.store.columns import Serial, Text, metadata
from specsort.store.database import reads
from specsort.store.inserts import insert_rows
from specsort.store.search_keys import text_key

State = Literal["waiting", "started", "withdrawn"]
Row = sa.Row[Any]

_AT_ONCE = 500

worklist = sa.Table(
    "worklist",
    metadata,
    sa.Column("seq", Serial, primary_key=True),
    # Of what makes it one order, and of all that it says.
    sa.Column("order_key", Text, nullable=False, unique=True),
    sa.Column("digest", Text, nullable=False, index=True),
    sa.Column("sample_key", Text, nullable=False, index=True),
    sa.Column("created_at", Text, nullable=False),
    sa.Column("actor", Text, nullable=False),
    sa.Column("entry", sa.JSON, nullable=False),
    sa.Column("box", Text),
    # The sample that has taken it.
    sa.Column("sample_id", Text),
    sa.Column("withdrawn", sa.Boolean, nullable=False),
    sa.Column("from_hub", sa.Boolean, nullable=False),
    sa.Index(None, "sample_id", "withdrawn", "seq"),
)
_IS: dict[State, sa.ColumnElement[bool]] = {
    "waiting": worklist.c.sample_id.is_(None) & (worklist.c.withdrawn == sa.false()),
    "started": worklist.c.sample_id.is_not(None),
    "withdrawn": worklist.c.sample_id.is_(None) & (worklist.c.withdrawn == sa.true()),
}


def state_of(row: Row) -> State:
    return "started" if row.sample_id else "withdrawn" if row.withdrawn else "waiting"


def add(connection: sa.Connection, rows: list[dict[str, Any]]) -> None:
    insert_rows(connection, worklist, rows)


def remove(connection: sa.Connection, rows: Iterable[Row]) -> None:
    for some in _batches({row.seq for row in rows}):
        connection.execute(worklist.delete().where(worklist.c.seq.in_(some)))


def withdraw(connection: sa.Connection, row: Row) -> None:
    connection.execute(worklist.update().filter_by(seq=row.seq).values(withdrawn=True))


def take(connection: sa.Connection, digest: str, sample_id: str) -> None:
    connection.execute(worklist.update().filter_by(digest=digest, sample_id=None).values(sample_id=sample_id))


def give_back(connection: sa.Connection, sample_id: str) -> None:
    """It waits again, unless a later order for its sample id does."""
    for row in connection.execute(worklist.select().filter_by(sample_id=sample_id)).all():
        overtaken = waiting_for(connection, row.entry["sample"]) is not None
        freed = {"sample_id": None, "withdrawn": row.withdrawn or overtaken}
        connection.execute(worklist.update().filter_by(seq=row.seq).values(freed))


def having(connection: sa.Connection, column: str, values: Iterable[str | None]) -> list[Row]:
    query = worklist.select().order_by(worklist.c.seq)
    return [
        row
        for some in _batches(values)
        for row in connection.execute(query.where(worklist.c[column].in_(some)))
    ]


def waiting_for(connection: sa.Connection, sample: str) -> Row | None:
    rows = having(connection, "sample_key", [text_key(sample)])
    return next((row for row in rows if state_of(row) == "waiting"), None)


def waiting(connection: sa.Connection) -> list[Row]:
    return list(connection.execute(worklist.select().where(_IS["waiting"]).order_by(worklist.c.seq)))


@reads
def digests(connection: sa.Connection, box: str | None) -> list[str]:
    """Of those that wait for a box or, without one, that this box has from its hub."""
    its_own = worklist.c.box.is_(None) | (worklist.c.box == box) if box else worklist.c.from_hub
    return sorted(connection.scalars(sa.select(worklist.c.digest).where(_IS["waiting"], its_own)))


def count_waiting(connection: sa.Connection) -> int:
    return connection.scalar(sa.select(sa.func.count()).where(_IS["waiting"])) or 0


def page(connection: sa.Connection, state: State, sample: str, after: int, limit: int) -> list[Row]:
    query = worklist.select().where(_IS[state], worklist.c.seq > after).order_by(worklist.c.seq).limit(limit)
    return list(connection.execute(query.filter_by(sample_key=text_key(sample)) if sample else query))


def _batches(values: Iterable[Any]) -> Iterator[list[Any]]:
    remaining = iter(values)
    while some := list(itertools.islice(remaining, _AT_ONCE)):
        yield some
