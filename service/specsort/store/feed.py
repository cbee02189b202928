"""The feed: the results and the other events, in the one order in which they were committed.

A result is its own event, and costs no write. Any other event has a row, which notes the last result before
it. A place in the feed is the last result's serial number plus the count of other events so far.
"""

import bisect
import hashlib
import heapq
import itertools
from collections.abc import Collection, Iterator
from operator import itemgetter
from typing import Any, NamedTuple, cast

import sqlalchemy as sa

from specsort.records import Event, EventType, withheld
from specsort.store import cursors
from specsort.store.columns import Text, metadata, new_id, timestamp
from specsort.store.cursors import Cursors
from specsort.store.database import reads
from specsort.store.results import at_first, last_seq, results
from specsort.store.results import jumps as result_jumps

# How long a reader waits to be woken before it looks for another process's commits.
POLL_SECONDS = 0.2

events = sa.Table(
    "events",
    metadata,
    sa.Column("place", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("result_seq", sa.BigInteger, nullable=False),
    sa.Column("id", Text, nullable=False),
    sa.Column("created_at", Text, nullable=False),
    sa.Column("type", Text, nullable=False),
    # What it is about, and the part of `data` whose change makes a new event.
    sa.Column("subject", Text, nullable=False),
    sa.Column("gist", Text, nullable=False),
    sa.Column("data", sa.JSON, nullable=False),
    sa.Index(None, "type", "subject", "place"),
    sa.Index(None, "type", "place"),
    sa.Index(None, "result_seq", "place"),
)
jumps = cursors.jump_table("feed_jumps")

_LAST_NUMBER = sa.select(events.c.place - events.c.result_seq).order_by(events.c.place.desc()).limit(1)
_NUMBER_AT = _LAST_NUMBER.where(events.c.place <= sa.bindparam("place"))
# One statement, so that both are of one moment.
_HEAD = sa.select(sa.select(sa.func.max(results.c.seq)).scalar_subquery(), _LAST_NUMBER.scalar_subquery())
_RESULTS = (
    results.select()
    .where(results.c.seq > sa.bindparam("after"), results.c.seq <= sa.bindparam("last"))
    .order_by(results.c.seq)
    .limit(sa.bindparam("most"))
)


class Page(NamedTuple):
    # Each event with the cursor that follows it.
    entries: list[tuple[int, Event]]
    next: int


class _Point(NamedTuple):
    result_seq: int
    # How many other events have been passed.
    number: int

    @property
    def place(self) -> int:
        return self.result_seq + self.number


def add(
    connection: sa.Connection,
    type_: EventType,
    subject: str,
    gist: str,
    data: dict[str, Any],
    cause: str | None = None,
    *,
    again: bool = False,
) -> bool:
    """Add an event, unless the subject's last one of this type has the same gist and it is not told `again`.

    `cause` names the records behind it. Any database that has those gives the event the same id.
    """
    if not again and last_gist(connection, type_, subject) == gist:
        return False
    id_ = hashlib.sha256(f"{type_} {subject} {gist} {cause}".encode()).hexdigest()[:32]
    used = sa.select(events.c.id).filter_by(type=type_, subject=subject, id=id_)
    if cause is None or connection.scalar(used):
        id_ = new_id()
    head = _head(connection)
    row = {"place": head.place + 1, "result_seq": head.result_seq, "created_at": timestamp()}
    about = {"id": id_, "type": type_, "subject": subject, "gist": gist, "data": data}
    connection.execute(events.insert(), row | about)
    return True


@reads
def last_gist(connection: sa.Connection, type_: EventType, subject: str) -> str | None:
    query = sa.select(events.c.gist).filter_by(type=type_, subject=subject).order_by(events.c.place.desc())
    gist: str | None = connection.scalar(query.limit(1))
    return gist


@reads
def after(connection: sa.Connection, cursor: int, limit: int, types: Collection[str] = ()) -> Page:
    """The next events of these types, or of all. `next` also passes those of other types."""
    known, head = Cursors.read(connection, jumps), _head(connection)
    known.require_given(cursor, head.place)
    if (place := known.seq_at(cursor)) == head.place:
        return Page([], cursor)
    start = _point_at(connection, place)
    found = list(itertools.islice(_between(connection, start, head, limit, types), limit))
    end = found[-1][0] if len(found) == limit else head.place
    return Page([(known.of(place), event) for place, event in found], known.of(end))


@reads
def latest(connection: sa.Connection) -> int:
    return Cursors.read(connection, jumps).of(_head(connection).place)


@reads
def cursor_at(connection: sa.Connection, moment: str) -> int:
    """The cursor before the first event of that time or later. A box's late results can follow it too."""
    head = _head(connection)
    # With the sum, SQLite reads the history's index instead of the table.
    seq = connection.scalar(sa.select(sa.func.min(results.c.seq + 0)).where(results.c.created_at >= moment))
    first = connection.scalar(sa.select(sa.func.min(events.c.place)).where(events.c.created_at >= moment))
    place = min(head.place, first - 1) if first else head.place
    if seq:
        earlier = connection.scalar(sa.select(_before(seq)))
        place = min(place, seq - 1 + (earlier or 0))
    return Cursors.read(connection, jumps).of(place)


@reads
def backlog(connection: sa.Connection, cursor: int, types: Collection[str] = ()) -> int:
    """How many events follow. Serial numbers that Postgres spent on a failed commit count as results."""
    start = _point_at(connection, Cursors.read(connection, jumps).seq_at(cursor))
    others = sa.select(sa.func.count()).where(events.c.place > start.place, _of(types))
    waiting = max(last_seq(connection) - start.result_seq, 0) if _wants_results(types) else 0
    return waiting + (connection.scalar(others) or 0)


def result_seq_at(connection: sa.Connection, cursor: int) -> int:
    """The serial number of the last result before the cursor."""
    return _point_at(connection, Cursors.read(connection, jumps).seq_at(cursor)).result_seq


def instrument_of(event: Event) -> str | None:
    return cast(str | None, event["data"]["id" if event["type"] == "instrument.state" else "instrument"])


def jump(connection: sa.Connection) -> None:
    """After a restore, for the feed and for the results' own cursor."""
    head = _head(connection)
    cursors.jump(connection, jumps, head.place)
    cursors.jump(connection, result_jumps, head.result_seq)


def _head(connection: sa.Connection) -> _Point:
    seq, number = connection.execute(_HEAD).one()
    return _Point(seq or 0, number or 0)


def _point_at(connection: sa.Connection, place: int) -> _Point:
    number = connection.scalar(_NUMBER_AT, {"place": place}) or 0
    return _Point(place - number, number)


def _wants_results(types: Collection[str]) -> bool:
    return not types or "result" in types


def _of(types: Collection[str]) -> sa.ColumnElement[bool]:
    return events.c.type.in_(list(types)) if types else sa.true()


def _between(
    connection: sa.Connection, start: _Point, end: _Point, most: int, types: Collection[str]
) -> Iterator[tuple[int, Event]]:
    """Each event with its place. Only the first `most` are sure to have no gap."""
    measured = _results(connection, start, end, most) if _wants_results(types) else []
    if start.number == end.number:
        return iter(measured)
    last = measured[-1][0] if len(measured) == most else end.place
    query = events.select().where(events.c.place > start.place, events.c.place <= last, _of(types))
    others = [
        (row.place, Event(id=row.id, type=row.type, created_at=row.created_at, data=row.data))
        for row in connection.execute(query.order_by(events.c.place).limit(most))
    ]
    return iter(heapq.merge(measured, others, key=itemgetter(0)))


def _results(connection: sa.Connection, start: _Point, end: _Point, most: int) -> list[tuple[int, Event]]:
    rows = connection.execute(
        _RESULTS, {"after": start.result_seq, "last": end.result_seq, "most": most}
    ).all()
    marks: list[int] = []
    if rows and start.number < end.number:
        marks = _marks(connection, start.place, rows[-1].seq)
    found = []
    for row in rows:
        data = cast(dict[str, Any], withheld(at_first(row)))
        event = Event(id=row.id, type="result", created_at=row.created_at, data=data)
        found.append((row.seq + start.number + bisect.bisect_left(marks, row.seq), event))
    return found


def _marks(connection: sa.Connection, place: int, seq: int) -> list[int]:
    """The `result_seq` of each event that comes after the place and before the result."""
    query = sa.select(events.c.result_seq).where(events.c.place > place, events.c.place < seq + _before(seq))
    return sorted(connection.scalars(query))


def _before(seq: int) -> sa.ScalarSelect[int]:
    """How many other events precede a result."""
    earlier = events.alias()
    query = sa.select(earlier.c.place - earlier.c.result_seq).where(earlier.c.result_seq < seq)
    return query.order_by(earlier.c.result_seq.desc(), earlier.c.place.desc()).limit(1).scalar_subquery()
