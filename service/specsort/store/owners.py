"""Which of the services on a database drives each instrument or output, and what it last said of it."""

from typing import Any

import sqlalchemy as sa

from specsort.store.columns import Text, metadata
from specsort.store.database import reads, upsert

Lease = sa.Row[Any]

owners = sa.Table(
    "instrument_owners",
    metadata,
    sa.Column("instrument", Text, primary_key=True),
    # The seat outlives a restart, and the run does not. The name is for people.
    sa.Column("seat", Text, nullable=False),
    sa.Column("run", Text, nullable=False),
    sa.Column("name", Text, nullable=False),
    # Another service sets `asked`, and the owner answers by clearing it and counting a beat.
    sa.Column("asked", sa.Boolean, nullable=False),
    sa.Column("beat", sa.BigInteger, nullable=False),
    sa.Column("report", sa.JSON, nullable=False),
)


@reads
def every(connection: sa.Connection) -> dict[str, Lease]:
    return {row.instrument: row for row in connection.execute(owners.select())}


def hold(connection: sa.Connection, instrument: str, **lease: Any) -> None:
    upsert(connection, owners, instrument=instrument, asked=False, **lease)


def ask(connection: sa.Connection, instrument: str) -> None:
    connection.execute(owners.update().filter_by(instrument=instrument, asked=False).values(asked=True))


def release(connection: sa.Connection, run: str) -> None:
    connection.execute(owners.delete().filter_by(run=run))
