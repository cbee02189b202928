"""Tables whose rows are only ever added, each saying who and when. An edge box forwards them."""

from typing import Any

import sqlalchemy as sa

from specsort.store.columns import Serial, Text, metadata, new_id, timestamp
from specsort.store.database import reads


def log_table(name: str, *more: sa.Column[Any] | sa.Index) -> sa.Table:
    return sa.Table(
        name,
        metadata,
        sa.Column("seq", Serial, primary_key=True),
        sa.Column("id", Text, nullable=False, unique=True),
        sa.Column("created_at", Text, nullable=False),
        sa.Column("actor", Text, nullable=False),
        *more,
    )


def append(connection: sa.Connection, table: sa.Table, actor: str, **values: Any) -> sa.Row[Any]:
    row = {"id": new_id(), "created_at": timestamp(), "actor": actor, **values}
    return connection.execute(table.insert().returning(table), row).one()


@reads
def page(
    connection: sa.Connection,
    /,
    table: sa.Table,
    before: int | None,
    limit: int,
    *,
    since: str | None = None,
    until: str | None = None,
    **wanted: str | None,
) -> tuple[list[sa.Row[Any]], int | None]:
    """The newest rows before a cursor with the values that are given, and the cursor of the older ones."""
    query = table.select().filter_by(**{name: value for name, value in wanted.items() if value})
    if since:
        query = query.where(table.c.created_at >= since)
    if until:
        query = query.where(table.c.created_at < until)
    if before is not None:
        query = query.where(table.c.seq < before)
    rows = list(connection.execute(query.order_by(table.c.seq.desc()).limit(limit + 1)))
    return rows[:limit], rows[limit - 1].seq if len(rows) > limit else None
