"""Raw data: each arrival with its original bytes, and the unconverted spectra that it held."""

import hashlib
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import sqlalchemy as sa

from specsort.errors import NotFoundError
from specsort.store import deltas
from specsort.store.columns import Text, metadata
from specsort.store.database import reads
from specsort_drivers.exports.scanner import MAX_FILE_BYTES
from specsort_models.spectra import Spectra
from specsort_models.units import Floats

# What follows this in an arrival's key holds on one service only. A hub goes by what comes before.
LOCAL_PART = "\n\n"
# Both databases limit the parameters of a query.
_IDS_AT_ONCE = 10_000

arrivals = sa.Table(
    "arrivals",
    metadata,
    sa.Column("id", Text, primary_key=True),
    # An arrival with a key that is already here is a repeat; the fingerprint tells if it really is the same.
    sa.Column("key", Text),
    sa.Column("fingerprint", Text),
    sa.Column("created_at", Text, nullable=False),
    sa.Column("actor", Text),
    sa.Column("file_name", Text),
    sa.Column("original", sa.LargeBinary),
    # For an export, as in `deltas.Packed`.
    sa.Column("digest", Text),
    sa.Column("base", Text),
    sa.Index(
        "ix_arrivals_digest",
        "digest",
        sqlite_where=sa.text("digest IS NOT NULL"),
        postgresql_where=sa.text("digest IS NOT NULL"),
    ),
    sa.Index(
        "ix_arrivals_key",
        "key",
        unique=True,
        sqlite_where=sa.text('"key" IS NOT NULL'),
        postgresql_where=sa.text('"key" IS NOT NULL'),
    ),
)
axes = sa.Table(
    "axes",
    metadata,
    sa.Column("id", Text, primary_key=True),
    sa.Column("x", sa.LargeBinary, nullable=False),
)
spectra = sa.Table(
    "spectra",
    metadata,
    sa.Column("id", Text, primary_key=True),
    sa.Column("arrival_id", Text, sa.ForeignKey("arrivals.id"), nullable=False, index=True),
    sa.Column("axis_id", Text, sa.ForeignKey("axes.id"), nullable=False),
    sa.Column("created_at", Text, nullable=False),
    sa.Column("instrument", Text),
    sa.Column("sample", Text),
    sa.Column("x_unit", Text),
    sa.Column("y_unit", Text),
    sa.Column("simulated", sa.Boolean, nullable=False),
    sa.Column("metadata", sa.JSON, nullable=False),
    sa.Column("y", sa.LargeBinary, nullable=False),
)

SPECTRA_WITH_AXES = sa.select(spectra, axes.c.x).join_from(spectra, axes).order_by(spectra.c.id)


def pack(values: Floats) -> bytes:
    return values.astype("<f8", copy=False).tobytes()


def unpack(packed: bytes) -> Floats:
    return np.frombuffer(packed, "<f8").astype(np.float64)


def axis_id(packed: bytes) -> str:
    return hashlib.sha256(packed).hexdigest()[:32]


@reads
def get(connection: sa.Connection, spectrum_id: str) -> sa.Row[Any]:
    """A row of `SPECTRA_WITH_AXES`."""
    if row := connection.execute(SPECTRA_WITH_AXES.where(spectra.c.id == spectrum_id)).first():
        return row
    raise NotFoundError(f"There is no spectrum {spectrum_id!r}.")


@reads
def with_ids(connection: sa.Connection, spectrum_ids: Iterable[str]) -> list[sa.Row[Any]]:
    return list(connection.execute(SPECTRA_WITH_AXES.where(spectra.c.id.in_(list(spectrum_ids)))))


def units_of(connection: sa.Connection, spectrum_ids: Iterable[str]) -> dict[str, dict[str, str | None]]:
    query = sa.select(*spectra.c["id", "x_unit", "y_unit"]).where(spectra.c.id.in_(list(spectrum_ids)))
    return {row.id: {"x_unit": row.x_unit, "y_unit": row.y_unit} for row in connection.execute(query)}


def of_arrivals(connection: sa.Connection, arrival_ids: Iterable[str]) -> list[sa.Row[Any]]:
    ids = sorted(arrival_ids)
    batches = (ids[start : start + _IDS_AT_ONCE] for start in range(0, len(ids), _IDS_AT_ONCE))
    queries = (SPECTRA_WITH_AXES.where(spectra.c.arrival_id.in_(batch)) for batch in batches)
    return [row for query in queries for row in connection.execute(query)]


@reads
def original(connection: sa.Connection, spectrum_id: str) -> tuple[str | None, bytes]:
    """The name and bytes of what the spectrum arrived in."""
    query = sa.select(arrivals).join_from(spectra, arrivals)
    row = connection.execute(query.where(spectra.c.id == spectrum_id)).first()
    if row is None or row.original is None:
        raise NotFoundError(f"There is no original file for spectrum {spectrum_id!r}.")
    return row.file_name, _content(connection, row)


@reads
def export_of(connection: sa.Connection, arrival_id: str) -> deltas.Original | None:
    """The arrival's original, if a later one can build on it."""
    row = connection.execute(arrivals.select().filter_by(id=arrival_id)).one()
    return deltas.Original(row.digest, _content(connection, row)) if row.digest else None


def _content(connection: sa.Connection, arrival: sa.Row[Any]) -> bytes:
    if arrival.base is None:
        return bytes(arrival.original)
    wanted = sa.select(sa.cast(arrival.base, Text).label("digest")).cte("wanted", recursive=True)
    wanted = wanted.union(sa.select(arrivals.c.base).join(wanted, arrivals.c.digest == wanted.c.digest))
    query = arrivals.select().join(wanted, arrivals.c.digest == wanted.c.digest)
    # Worked out again, since on a hub the column is only a box's word.
    found = {deltas.digest_of(row.original or b"", row.base): row for row in connection.execute(query)}
    chain = [arrival]
    try:
        while chain[-1].base is not None:
            chain.append(found[chain[-1].base])
        first, *later = (row.original or b"" for row in reversed(chain))
        return deltas.unpack(first, later, MAX_FILE_BYTES)
    except (KeyError, ValueError):
        raise NotFoundError(
            f"{arrival.file_name} builds on an earlier state that is not here. Get it from its box."
        ) from None


def regroup(rows: Iterable[sa.Row[Any]]) -> Iterator[tuple[list[sa.Row[Any]], Spectra]]:
    """Rows of `SPECTRA_WITH_AXES` as `Spectra`, one for each axis and pair of units."""
    groups: dict[tuple[object, ...], list[sa.Row[Any]]] = {}
    for row in rows:
        groups.setdefault((row.axis_id, row.x_unit, row.y_unit, row.simulated), []).append(row)
    for group in groups.values():
        first = group[0]
        yield (
            group,
            Spectra(
                unpack(first.x),
                unpack(b"".join(row.y for row in group)).reshape(len(group), -1),
                x_unit=first.x_unit,
                y_unit=first.y_unit,
                samples=[row.sample or row.id for row in group],
                metadata=[row.metadata for row in group],
                simulated=first.simulated,
            ),
        )
