"""The samples whose verdict can change while nobody touches them: by expiry, or by a release."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

import sqlalchemy as sa

from specsort.store.columns import Text, in_the_future, metadata, timestamp
from specsort.store.database import reads, upsert
from specsort.store.instrument_names import all_of
from specsort.store.samples import IDLE_LIMIT, Sample, box_of, sample_events, samples

awaited = sa.Table(
    "awaited_samples",
    metadata,
    sa.Column("sample_id", Text, primary_key=True),
    # When it expires, at the earliest. None for one that waits for a release.
    sa.Column("due_at", Text),
)


def _of_sample(name: str) -> sa.Label[str]:
    return sa.select(samples.c[name]).filter_by(id=awaited.c.sample_id).label(name)


_OPEN = sa.select(awaited, _of_sample("actor"), _of_sample("instrument")).where(awaited.c.due_at.is_not(None))


def keep(connection: sa.Connection, sample_id: str, due_at: str | None) -> None:
    upsert(connection, awaited, sample_id=sample_id, due_at=due_at)


def drop(connection: sa.Connection, sample_id: str) -> None:
    connection.execute(awaited.delete().filter_by(sample_id=sample_id))


@reads
def due(connection: sa.Connection, box: str | None = None) -> list[str]:
    """Of a box or, without one, of this service itself. One that is dated in the future has expired too."""
    now = timestamp()
    return [
        row.sample_id
        for row in connection.execute(_OPEN)
        if (row.due_at <= now or in_the_future(_began(row.due_at))) and box_of(connection, row) == box
    ]


def open_ids(connection: sa.Connection) -> list[str]:
    return [row.sample_id for row in connection.execute(_OPEN)]


def marked(connection: sa.Connection, found: Sequence[Sample]) -> list[Sample]:
    """The samples, with those of boxes kept open for as long as they are awaited."""
    ids = [sample.row.id for sample in found if sample.state() == "expired"]
    rows = connection.execute(_OPEN.where(awaited.c.sample_id.in_(ids))).all() if ids else ()
    kept = {row.sample_id for row in rows if box_of(connection, row)}
    return [replace(sample, awaited=True) if sample.row.id in kept else sample for sample in found]


def disputed(connection: sa.Connection) -> list[str]:
    """Those on hold whose order a hub has doubted at some time."""
    noted = sample_events.select().where(sample_events.c.kind.in_(["doubled", "outdated"]))
    query = sa.select(awaited.c.sample_id).filter_by(due_at=None)
    return list(connection.scalars(query.where(noted.filter_by(sample_id=awaited.c.sample_id).exists())))


def on(connection: sa.Connection, instrument: str) -> list[str]:
    query = sa.select(awaited.c.sample_id).where(_of_sample("instrument").in_(all_of(instrument)))
    return list(connection.scalars(query))


def _began(due_at: str) -> str:
    return timestamp(datetime.fromisoformat(due_at) - IDLE_LIMIT)
