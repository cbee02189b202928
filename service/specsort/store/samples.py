"""Samples with a claimed class, and the log of what happened to each."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Literal

import sqlalchemy as sa

from specsort.errors import NotFoundError
from specsort.store import logs
from specsort.store.columns import Text, timestamp
from specsort.store.database import reads
from specsort.store.instrument_names import latest_seq

# A sample that somebody walked away from must not take the next person's measurements.
IDLE_LIMIT = timedelta(minutes=30)

Kind = Literal["replicate", "skipped", "closed", "cancelled", "override"]
State = Literal["open", "complete", "closed", "expired", "cancelled"]

samples = logs.log_table(
    "samples",
    sa.Column("instrument", Text),
    sa.Column("model", Text, nullable=False),
    sa.Column("sample", Text, nullable=False),
    sa.Column("claimed", Text, nullable=False),
    sa.Column("sample_key", Text, nullable=False),
    sa.Column("lot", Text),
    sa.Column("lot_key", Text),
    sa.Column("planned", sa.Integer, nullable=False),
    sa.Column("is_check", sa.Boolean, nullable=False),
    # From the Idempotency-Key. It is not unique, as two edge boxes may use the same one.
    sa.Column("request_key", Text, index=True),
    *(sa.Index(None, name, "seq") for name in ("instrument", "sample_key", "lot_key")),
)
sample_events = logs.log_table(
    "sample_events",
    sa.Column("sample_id", Text, nullable=False, index=True),
    sa.Column("kind", Text, nullable=False),
    sa.Column("details", sa.JSON, nullable=False),
)
_LATEST = samples.select().where(samples.c.seq == latest_seq(samples))
_EVENTS = (
    sample_events.select()
    .where(sample_events.c.sample_id.in_(sa.bindparam("ids", expanding=True)))
    .order_by(sample_events.c.seq)
)


@dataclass(frozen=True)
class Sample:
    row: sa.Row[Any]
    events: list[sa.Row[Any]]

    def all(self, kind: Kind) -> list[sa.Row[Any]]:
        return [event for event in self.events if event.kind == kind]

    def last(self, kind: Kind) -> sa.Row[Any] | None:
        return next(reversed(self.all(kind)), None)

    @property
    def missing(self) -> int:
        """A camera's scan can bring more replicates than were planned, and all of them count."""
        return max(int(self.row.planned) - len(self.all("replicate")), 0)

    @property
    def open_until(self) -> str:
        latest = self.last("replicate") or self.row
        return timestamp(datetime.fromisoformat(latest.created_at) + IDLE_LIMIT)

    def state(self, moment: str | None = None) -> State:
        """As of now or, as far as expiry goes, as of an earlier moment."""
        if self.last("cancelled"):
            return "cancelled"
        if not self.missing:
            return "complete"
        if self.last("closed"):
            return "closed"
        return "expired" if (moment or timestamp()) > self.open_until else "open"

    def add(self, connection: sa.Connection, kind: Kind, actor: str, **details: Any) -> None:
        self.events.append(
            logs.append(connection, sample_events, actor, sample_id=self.row.id, kind=kind, details=details)
        )


def with_events(connection: sa.Connection, rows: Sequence[sa.Row[Any]]) -> list[Sample]:
    found = {row.id: Sample(row, []) for row in rows}
    for event in connection.execute(_EVENTS, {"ids": list(found)}) if found else ():
        found[event.sample_id].events.append(event)
    return list(found.values())


def find(connection: sa.Connection, **wanted: str) -> Sample | None:
    rows = connection.execute(samples.select().filter_by(**wanted)).all()
    return next(iter(with_events(connection, rows)), None)


@reads
def get(connection: sa.Connection, sample_id: str) -> Sample:
    if sample := find(connection, id=sample_id):
        return sample
    raise NotFoundError(f"There is no sample with the id {sample_id!r}.")


@reads
def open_on(connection: sa.Connection, instrument: str, moment: str | None = None) -> Sample | None:
    """The sample that takes the instrument's next measurements. Only its latest one can."""
    latest = with_events(connection, connection.execute(_LATEST, {"name": instrument}).all())
    return next((sample for sample in latest if sample.state(moment) == "open"), None)


def was_measured(connection: sa.Connection, sample_key: str) -> bool:
    query = sa.select(samples.c.seq).filter_by(sample_key=sample_key, is_check=False)
    return connection.scalar(query.limit(1)) is not None


def id_before(connection: sa.Connection, sample: Sample) -> str | None:
    """What the instrument's previous sample was called."""
    earlier = sa.select(samples.c.sample).filter_by(instrument=sample.row.instrument, is_check=False)
    earlier = earlier.where(samples.c.seq < sample.row.seq)
    name: str | None = connection.scalar(earlier.order_by(samples.c.seq.desc()).limit(1))
    return name
