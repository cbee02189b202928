"""The retention rule, and which of the services on a database is carrying it out."""

import secrets
from datetime import UTC, datetime, timedelta
from typing import Any

import sqlalchemy as sa

from specsort.store import audit
from specsort.store.columns import Text, in_the_future, metadata, new_id, timestamp
from specsort.store.database import reads, upsert, writes

# After so long without a beat, another service takes over.
_SILENCE = timedelta(seconds=60)

# One row, from when a rule is first set.
retention = sa.Table(
    "retention",
    metadata,
    # In the names of the archive files, so that several installations can share a folder.
    sa.Column("id", Text, primary_key=True),
    sa.Column("rule", sa.JSON, nullable=False),
    *(sa.Column(name, Text, nullable=False) for name in ("set_at", "set_by", "reason")),
    # New with each rule, and each time that somebody asks for a run.
    sa.Column("asked", Text, nullable=False),
    sa.Column("holder", Text),
    sa.Column("beat_at", Text),
    sa.Column("last_run", sa.JSON),
)


@reads
def get(connection: sa.Connection) -> sa.Row[Any] | None:
    return connection.execute(retention.select()).first()


def set_rule(connection: sa.Connection, rule: dict[str, Any], actor: str, reason: str) -> None:
    row = get(connection)
    id_, before = (row.id, row.rule) if row else (secrets.token_hex(3), {})
    change = {"rule": rule, "set_at": timestamp(), "set_by": actor, "reason": reason, "asked": new_id()}
    upsert(connection, retention, id=id_, **change)
    was = {name: value for name, value in before.items() if value} or None
    audit.record(connection, actor, "retention rule set", "retention", reason, **rule, was=was)


def end_dropping(connection: sa.Connection, actor: str, reason: str) -> None:
    """Keep for good what the rule would drop."""
    if (row := get(connection)) and row.rule["drop"]:
        rule = row.rule | {"originals_days": None, "spectra_days": None, "drop": False}
        set_rule(connection, rule, actor, reason)


@writes
def ask(connection: sa.Connection) -> None:
    connection.execute(retention.update().values(asked=new_id()))


def is_held(row: sa.Row[Any]) -> bool:
    since = timestamp(datetime.now(UTC) - _SILENCE)
    return bool(row.holder and row.beat_at > since and not in_the_future(row.beat_at))


@writes
def claim(connection: sa.Connection, holder: str, seen: sa.Row[Any]) -> bool:
    """False if the row is no longer as it was seen, or another service is at work."""
    if get(connection) != seen or (is_held(seen) and seen.holder != holder):
        return False
    connection.execute(retention.update().values(holder=holder, beat_at=timestamp()))
    return True


@writes
def beat(connection: sa.Connection, holder: str, set_at: str) -> bool:
    """False once the rule has changed, or another service has taken over."""
    own = retention.update().filter_by(holder=holder, set_at=set_at)
    return bool(connection.execute(own.values(beat_at=timestamp())).rowcount)


@writes
def release(connection: sa.Connection, holder: str, last_run: dict[str, Any] | None) -> None:
    outcome = {"last_run": last_run} if last_run else {}
    connection.execute(retention.update().filter_by(holder=holder).values(holder=None, **outcome))
