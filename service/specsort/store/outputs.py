"""Each output's place in the feed, and how its last attempt went."""

from collections.abc import Collection
from dataclasses import asdict, dataclass, fields, replace

import sqlalchemy as sa

from specsort.errors import NotFoundError
from specsort.store import feed
from specsort.store.columns import Text, metadata, new_id
from specsort.store.database import Database, reads, upsert, writes

outputs = sa.Table(
    "outputs",
    metadata,
    sa.Column("name", Text, primary_key=True),
    sa.Column("identity", Text, nullable=False),
    # False once it has left the settings. It keeps its cursor, but holds nothing back from retention.
    sa.Column("in_use", sa.Boolean, nullable=False),
    # It rises with each change, so that a courier cannot overwrite a replay that it has not seen.
    sa.Column("revision", sa.BigInteger, nullable=False),
    sa.Column("cursor", sa.BigInteger, nullable=False),
    sa.Column("sent_at", Text),
    sa.Column("failing_since", Text),
    sa.Column("error", Text),
    sa.Column("error_at", Text),
)


@dataclass(frozen=True)
class Progress:
    """The receiver has confirmed every event up to the cursor."""

    cursor: int
    sent_at: str | None
    failing_since: str | None
    error: str | None
    error_at: str | None


@dataclass(frozen=True)
class Output:
    name: str
    identity: str
    revision: int
    progress: Progress


@reads
def get(connection: sa.Connection, name: str) -> Output:
    if not (row := connection.execute(outputs.select().filter_by(name=name)).first()):
        raise NotFoundError(f"The output {name} starts once the database can be written to.")
    progress = Progress(*(getattr(row, field.name) for field in fields(Progress)))
    return Output(name, row.identity, row.revision, progress)


@reads
def in_use(connection: sa.Connection) -> set[str]:
    return set(connection.scalars(sa.select(outputs.c.name).filter_by(in_use=True)))


@writes
def enrol(connection: sa.Connection, name: str) -> bool:
    """Whether it is new, and so begins at the feed's end. One that comes back goes on where it was."""
    is_new = not connection.scalar(sa.select(outputs.c.name).filter_by(name=name))
    row = {"name": name, "identity": new_id(), "revision": 0, "cursor": feed.latest(connection)}
    upsert(connection, outputs, ["in_use"], in_use=True, **row)
    return is_new


def retire_others(database: Database, names: Collection[str]) -> set[str]:
    if others := in_use(database) - set(names):
        with database.write() as connection:
            connection.execute(outputs.update().where(outputs.c.name.in_(others)).values(in_use=False))
    return others


@writes
def advance(connection: sa.Connection, known: Output, progress: Progress) -> Output | None:
    """None if the row has been changed since it was known."""
    unchanged = outputs.update().filter_by(name=known.name, revision=known.revision)
    if connection.execute(unchanged.values(revision=known.revision + 1, **asdict(progress))).rowcount:
        return replace(known, revision=known.revision + 1, progress=progress)
    return None


def move(connection: sa.Connection, name: str, cursor: int) -> None:
    values = {"cursor": cursor, "revision": outputs.c.revision + 1}
    connection.execute(outputs.update().filter_by(name=name).values(values))


@reads
def results_sent_through(connection: sa.Connection) -> int | None:
    """The serial number of the last result that every output has passed. None if there is no output."""
    cursor = connection.scalar(sa.select(sa.func.min(outputs.c.cursor)).filter_by(in_use=True))
    return None if cursor is None else feed.result_seq_at(connection, cursor)
