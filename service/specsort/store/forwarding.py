"""The bookkeeping of forwarding: a box's marks, and a hub's refusals, repeats and pieces."""

from collections.abc import Collection, Iterable, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

import sqlalchemy as sa

from specsort.store.columns import Text, metadata, timestamp
from specsort.store.database import reads, upsert, writes

_RETRY_AFTER = timedelta(minutes=10)
_RETRIED_AT_ONCE = 200
_MOST_SPANS = 100

# On a box: the last serial number of each stream that the hub has taken, or an earlier one.
forwarded = sa.Table(
    "forwarded",
    metadata,
    sa.Column("stream", Text, primary_key=True),
    sa.Column("seq", sa.BigInteger, nullable=False),
)
# Records that the hub would not take, by the box's serial numbers and the id of the last.
refusals = sa.Table(
    "box_refusals",
    metadata,
    sa.Column("box", Text, primary_key=True),
    sa.Column("id", Text, primary_key=True),
    sa.Column("stream", Text, nullable=False),
    sa.Column("first", sa.BigInteger, nullable=False),
    sa.Column("last", sa.BigInteger, nullable=False),
    sa.Column("reason", Text, nullable=False),
    sa.Column("refused_at", Text, nullable=False),
    sa.Column("retry_at", Text, nullable=False),
)
# Spectra and results that a box stored a second time, having lost the first, and the ids that they had then.
repeats = sa.Table(
    "box_repeats",
    metadata,
    sa.Column("box", Text, primary_key=True),
    sa.Column("id", Text, primary_key=True),
    sa.Column("first_id", Text, nullable=False),
)
# The start of a batch that is too long for one request.
pieces = sa.Table(
    "box_pieces",
    metadata,
    sa.Column("box", Text, primary_key=True),
    sa.Column("position", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("content", sa.LargeBinary, nullable=False),
)
_RECORDS = refusals.c.last - refusals.c.first + 1


@reads
def marks(connection: sa.Connection) -> dict[str, int]:
    return {row.stream: row.seq for row in connection.execute(forwarded.select())}


@writes
def save_marks(connection: sa.Connection, marks: Mapping[str, int]) -> None:
    connection.execute(forwarded.delete())
    connection.execute(forwarded.insert(), [{"stream": name, "seq": seq} for name, seq in marks.items()])


def note_refusal(connection: sa.Connection, box: str, stream: str, **refusal: Any) -> None:
    row = {"box": box, "stream": stream, "refused_at": timestamp(), "retry_at": _next_retry(), **refusal}
    upsert(connection, refusals, ["reason"], **row)


def clear_refusals(connection: sa.Connection, box: str, ids: Collection[str]) -> None:
    if connection.scalar(sa.select(refusals.c.id).filter_by(box=box).limit(1)):
        connection.execute(refusals.delete().filter_by(box=box).where(refusals.c.id.in_(ids)))


def count_refused(connection: sa.Connection, box: str) -> int:
    return int(connection.scalar(sa.select(sa.func.sum(_RECORDS)).where(refusals.c.box == box)) or 0)


def refused_spans(connection: sa.Connection, box: str, stream: str) -> list[tuple[int, int]]:
    """The first and last serial number of each."""
    query = sa.select(*refusals.c["first", "last"]).filter_by(box=box, stream=stream)
    return joined_spans((row.first, row.last) for row in connection.execute(query))


def joined_spans(spans: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    """Few enough for a message and for a query, as the last one reaches over all that are too many."""
    found = sorted(spans)
    own, others = found[:_MOST_SPANS], found[_MOST_SPANS:]
    return [*own, (others[0][0], max(last for _, last in others))] if others else own


def first_refusals(connection: sa.Connection, box: str, limit: int) -> list[dict[str, Any]]:
    shown = refusals.c["id", "reason", "refused_at"]
    query = sa.select(refusals.c.stream.label("kind"), _RECORDS.label("records"), *shown).filter_by(box=box)
    return [row._asdict() for row in connection.execute(query.order_by(refusals.c.refused_at).limit(limit))]


def take_due_refusals(connection: sa.Connection, box: str) -> list[dict[str, Any]]:
    """Those to be sent again now, in the order in which they were refused."""
    due = refusals.select().filter_by(box=box).where(refusals.c.retry_at <= timestamp())
    rows = connection.execute(due.order_by(refusals.c.refused_at).limit(_RETRIED_AT_ONCE)).all()
    if rows:
        taken = refusals.update().filter_by(box=box).where(refusals.c.id.in_([row.id for row in rows]))
        connection.execute(taken.values(retry_at=_next_retry()))
    return [row._asdict() for row in rows]


def make_refusals_due(connection: sa.Connection, box: str) -> None:
    connection.execute(refusals.update().filter_by(box=box).values(retry_at=""))


def first_ids(connection: sa.Connection, box: str, ids: Collection[str]) -> dict[str, str]:
    query = repeats.select().filter_by(box=box).where(repeats.c.id.in_(ids))
    return {row.id: row.first_id for row in connection.execute(query)} if ids else {}


def note_repeats(connection: sa.Connection, box: str, first_ids: Mapping[str, str]) -> None:
    if rows := [{"box": box, "id": id_, "first_id": first} for id_, first in first_ids.items()]:
        connection.execute(repeats.insert(), rows)


def add_piece(connection: sa.Connection, box: str, position: int, content: bytes) -> None:
    drop_pieces(connection, box, position)
    connection.execute(pieces.insert(), {"box": box, "position": position, "content": content})


def read_pieces(connection: sa.Connection, box: str, count: int) -> list[bytes]:
    # One at a time, as a driver holds a whole reply several times over.
    query = sa.select(pieces.c.content).filter_by(box=box)
    return [connection.scalar(query.filter_by(position=position)) or b"" for position in range(count)]


def drop_pieces(connection: sa.Connection, box: str, start: int = 0) -> None:
    connection.execute(pieces.delete().filter_by(box=box).where(pieces.c.position >= start))


def _next_retry() -> str:
    return timestamp(datetime.now(UTC) + _RETRY_AFTER)
