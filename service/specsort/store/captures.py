"""Captures of line-scan cameras. The lines stay in their ENVI files; a row says where, and how it went."""

from typing import Any, Literal

import sqlalchemy as sa

from specsort.errors import NotFoundError
from specsort.records import Result
from specsort.store.columns import Text, metadata, timestamp
from specsort.store.database import reads, writes
from specsort.store.results import from_rows, results

CaptureState = Literal["recording", "complete", "stopped", "failed"]
_COUNTS = ("lines", "samples", "bands", "dropped", "incomplete", "objects")

captures = sa.Table(
    "captures",
    metadata,
    sa.Column("id", Text, primary_key=True),
    sa.Column("instrument", Text, nullable=False),
    sa.Column("name", Text, nullable=False),
    # Of the data file: absolute in a watched folder, and from the data folder for the service's own.
    sa.Column("path", Text, nullable=False),
    sa.Column("created_at", Text, nullable=False),
    sa.Column("state", Text, nullable=False),
    sa.Column("message", Text),
    # In a watched folder: the file's size and time once taken, and hashes that know it under another name.
    sa.Column("signature", Text),
    sa.Column("first_line", Text),
    sa.Column("digest", Text),
    *(sa.Column(name, sa.BigInteger, nullable=False) for name in _COUNTS),
    sa.Column("simulated", sa.Boolean, nullable=False),
    sa.Column("model_version", sa.Integer),
    # Whether it had to wait for its model.
    sa.Column("judged_late", sa.Boolean),
    # The `SortingOptions` that open the file.
    sa.Column("options", sa.JSON, nullable=False),
    # The bounds of objects that were stored at what seemed to be the last line.
    sa.Column("cut_objects", sa.JSON),
    sa.Index(None, "instrument", "id"),
)


@writes
def add(connection: sa.Connection, /, **row: Any) -> None:
    blank = dict.fromkeys(_COUNTS, 0) | {"created_at": timestamp(), "state": "recording"}
    connection.execute(captures.insert().values(blank | row))


@writes
def update(connection: sa.Connection, /, capture_id: str, **changes: Any) -> None:
    connection.execute(captures.update().filter_by(id=capture_id).values(changes))


@reads
def get(connection: sa.Connection, capture_id: str) -> sa.Row[Any]:
    if found := newest(connection, id=capture_id):
        return found[0]
    raise NotFoundError(f"There is no capture {capture_id!r}.")


@reads
def count_objects(connection: sa.Connection, capture_id: str) -> int:
    """From the stored results."""
    query = sa.select(sa.func.count(results.c.spectrum_id.distinct()))
    return connection.scalar(query.where(*_results_of(capture_id))) or 0


@reads
def first_results(connection: sa.Connection, capture_id: str, limit: int) -> list[Result]:
    """The search ends at `limit`, so give no more than the capture has."""
    query = results.select().where(*_results_of(capture_id)).order_by(results.c.id).limit(limit)
    return from_rows(connection, connection.execute(query))


def _results_of(capture_id: str) -> list[sa.ColumnElement[bool]]:
    """Ids rise with time, so only those since the capture began are read."""
    return [results.c.id > capture_id, results.c.details["capture_id"].as_string() == capture_id]


@reads
def newest(
    connection: sa.Connection, /, limit: int | None = None, before: str | None = None, **equal: object
) -> list[sa.Row[Any]]:
    query = captures.select().filter_by(**equal).order_by(captures.c.id.desc()).limit(limit)
    return list(connection.execute(query.where(captures.c.id < before) if before else query))


def hand_over(connection: sa.Connection, old: str, new: str) -> None:
    """Give a renamed camera its captures."""
    connection.execute(captures.update().filter_by(instrument=old).values(instrument=new))


def latest_paths(connection: sa.Connection) -> dict[str, str]:
    """The path of each camera's latest capture."""
    latest = sa.select(sa.func.max(captures.c.id)).group_by(captures.c.instrument)
    rows = connection.execute(captures.select().where(captures.c.id.in_(latest)))
    return {row.instrument: row.path for row in rows}
