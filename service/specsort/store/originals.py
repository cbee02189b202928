"""The file or request body that each arrival came in: compressed, and apart from what stays for good."""

import itertools
from collections.abc import Collection, Iterator, Sequence
from operator import attrgetter
from typing import Any

import sqlalchemy as sa

from specsort.errors import ArchiveError, NotFoundError
from specsort.store import archives, compression, deltas, spectra
from specsort.store.archives import Spared
from specsort.store.columns import Text, metadata
from specsort.store.database import Database, blank, reads
from specsort.store.inserts import insert_rows
from specsort.store.spectra import arrivals
from specsort_drivers.exports.scanner import MAX_FILE_BYTES

# A step of `compress_old`, for which a measurement may have to wait.
_STEP_BYTES, _STEP_ROWS = 2**20, 100
# The most that may come before the values.
_HEADER_BYTES = 256

originals = sa.Table(
    "originals",
    metadata,
    # No foreign key: it is written with its arrival, and Postgres would look that up for each row.
    sa.Column("arrival_id", Text, primary_key=True),
    sa.Column("size", sa.BigInteger, nullable=False),
    # Where `content` leaves out the arrival's packed values, which a NumPy file holds as they are.
    sa.Column("values_at", sa.Integer),
    sa.Column("content", sa.LargeBinary, nullable=False),
)

# For a query on `arrivals`: the length of what `read` gives, or NULL where the database has no original.
SIZE = sa.func.coalesce(
    sa.func.length(arrivals.c.original),
    sa.select(originals.c.size).where(originals.c.arrival_id == arrivals.c.id).scalar_subquery(),
)


def to_row(arrival_id: str, original: bytes, values: Sequence[bytes] = ()) -> dict[str, Any]:
    """`values` are those of the arrival's spectra, in the order of their ids."""
    at, own = _place_of(values, original), original
    if at is not None:
        own = original[:at] + original[at + sum(map(len, values)) :]
    content = compression.compress(own)
    return {"arrival_id": arrival_id, "size": len(original), "values_at": at, "content": content}


def _place_of(values: Sequence[bytes], original: bytes) -> int | None:
    """Where the original holds all the values, one after the other."""
    if not (values and all(values)) or (at := original.find(values[0][:8], 0, _HEADER_BYTES)) < 0:
        return None
    starts = itertools.accumulate(map(len, values), initial=at)
    return at if all(map(original.startswith, values, starts)) else None


def read(connection: sa.Connection, arrival_ids: Collection[str], spare: Spared = ()) -> dict[str, bytes]:
    """The `original` that each arrival was stored with, if any: for one with a `base`, only its steps.

    Every original is read here.
    """
    query = sa.select(arrivals.c.id, arrivals.c.original, originals.c.values_at, originals.c.content)
    query = query.outerjoin_from(arrivals, originals, originals.c.arrival_id == arrivals.c.id)
    found = {}
    for some in spectra.in_batches(arrival_ids):
        for row in connection.execute(query.where(arrivals.c.id.in_(some))).all():
            if row.content is not None:
                own = compression.decompress(row.content)
                if (at := row.values_at) is not None:
                    # Postgres sorts by its locale, and a Danish one puts "aa" last.
                    held = sorted(spectra.of_arrivals(connection, [row.id]), key=attrgetter("id"))
                    own = b"".join([own[:at], *(each.y for each in held), own[at:]])
                found[row.id] = own
            elif row.original is not None:
                found[row.id] = row.original
    return found | archives.read(connection, "originals", set(arrival_ids) - found.keys(), spare)


@reads
def is_stored(connection: sa.Connection, arrival_id: str) -> bool:
    return connection.scalar(sa.select(SIZE).where(arrivals.c.id == arrival_id)) is not None


def remove(connection: sa.Connection, arrival_ids: Collection[str]) -> None:
    """Free their space for new rows. The arrivals stay."""
    for some in spectra.in_batches(arrival_ids):
        connection.execute(originals.delete().where(originals.c.arrival_id.in_(some)))
        blank(
            connection, arrivals.c.original, None, arrivals.c.id.in_(some), arrivals.c.original.is_not(None)
        )


def compress_old(database: Database) -> Iterator[int]:
    """Move the originals of an earlier release here, a few in each transaction. Yields how many.

    The newest go first, since Postgres gives back only the end of a file.
    """
    is_old = arrivals.c.original.is_not(None)
    newest = sa.select(arrivals.c.id, sa.func.length(arrivals.c.original)).where(is_old)
    query = newest = newest.order_by(arrivals.c.id.desc()).limit(_STEP_ROWS)
    while True:
        with database.read() as connection:
            ids, size = [], 0
            for id_, length in connection.execute(query).all():
                if size < _STEP_BYTES:
                    ids.append(id_)
                    size += length
            if not ids:
                return
            rows = [to_row(id_, original) for id_, original in read(connection, ids).items()]
        with database.write() as connection:
            # Another replica, or retention, may have been quicker.
            left = set(connection.scalars(sa.select(arrivals.c.id).where(arrivals.c.id.in_(ids), is_old)))
            blank(connection, arrivals.c.original, None, arrivals.c.id.in_(left))
            insert_rows(connection, originals, [row for row in rows if row["arrival_id"] in left])
        query = newest.where(arrivals.c.id < ids[-1])
        yield len(left)


@reads
def of_spectrum(connection: sa.Connection, spectrum_id: str) -> tuple[str | None, bytes]:
    """The name and bytes of what the spectrum arrived in."""
    query = _ARRIVALS.join_from(spectra.spectra, arrivals).where(spectra.spectra.c.id == spectrum_id)
    arrival = connection.execute(query).first()
    if arrival is None or (content := _whole(connection, arrival)) is None:
        raise NotFoundError(f"There is no original file for spectrum {spectrum_id!r}.")
    return arrival.file_name, content


@reads
def export_of(connection: sa.Connection, arrival_id: str) -> deltas.Original | None:
    """The arrival's original, if a later one can build on it."""
    arrival = connection.execute(_ARRIVALS.where(arrivals.c.id == arrival_id)).one()
    try:
        content = (
            _whole(connection, arrival) if arrival.digest and is_stored(connection, arrival_id) else None
        )
    except (ArchiveError, NotFoundError):
        return None
    return None if content is None else deltas.Original(arrival.digest, content)


_ARRIVALS = sa.select(*arrivals.c["id", "file_name", "digest", "base"])


def _whole(connection: sa.Connection, arrival: sa.Row[Any]) -> bytes | None:
    own = read(connection, [arrival.id]).get(arrival.id)
    if own is None or arrival.base is None:
        return own
    wanted = sa.select(sa.cast(arrival.base, Text).label("digest")).cte("wanted", recursive=True)
    wanted = wanted.union(sa.select(arrivals.c.base).join(wanted, arrivals.c.digest == wanted.c.digest))
    query = sa.select(arrivals.c.id, arrivals.c.base).join(wanted, arrivals.c.digest == wanted.c.digest)
    bases = {row.id: row.base for row in connection.execute(query)}
    # Worked out again, since on a hub the column is only a box's word.
    found = {
        deltas.digest_of(original, bases[id_]): (original, bases[id_])
        for id_, original in read(connection, bases).items()
    }
    chain, base = [own], arrival.base
    try:
        while base is not None:
            original, base = found[base]
            chain.append(original)
        first, *later = reversed(chain)
        return deltas.unpack(first, later, MAX_FILE_BYTES)
    except (KeyError, ValueError):
        raise NotFoundError(
            f"{arrival.file_name} builds on an earlier state that is not here. Get it from its box."
        ) from None
