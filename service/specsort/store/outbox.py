"""Read a box's records for sending. Nothing is written for the outbox when they are stored."""

from typing import Any

import sqlalchemy as sa

from specsort.errors import DroppedError
from specsort.store import archives, originals
from specsort.store.checks import check_events
from specsort.store.database import reads
from specsort.store.results import from_row, results
from specsort.store.samples import sample_events, with_ids
from specsort.store.spectra import VALUES_SIZE, arrivals, axes, read_values, spectra
from specsort.store.streams import RESULTS, STREAMS, Row, Stream, travelling

# With its rows' other columns, a batch still fits in one piece.
_BATCH_BYTES = 6 * 2**20

_earlier = results.alias("earlier")
# A spectrum and its arrival travel with the first result, and not again with a later model's.
_IS_FIRST = ~sa.exists().where(
    _earlier.c.spectrum_id == results.c.spectrum_id, _earlier.c.seq < results.c.seq
)


@reads
def heads(connection: sa.Connection) -> dict[str, int]:
    """Each stream's last serial number, all at one moment, so that no row's references lie beyond them."""
    lasts = (sa.select(sa.func.max(stream.table.c.seq)).scalar_subquery() for stream in STREAMS)
    found = connection.execute(sa.select(*lasts)).one()
    return {stream.name: last or 0 for stream, last in zip(STREAMS, found, strict=True)}


@reads
def id_at(connection: sa.Connection, stream: Stream, seq: int) -> str | None:
    """The id of the last record up to a serial number."""
    columns = stream.table.c
    query = sa.select(columns.id).where(columns.seq <= seq).order_by(columns.seq.desc())
    record_id: str | None = connection.scalar(query.limit(1))
    return record_id


@reads
def seq_of(connection: sa.Connection, stream: Stream, record_id: str) -> int:
    """0 for a record that is not here."""
    return connection.scalar(sa.select(stream.table.c.seq).filter_by(id=record_id)) or 0


def time_after(connection: sa.Connection, stream: Stream, seq: int) -> str | None:
    columns = stream.table.c
    query = sa.select(columns.created_at).where(columns.seq > seq).order_by(columns.seq)
    created_at: str | None = connection.scalar(query.limit(1))
    return created_at


def batch_end(connection: sa.Connection, stream: Stream, after: int, head: int, most: int) -> int:
    """The serial number that ends the next batch. It has `most` records or fewer, but only whole arrivals."""
    seq = stream.table.c.seq
    waiting = sa.select(seq).where(seq > after, seq <= head).order_by(seq).limit(most)
    if stream is not RESULTS:
        return max(connection.scalars(waiting), default=head)
    sizes = VALUES_SIZE, sa.func.coalesce(originals.SIZE, archives.size_of("originals", arrivals.c.id))
    query = waiting.add_columns(arrivals.c.id, _IS_FIRST, *sizes).join_from(results, spectra).join(arrivals)
    end, open_arrival, size = head, None, 0
    with connection.execute(query) as rows:
        for end, arrival_id, is_first, values, original in rows:  # noqa: B007
            if is_first:
                size += values + (0 if arrival_id == open_arrival else original or 0)
            open_arrival = arrival_id if is_first else None
            if size >= _BATCH_BYTES:
                break
    its_last = sa.select(sa.func.max(seq)).join_from(results, spectra).where(_IS_FIRST)
    return connection.scalar(its_last.where(spectra.c.arrival_id == open_arrival)) if open_arrival else end


def read(connection: sa.Connection, stream: Stream, after: int, last: int) -> dict[str, Any]:
    """The stream's `rows` and, for results, the `spectra`, `arrivals` and `axes` that they bring.

    What the box has dropped travels empty, so that a restored hub at least gets the result back.
    """
    seq = stream.table.c.seq
    span = sa.and_(seq > after, seq <= last)
    if stream is not RESULTS:
        query = sa.select(*travelling(stream.table)).where(span).order_by(seq)
        return {"rows": _rows(connection, query)}
    found = [from_row(row) for row in connection.execute(results.select().where(span).order_by(seq))]
    firsts = sa.select(spectra).join_from(results, spectra).where(span, _IS_FIRST).order_by(seq)
    names = list(map(str, spectra.c.keys()))
    new = [dict(zip(names, row, strict=True)) for row in read_values(connection, firsts, DroppedError)]
    contents = originals.read(connection, ids := {row["arrival_id"] for row in new}, DroppedError)
    return {
        "rows": found,
        "spectra": new,
        "arrivals": [
            row | {"original": contents.get(row["id"])} for row in _referred_to(connection, arrivals, ids)
        ],
        "axes": _referred_to(connection, axes, {row["axis_id"] for row in new}),
    }


def unfinished(connection: sa.Connection, sample_ids: set[str], last: int, checks_sent: int) -> list[str]:
    """Those of the samples that have later events or have expired, and the holds whose release waits."""
    events, checks = sample_events.c, check_events.c
    later = sa.select(events.sample_id).where(
        events.sample_id.in_(sample_ids), events.seq + 0 > last, events.kind != "skipped"
    )
    released = sa.select(checks.hold_id).where(checks.seq > checks_sent, checks.hold_id.is_not(None))
    # Only a check-in tells the hub of an expiry. Until then it would take the verdict for pending.
    expired = [
        sample.row.id
        for sample in with_ids(connection, list(sample_ids))
        if sample.state() == "expired" and not (sample.last("override") or sample.last("interrupted"))
    ]
    return [*connection.scalars(sa.union(later, released)), *expired]


def ids_of_results(connection: sa.Connection, after: int, last: int) -> dict[str, Any]:
    """As `read` gives them, but each with only its id."""
    query = sa.select(results.c.id, spectra.c.id, spectra.c.arrival_id, _IS_FIRST).join_from(results, spectra)
    rows = connection.execute(
        query.where(results.c.seq.between(after + 1, last)).order_by(results.c.seq)
    ).all()
    new = {spectrum_id: arrival_id for _, spectrum_id, arrival_id, is_first in rows if is_first}
    ids = {"rows": [row[0] for row in rows], "spectra": new, "arrivals": set(new.values())}
    return {name: [{"id": id_} for id_ in each] for name, each in ids.items()}


def _referred_to(connection: sa.Connection, table: sa.Table, ids: set[str]) -> list[Row]:
    return _rows(connection, table.select().where(table.c.id.in_(ids)).order_by(table.c.id))


def _rows(connection: sa.Connection, query: sa.Select[Any]) -> list[Row]:
    found = connection.execute(query)
    names = list(map(str, found.keys()))
    return [dict(zip(names, row, strict=True)) for row in found.all()]
