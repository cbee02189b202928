"""Each instrument's check schedule, checks, holds and releases, as a log of events."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Literal

import sqlalchemy as sa

from specsort.errors import NotFoundError
from specsort.records import Hold, Release
from specsort.store import logs
from specsort.store.columns import Text, in_the_future, timestamp
from specsort.store.instrument_names import all_of, latest_seq

Kind = Literal["schedule", "check", "hold", "release", "restore"]
Event = sa.Row[Any]

check_events = logs.log_table(
    "check_events",
    sa.Column("instrument", Text, nullable=False),
    sa.Column("kind", Text, nullable=False),
    # The hold that a release ends.
    sa.Column("hold_id", Text, index=True),
    sa.Column("details", sa.JSON, nullable=False),
    sa.Index(None, "instrument", "kind", "seq"),
)


def _latest_seq(kind: Kind) -> sa.ScalarSelect[int]:
    events = check_events.alias()
    unreleased = [_unreleased(events)] if kind == "hold" else []
    return latest_seq(events, events.c.kind == kind, *unreleased)


def _unreleased(holds: sa.FromClause) -> sa.ColumnElement[bool]:
    return ~sa.exists().where(check_events.alias().c.hold_id == holds.c.id)


_LATEST_OF_EACH_KIND = check_events.select().where(
    check_events.c.seq.in_([_latest_seq(kind) for kind in ("schedule", "check", "hold", "restore")])
)


@dataclass(frozen=True)
class CheckStatus:
    """An instrument's latest event of each kind. Of holds, only those that are not released count."""

    schedule: Event | None = None
    check: Event | None = None
    open_hold: Event | None = None
    restore: Event | None = None

    @property
    def every_hours(self) -> float | None:
        return self.schedule.details["every_hours"] if self.schedule else None

    @property
    def doubt(self) -> Literal["restored", "clock"] | None:
        """Why a check is due at once, whatever the schedule says."""
        if self.restore and not (self.check and self.check.seq > self.restore.seq):
            return "restored"
        start = self.check or self.schedule
        return "clock" if start and self.every_hours and in_the_future(start.created_at) else None

    @property
    def due_at(self) -> str | None:
        """One interval after the last check or, where there has been none, after the schedule was set."""
        if self.doubt:
            return None
        start = self.check or self.schedule
        if start is None or self.every_hours is None:
            return None
        return timestamp(datetime.fromisoformat(start.created_at) + timedelta(hours=self.every_hours))

    @property
    def overdue(self) -> bool:
        return bool(self.doubt) or ((due_at := self.due_at) is not None and due_at < timestamp())

    @property
    def unproven(self) -> list[str]:
        """The quantities on which a check has failed, and none has passed since."""
        hold, check = self.open_hold, self.check
        # A hold that a hub gave back comes without its check.
        last = check if check and not (hold and hold.seq > check.seq) else hold
        return list(last.details.get("unproven", [])) if last else []

    @property
    def releasable(self) -> bool:
        """Whether the last check came after the hold began, passed, is still good, and left no doubt."""
        hold, check = self.open_hold, self.check
        passed = hold and check and check.seq > hold.seq and check.details["passed"]
        return bool(passed and not self.overdue and not self.unproven)


def status(connection: sa.Connection, instrument: str) -> CheckStatus:
    latest = {row.kind: row for row in connection.execute(_LATEST_OF_EACH_KIND, {"name": instrument})}
    return CheckStatus(open_hold=latest.pop("hold", None), **latest)


def _newest_first(instrument: str, kind: Kind) -> sa.Select[Any]:
    its_own = check_events.select().where(check_events.c.instrument.in_(all_of(instrument)))
    return its_own.filter_by(kind=kind).order_by(check_events.c.seq.desc())


def last_checks(connection: sa.Connection, instrument: str, most: int) -> list[Event]:
    return list(connection.execute(_newest_first(instrument, "check").limit(most)))


def open_holds(connection: sa.Connection, instrument: str) -> list[Event]:
    """More than one only where a restored box began a hold before its hub told it of another."""
    return list(connection.execute(_newest_first(instrument, "hold").where(_unreleased(check_events))))


def is_hold(connection: sa.Connection, event_id: str | None) -> bool:
    return connection.scalar(sa.select(check_events.c.seq).filter_by(id=event_id, kind="hold")) is not None


def hold(connection: sa.Connection, hold_id: str) -> Event:
    if found := connection.execute(check_events.select().filter_by(id=hold_id, kind="hold")).first():
        return found
    raise NotFoundError(f"There is no hold {hold_id!r}.")


def describe(began: Event) -> Hold:
    return Hold(id=began.id, cause=began.details["cause"], since=began.created_at, released=None)


def instruments(connection: sa.Connection) -> list[str]:
    return list(connection.scalars(sa.select(check_events.c.instrument).distinct()))


def put_back(connection: sa.Connection, event: dict[str, Any]) -> None:
    """Store an event that was lost here, under its own id and time."""
    connection.execute(check_events.insert(), event)


def known(connection: sa.Connection, ids: Iterable[str]) -> set[str]:
    return set(connection.scalars(sa.select(check_events.c.id).where(check_events.c.id.in_(list(ids)))))


def add(
    connection: sa.Connection,
    instrument: str,
    kind: Kind,
    actor: str,
    hold_id: str | None = None,
    **details: Any,
) -> Event:
    return logs.append(
        connection, check_events, actor, instrument=instrument, kind=kind, hold_id=hold_id, details=details
    )


def releases(connection: sa.Connection, hold_ids: Iterable[str]) -> dict[str, Release]:
    """For those holds that have ended: when, by whom and why."""
    # A restored box may release a hold again. The first release comes last here, and so stands.
    query = check_events.select().where(check_events.c.hold_id.in_(list(hold_ids)))
    rows = connection.execute(query.order_by(check_events.c.seq.desc()))
    return {
        row.hold_id: Release(at=row.created_at, by=row.actor, reason=row.details["reason"]) for row in rows
    }


def last_before(connection: sa.Connection, instrument: str, moment: str) -> Event | None:
    """The check that a result of that moment relied on."""
    earlier = _newest_first(instrument, "check").where(check_events.c.created_at <= moment)
    return connection.execute(earlier.limit(1)).first()
