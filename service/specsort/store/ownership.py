"""On the hub, a box's names start with its own, and its records may refer only to its own."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

import sqlalchemy as sa

from specsort.errors import ArchiveError
from specsort.store import forwarding
from specsort.store.database import reads
from specsort.store.results import results
from specsort.store.spectra import arrivals, spectra
from specsort.store.streams import Row, Stream
from specsort_models.errors import DataError


def mark(box: str, row: Row) -> None:
    """The actor, which is marked even where there is none, also tells whose row it is."""
    if "actor" in row:
        row["actor"] = f"{box}/{row['actor'] or ''}"
    if row.get("instrument") is not None:
        row["instrument"] = f"{box}/{row['instrument']}"


def resolve(connection: sa.Connection, box: str, table: sa.Table, ids: Collection[str]) -> dict[str, str]:
    """The hub's id for each of the box's, which differs only for a repeat."""
    resolved = {id_: id_ for id_ in ids} | forwarding.first_ids(connection, box, ids)
    if table is spectra:
        owners = sa.select(spectra.c.id, arrivals.c.actor).join_from(spectra, arrivals)
    elif table is results:
        owners = sa.select(results.c.id, arrivals.c.actor).join_from(results, spectra).join(arrivals)
    else:
        owners = sa.select(table.c.id, table.c.actor)
    rows = connection.execute(owners.where(table.c.id.in_(resolved.values()))) if ids else ()
    own = {id_ for id_, actor in rows if actor and actor.startswith(f"{box}/")}
    if others := set(resolved.values()) - own:
        raise DataError(f"It refers to {min(others)}, which is not among this box's {table.name} on the hub.")
    return resolved


@reads
def is_known(connection: sa.Connection, box: str, stream: Stream, record_id: str) -> bool:
    """Whether the hub has the record, or lists it as refused."""
    refused = sa.select(forwarding.refusals.c.id).filter_by(box=box, id=record_id)
    return bool(stored(connection, box, stream, [record_id]) or connection.scalar(refused))


def stored(connection: sa.Connection, box: str, stream: Stream, ids: Collection[str]) -> set[str]:
    column = stream.table.c.id
    stored = connection.scalars(sa.select(column).where(column.in_(ids)))
    return {*stored, *forwarding.first_ids(connection, box, ids)}


@contextmanager
def refusing_bad_values() -> Iterator[None]:
    try:
        yield
    except sa.exc.StatementError as error:  # the database answers, but will not have these values
        raise DataError(f"The hub cannot store it: {str(error.orig).splitlines()[0]}") from error
    except ArchiveError as error:
        raise DataError(f"The hub cannot store it yet. {error}") from error
    except OverflowError as error:  # SQLite's way to say the same
        raise DataError("The hub cannot store it: a number is too large.") from error
