"""White references of NIRscan units. Each belongs to a serial number, and the latest is the one in use."""

import sqlalchemy as sa

from specsort.store.columns import Serial, Text, metadata, timestamp
from specsort.store.database import reads
from specsort_drivers.nirscan import WhiteReference

references = sa.Table(
    "white_references",
    metadata,
    sa.Column("seq", Serial, primary_key=True),
    sa.Column("serial", Text, nullable=False, index=True),
    sa.Column("created_at", Text, nullable=False),
    # NULL marks a return to the factory reference.
    sa.Column("content", Text),
)


def add(connection: sa.Connection, serial: str, white: WhiteReference | None) -> None:
    row = {"serial": serial, "created_at": timestamp(), "content": white.to_json() if white else None}
    connection.execute(references.insert(), row)


@reads
def latest(connection: sa.Connection, serial: str) -> WhiteReference | None:
    query = sa.select(references.c.content).filter_by(serial=serial).order_by(references.c.seq.desc())
    content = connection.scalar(query.limit(1))
    return WhiteReference.from_json(content) if content else None
