"""The record of jobs, which every service on the database shares.

The service that accepted a job keeps renewing its lease. Once a lease has run out, by the database's clock,
whoever looks next marks the job as failed; so a killed service leaves nothing running for ever.
"""

from collections.abc import Collection
from typing import Any, Literal

import sqlalchemy as sa

from specsort.errors import NotFoundError
from specsort.store.columns import Text, metadata, new_id, timestamp
from specsort.store.database import reads, writes

LEASE_SECONDS = 30
INTERRUPTED = "The service stopped before the job was done. Start it again."

Job = dict[str, Any]
Ending = Literal["succeeded", "failed", "cancelled"]

jobs = sa.Table(
    "jobs",
    metadata,
    sa.Column("id", Text, primary_key=True),
    sa.Column("kind", Text, nullable=False),
    sa.Column("subject", Text, nullable=False),
    sa.Column("state", Text, nullable=False, index=True),
    sa.Column("created_at", Text, nullable=False),
    sa.Column("created_by", Text, nullable=False),
    sa.Column("started_at", Text),
    sa.Column("finished_at", Text),
    sa.Column("progress", sa.JSON),
    sa.Column("result", sa.JSON),
    sa.Column("error", Text),
    sa.Column("lease", sa.BigInteger, nullable=False),
)

_NOW = sa.cast(sa.extract("epoch", sa.func.now()), sa.BigInteger)
_OPEN = jobs.c.state.in_(["queued", "running"])
_ABANDONED = _OPEN & (jobs.c.lease < _NOW)
_SHOWN = sa.select(*(column for column in jobs.c if column is not jobs.c.lease))


def add(connection: sa.Connection, kind: str, subject: str, actor: str) -> Job:
    row = {"id": new_id(), "kind": kind, "subject": subject, "created_at": timestamp(), "created_by": actor}
    connection.execute(jobs.insert().values(state="queued", lease=_NOW + LEASE_SECONDS, **row))
    return get(connection, row["id"])


@reads
def get(connection: sa.Connection, job_id: str) -> Job:
    if row := connection.execute(_SHOWN.where(jobs.c.id == job_id)).first():
        return row._asdict()
    raise NotFoundError(f"There is no job {job_id!r}.")


@reads
def newest(connection: sa.Connection, subject: str | None, limit: int) -> list[Job]:
    query = _SHOWN if subject is None else _SHOWN.where(jobs.c.subject == subject)
    return [row._asdict() for row in connection.execute(query.order_by(jobs.c.id.desc()).limit(limit))]


@writes
def change(connection: sa.Connection, /, job_id: str, **values: Any) -> bool:
    """Whether the job was still open. One that has ended never changes."""
    return bool(connection.execute(jobs.update().where(jobs.c.id == job_id, _OPEN).values(values)).rowcount)


@writes
def end(connection: sa.Connection, /, job_id: str, state: Ending, **values: Any) -> bool:
    return change(connection, job_id, state=state, finished_at=timestamp(), **values)


@reads
def still_open(connection: sa.Connection, job_ids: Collection[str]) -> set[str]:
    return set(connection.scalars(sa.select(jobs.c.id).where(jobs.c.id.in_(job_ids), _OPEN)))


def renew(connection: sa.Connection, job_id: str, progress: dict[str, Any] | None) -> None:
    change(connection, job_id, lease=_NOW + LEASE_SECONDS, progress=progress)


@reads
def abandoned(connection: sa.Connection) -> list[str]:
    return list(connection.scalars(sa.select(jobs.c.id).where(_ABANDONED)))


@reads
def unfinished(connection: sa.Connection) -> list[str]:
    return list(connection.scalars(sa.select(jobs.c.id).where(jobs.c.state.in_(["failed", "cancelled"]))))
