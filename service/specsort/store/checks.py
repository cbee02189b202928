"""Each instrument's check schedule, checks, holds and releases, as a log of events."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Literal, get_args

import sqlalchemy as sa

from specsort.records import Release
from specsort.store import logs
from specsort.store.columns import Text, timestamp
from specsort.store.instrument_names import all_of, latest_seq

Kind = Literal["schedule", "check", "hold", "release"]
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
_LATEST_OF_EACH_KIND = check_events.select().where(
    check_events.c.seq.in_([latest_seq(check_events, kind=kind) for kind in get_args(Kind)])
)


@dataclass(frozen=True)
class CheckStatus:
    """An instrument's latest event of each kind."""

    schedule: Event | None = None
    check: Event | None = None
    hold: Event | None = None
    release: Event | None = None

    @property
    def every_hours(self) -> float | None:
        return self.schedule.details["every_hours"] if self.schedule else None

    @property
    def due_at(self) -> str | None:
        """One interval after the last check or, where there has been none, after the schedule was set."""
        start = self.check or self.schedule
        if start is None or self.every_hours is None:
            return None
        return timestamp(datetime.fromisoformat(start.created_at) + timedelta(hours=self.every_hours))

    @property
    def overdue(self) -> bool:
        return (due_at := self.due_at) is not None and due_at < timestamp()

    @property
    def open_hold(self) -> Event | None:
        return None if self.hold and self.release and self.release.hold_id == self.hold.id else self.hold

    @property
    def releasable(self) -> bool:
        """Whether the last check came after the hold began, passed, and is still good."""
        hold, check = self.open_hold, self.check
        return bool(hold and check and check.seq > hold.seq and check.details["passed"] and not self.overdue)


def status(connection: sa.Connection, instrument: str) -> CheckStatus:
    return CheckStatus(
        **{row.kind: row for row in connection.execute(_LATEST_OF_EACH_KIND, {"name": instrument})}
    )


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
    rows = connection.execute(check_events.select().where(check_events.c.hold_id.in_(list(hold_ids))))
    return {
        row.hold_id: Release(at=row.created_at, by=row.actor, reason=row.details["reason"]) for row in rows
    }


def last_before(connection: sa.Connection, instrument: str, moment: str) -> Event | None:
    """The check that a result of that moment relied on."""
    earlier = (
        check_events.select().filter_by(kind="check").where(check_events.c.instrument.in_(all_of(instrument)))
    )
    earlier = earlier.where(check_events.c.created_at <= moment)
    return connection.execute(earlier.order_by(check_events.c.seq.desc()).limit(1)).first()
