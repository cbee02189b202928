"""Raw data: each arrival, and the unconverted spectra that it held."""

import functools
import hashlib
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import sqlalchemy as sa

from specsort.errors import NotFoundError
from specsort.store import archives, compression
from specsort.store.archives import Spared
from specsort.store.columns import Text, metadata
from specsort.store.database import blank, reads
from specsort_models.spectra import Spectra
from specsort_models.units import Floats

# What follows this in an arrival's key holds on one service only. A hub goes by what comes before.
LOCAL_PART = "\n\n"
# Both databases limit the parameters of a query.
_IDS_AT_ONCE = 10_000


class _Values(sa.TypeDecorator[bytes]):
    """Read as `pack` made them, whether they were stored compressed or not."""

    impl = sa.LargeBinary
    cache_ok = True

    def process_result_value(self, value: bytes | None, dialect: Any) -> bytes | None:
        return value and compression.decompress_values(value)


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
    # Only until it is in `originals`: on its way from a box, or as an earlier release stored it.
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
        "ix_arrivals_uncompressed",
        "id",
        sqlite_where=sa.text("original IS NOT NULL"),
        postgresql_where=sa.text("original IS NOT NULL"),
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
    sa.Column("y", _Values, nullable=False),
)

SPECTRA_WITH_AXES = sa.select(spectra, axes.c.x).join_from(spectra, axes).order_by(spectra.c.id)
# For a query on `spectra`: the length of the packed values, however they are stored.
VALUES_SIZE = sa.select(sa.func.length(axes.c.x)).where(axes.c.id == spectra.c.axis_id).scalar_subquery()


def pack(values: Floats) -> bytes:
    return values.astype("<f8", copy=False).tobytes()


def unpack(packed: bytes) -> Floats:
    return np.frombuffer(packed, "<f8").astype(np.float64)


@functools.lru_cache(4)  # an instrument sends the same axis every time
def axis_id(packed: bytes) -> str:
    return hashlib.sha256(packed).hexdigest()[:32]


def read_values(connection: sa.Connection, query: sa.Select[Any], spare: Spared = ()) -> list[sa.Row[Any]]:
    """The rows of a query that selects the `id` and `y` of spectra. All values are read here."""
    return archives.filled(connection, list(connection.execute(query)), spare)


def remove_values(connection: sa.Connection, spectrum_ids: Iterable[str]) -> None:
    """Free their space for new rows. The spectra stay, with an empty `y`."""
    for some in in_batches(spectrum_ids):
        blank(connection, spectra.c.y, b"", spectra.c.id.in_(some))


@reads
def get(connection: sa.Connection, spectrum_id: str, spare: Spared = ()) -> sa.Row[Any]:
    """A row of `SPECTRA_WITH_AXES`."""
    if rows := read_values(connection, SPECTRA_WITH_AXES.where(spectra.c.id == spectrum_id), spare):
        return rows[0]
    raise NotFoundError(f"There is no spectrum {spectrum_id!r}.")


@reads
def with_ids(connection: sa.Connection, spectrum_ids: Iterable[str], spare: Spared = ()) -> list[sa.Row[Any]]:
    return read_values(connection, SPECTRA_WITH_AXES.where(spectra.c.id.in_(list(spectrum_ids))), spare)


def units_of(connection: sa.Connection, spectrum_ids: Iterable[str]) -> dict[str, dict[str, str | None]]:
    query = sa.select(*spectra.c["id", "x_unit", "y_unit"]).where(spectra.c.id.in_(list(spectrum_ids)))
    return {row.id: {"x_unit": row.x_unit, "y_unit": row.y_unit} for row in connection.execute(query)}


def of_arrivals(
    connection: sa.Connection, arrival_ids: Iterable[str], spare: Spared = ()
) -> list[sa.Row[Any]]:
    queries = (SPECTRA_WITH_AXES.where(spectra.c.arrival_id.in_(some)) for some in in_batches(arrival_ids))
    return [row for query in queries for row in read_values(connection, query, spare)]


def in_batches(ids: Iterable[str]) -> Iterator[list[str]]:
    ordered = sorted(ids)
    return (ordered[start : start + _IDS_AT_ONCE] for start in range(0, len(ordered), _IDS_AT_ONCE))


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
