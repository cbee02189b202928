"""Samples with what is claimed of them, and the log of what happened to each."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Literal

import sqlalchemy as sa

from specsort.errors import NotFoundError
from specsort.records import Belonging, Known, Limits
from specsort.roles import Role
from specsort.store import logs
from specsort.store.columns import Text, in_the_future, timestamp
from specsort.store.database import reads
from specsort.store.instrument_names import all_of, latest_seq
from specsort.store.keys import keys
from specsort.store.search_keys import text_key

# A sample that somebody walked away from must not take the next person's measurements.
IDLE_LIMIT = timedelta(minutes=30)

Kind = Literal[
    "limits",
    "known",
    "ordered",
    "replicate",
    "skipped",
    "detached",
    "closed",
    "interrupted",
    "cancelled",
    "override",
    # A hub notes these itself.
    "refused",
    "doubled",
    "outdated",
]
State = Literal["open", "complete", "closed", "expired", "cancelled"]

samples = logs.log_table(
    "samples",
    sa.Column("instrument", Text),
    sa.Column("model", Text, nullable=False),
    sa.Column("sample", Text, nullable=False),
    # Empty where the model has no classes.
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
_LATEST = samples.select().where(samples.c.seq == latest_seq(samples.alias()))
_EVENTS = (
    sample_events.select()
    .where(sample_events.c.sample_id.in_(sa.bindparam("ids", expanding=True)))
    .order_by(sample_events.c.seq)
)


@dataclass(frozen=True)
class Sample:
    row: sa.Row[Any]
    events: list[sa.Row[Any]]
    # On a hub: its box has not said that it ended, so the hub's clock does not end it.
    awaited: bool = False

    def all(self, kind: Kind) -> list[sa.Row[Any]]:
        return [event for event in self.events if event.kind == kind]

    def last(self, kind: Kind) -> sa.Row[Any] | None:
        return next(reversed(self.all(kind)), None)

    @property
    def claimed(self) -> str | None:
        return self.row.claimed or None

    @property
    def limits(self) -> dict[str, Limits]:
        return event.details["quantities"] if (event := self.last("limits")) else {}

    @property
    def known(self) -> dict[str, Known]:
        return event.details["quantities"] if (event := self.last("known")) else {}

    @property
    def reference(self) -> str | None:
        return event.details["reference"] if (event := self.last("ordered")) else None

    @property
    def entry(self) -> str | None:
        """The digest of the worklist's entry that it was opened for."""
        return event.details["entry"] if (event := self.last("ordered")) else None

    @property
    def replicates(self) -> list[sa.Row[Any]]:
        """The events of those that count. A restored box can tell its hub of one a second time."""
        counted: dict[str, sa.Row[Any]] = {}
        for event in self.events:
            if event.kind == "replicate":
                counted.setdefault(event.details["result_id"], event)
            elif event.kind == "detached":
                counted.pop(event.details["result_id"], None)
        return list(counted.values())

    def replicate(self, result_id: str) -> sa.Row[Any] | None:
        return next((event for event in self.replicates if event.details["result_id"] == result_id), None)

    @property
    def missing(self) -> int:
        """A camera's scan can bring more replicates than were planned, and all of them count."""
        return max(int(self.row.planned) - len(self.replicates), 0)

    @property
    def active_at(self) -> str:
        changes = (event for event in reversed(self.events) if event.kind in ("replicate", "detached"))
        return str(next(changes, self.row).created_at)

    @property
    def open_until(self) -> str:
        return timestamp(datetime.fromisoformat(self.active_at) + IDLE_LIMIT)

    def state(self, moment: str | None = None) -> State:
        """As of now or, as far as expiry goes, as of an earlier moment."""
        if self.last("cancelled"):
            return "cancelled"
        if not self.missing:
            return "complete"
        if self.last("closed"):
            return "closed"
        if self.last("interrupted"):
            return "expired"
        is_idle = in_the_future(self.active_at) or (moment or timestamp()) > self.open_until
        has_more = (self.awaited or self.refused) and not self.last("override")
        return "expired" if is_idle and not has_more else "open"

    @property
    def keeps_replicates(self) -> bool:
        """Whether they can count for no other. A check's are never held, so cancelling must not free them."""
        return self.row.is_check or self.state() != "cancelled"

    @property
    def given_up(self) -> bool:
        """Whether it ended without an answer to its order."""
        return (state := self.state()) == "cancelled" or (state == "expired" and not self.last("override"))

    @property
    def refused(self) -> set[str]:
        """The ids of its events that this hub refused, and still lacks."""
        return {event.details["event"] for event in self.all("refused")} - {event.id for event in self.events}

    @property
    def twins(self) -> list[str]:
        """The ids of the other samples that were started for its order."""
        return [event.details["other"] for event in self.all("doubled")]

    @property
    def takes_late(self) -> bool:
        """Whether it ended short of replicates, and a person may still attach one."""
        return self.state() in ("closed", "expired") and not (self.row.is_check or self.last("interrupted"))

    @property
    def has_room(self) -> bool:
        return self.state() == "open" or self.takes_late

    def marks(self, measured_by: str) -> Belonging:
        """What its replicates carry."""
        row = self.row
        marks = Belonging(
            sample=row.sample,
            sample_id=row.id,
            lot=row.lot,
            check=row.is_check,
            measured_by=measured_by,
        )
        if self.claimed:
            marks["claimed"] = self.claimed
        return marks

    def add(self, connection: sa.Connection, kind: Kind, actor: str, **details: Any) -> None:
        self.events.append(
            logs.append(connection, sample_events, actor, sample_id=self.row.id, kind=kind, details=details)
        )


def box_of(connection: sa.Connection, row: sa.Row[Any]) -> str | None:
    """On a hub, the box that a sample came from. A person's name may hold a slash too."""
    box, slash, _ = str(row.instrument or row.actor).partition("/")
    is_box = sa.select(keys.c.name).filter_by(name=box, role=Role.EDGE).limit(1)
    return box if slash and (row.instrument or connection.scalar(is_box)) else None


def with_ids(connection: sa.Connection, ids: Sequence[str]) -> list[Sample]:
    query = samples.select().where(samples.c.id.in_(ids)).order_by(samples.c.seq)
    return with_events(connection, connection.execute(query).all())


def with_events(connection: sa.Connection, rows: Sequence[sa.Row[Any]]) -> list[Sample]:
    found = {row.id: Sample(row, []) for row in rows}
    for event in connection.execute(_EVENTS, {"ids": list(found)}) if found else ():
        found[event.sample_id].events.append(event)
    for sample in found.values():
        # An event that was refused at first takes the place that it had on its box.
        if places := {event.details["event"]: event.seq for event in sample.all("refused")}:
            sample.events[:] = sorted(sample.events, key=lambda event: places.get(event.id, event.seq))
    return list(found.values())


def named_alike(connection: sa.Connection, sample: Sample) -> list[Sample]:
    """The latest others with its sample id. A tank's may be used every day."""
    others = samples.select().filter_by(sample_key=sample.row.sample_key).where(samples.c.id != sample.row.id)
    return with_events(connection, connection.execute(others.order_by(samples.c.seq.desc()).limit(100)).all())


def note_refused(connection: sa.Connection, sample_id: str, event_id: str) -> None:
    """The sample itself may have been refused too."""
    noted = connection.execute(_EVENTS, {"ids": [sample_id]}).all()
    if not any(event.details.get("event") == event_id for event in noted):
        facts = {"sample_id": sample_id, "kind": "refused", "details": {"event": event_id}}
        logs.append(connection, sample_events, "specsort", **facts)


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
    latest = latest_on(connection, instrument, 1)
    return next((sample for sample in latest if sample.state(moment) == "open"), None)


def latest_on(connection: sa.Connection, instrument: str, most: int) -> list[Sample]:
    """Newest first."""
    # Every measurement asks for the latest one, which an index gives without sorting.
    query = _LATEST if most == 1 else _on(instrument).limit(most)
    return with_events(connection, connection.execute(query, {"name": instrument}).all())


def _on(instrument: str) -> sa.Select[Any]:
    its_own = samples.select().where(samples.c.instrument.in_(all_of(instrument)))
    return its_own.order_by(samples.c.seq.desc())


def last_named(connection: sa.Connection, instrument: str, names: Sequence[str]) -> Sample | None:
    """The instrument's latest sample with the first of these ids that any of its samples has."""
    for name in names:
        if row := connection.execute(_on(instrument).filter_by(sample_key=text_key(name)).limit(1)).first():
            return with_events(connection, [row])[0]
    return None


def open_at(connection: sa.Connection, moment: str) -> list[Sample]:
    since = timestamp(datetime.fromisoformat(moment) - IDLE_LIMIT)
    active = sa.select(sample_events.c.sample_id).where(sample_events.c.created_at >= since)
    rows = connection.execute(
        samples.select().where((samples.c.created_at >= since) | samples.c.id.in_(active))
    )
    return [sample for sample in with_events(connection, rows.all()) if sample.state(moment) == "open"]


def was_used(connection: sa.Connection, name: str, besides: Sample | None = None) -> bool:
    """Whether a sample or check has this id."""
    query = sa.select(samples.c.id).filter_by(sample_key=text_key(name)).limit(2)
    return any(not besides or id_ != besides.row.id for id_ in connection.scalars(query).all())


def count_checks(connection: sa.Connection) -> int:
    return connection.scalar(sa.select(sa.func.count()).select_from(samples).filter_by(is_check=True)) or 0
