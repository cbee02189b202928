"""The names that each instrument has had. Records keep the name that they were made under."""

from typing import Any

import sqlalchemy as sa

from specsort.store.columns import Text, metadata
from specsort.store.database import reads, upsert, writes

Name = sa.Row[Any]

names = sa.Table(
    "instrument_names",
    metadata,
    sa.Column("name", Text, primary_key=True),
    # The instrument's first name, which its later ones share.
    sa.Column("identity", Text, nullable=False),
    # Where the settings last said it is, such as its folder. None for a name that it has left.
    sa.Column("place", Text),
    # What its folder was when it last held files.
    sa.Column("volume", Text),
)


def all_of(name: str | sa.BindParameter[str]) -> sa.CompoundSelect[Any]:
    """A query for every name of the instrument that has or had this one."""
    own, others = names.alias(), names.alias()
    sharing = sa.select(others.c.name).join_from(own, others, own.c.identity == others.c.identity)
    return sa.union(sa.select(sa.cast(name, Text).label("name")), sharing.where(own.c.name == name))


def latest_seq(rows: sa.FromClause, *conditions: sa.ColumnElement[bool]) -> sa.ScalarSelect[int]:
    """The last row of a log's alias under any name of the instrument in the parameter `name`, by index."""
    known = all_of(sa.bindparam("name")).subquery()
    last = (
        sa.select(rows.c.seq)
        .where(rows.c.instrument == known.c.name, *conditions)
        .order_by(rows.c.seq.desc())
    )
    return sa.select(sa.func.max(last.limit(1).scalar_subquery())).select_from(known).scalar_subquery()


@reads
def every(connection: sa.Connection) -> dict[str, Name]:
    return {row.name: row for row in connection.execute(names.select())}


@reads
def former(connection: sa.Connection, name: str) -> list[str]:
    return sorted(set(connection.scalars(all_of(name))) - {name})


@reads
def identity(connection: sa.Connection, name: str) -> str:
    return connection.scalar(sa.select(names.c.identity).filter_by(name=name)) or name


@reads
def volume(connection: sa.Connection, name: str) -> str | None:
    found: str | None = connection.scalar(sa.select(names.c.volume).filter_by(name=name))
    return found


@writes
def set_volume(connection: sa.Connection, name: str, volume: str) -> None:
    connection.execute(names.update().filter_by(name=name).values(volume=volume))


def set_place(connection: sa.Connection, name: str, place: str) -> None:
    upsert(connection, names, ["place", "volume"], name=name, identity=name, place=place, volume=None)


def join(connection: sa.Connection, name: str, earlier: list[str]) -> None:
    """On a hub, which knows a box's instruments by their names alone."""
    if not set(earlier) <= set(former(connection, name)):
        shared = identity(connection, earlier[0])
        for each in (name, *earlier):
            upsert(connection, names, name=each, identity=shared, place=None, volume=None)


def rename(connection: sa.Connection, old: str, new: str, place: str) -> None:
    shared = {"identity": identity(connection, old)}
    upsert(connection, names, name=new, place=place, volume=volume(connection, old), **shared)
    upsert(connection, names, name=old, place=None, volume=None, **shared)
