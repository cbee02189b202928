"""Results. They are only ever added, and `seq` gives the order in which they became visible."""

from collections.abc import Iterable, Mapping
from typing import Any, cast

import sqlalchemy as sa

from specsort.errors import NotFoundError
from specsort.records import Belonging, Result, withheld
from specsort.store import checks
from specsort.store.columns import Serial, Text, metadata
from specsort.store.cursors import Cursors, jump_table
from specsort.store.database import reads, upsert
from specsort.store.inserts import insert_rows
from specsort.store.search_keys import facet_key, text_key
from specsort.store.spectra import VALUES_SIZE, spectra

_KEYS = ("facet", "sample_key", "lot_key")


def _history_index(keys: tuple[str, ...]) -> sa.Index:
    """A result without a sample id or a lot costs their indexes nothing."""
    given = sa.text(f"{keys[0]} IS NOT NULL") if keys else None
    name = "_".join(["ix_results", *keys, "history"])
    return sa.Index(name, *keys, "facet", "created_at", "seq", sqlite_where=given, postgresql_where=given)


results = sa.Table(
    "results",
    metadata,
    sa.Column("seq", Serial, primary_key=True),
    sa.Column("id", Text, nullable=False, unique=True),
    sa.Column("spectrum_id", Text, sa.ForeignKey("spectra.id"), nullable=False, index=True),
    sa.Column("created_at", Text, nullable=False),
    sa.Column("instrument", Text),
    sa.Column("sample", Text),
    sa.Column("model", Text),
    sa.Column("model_version", sa.Integer),
    sa.Column("verdict", Text, nullable=False),
    sa.Column("label", Text),
    sa.Column("nearest", Text),
    sa.Column("confidence", sa.Double),
    sa.Column("gate_score", sa.Double),
    sa.Column("simulated", sa.Boolean, nullable=False),
    # Whatever else the result says: memberships, the reason, an object's position.
    sa.Column("details", sa.JSON, nullable=False),
    # Derived from the rest, for `history`.
    *(sa.Column(name, Text) for name in _KEYS),
    *map(_history_index, [(), ("sample_key",), ("lot_key",), ("lot_key", "sample_key")]),
)
# Derived from the samples' events: where a result belongs, once a person has attached or detached it.
moved = sa.Table(
    "moved_results",
    metadata,
    sa.Column("result_seq", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("belonging", sa.JSON, nullable=False),
    *(sa.Column(name, Text, index=True) for name in ("sample_key", "lot_key")),
)
jumps = jump_table("cursor_jumps")
_MOVED_BETWEEN = moved.select().where(moved.c.result_seq.between(sa.bindparam("first"), sa.bindparam("last")))
_SEARCHABLE = [str(column.name) for column in results.c if column.name not in ("seq", "details", *_KEYS)]


def add(connection: sa.Connection, new: Iterable[Result]) -> None:
    insert_rows(connection, results, [to_row(result) for result in new])


def to_row(result: Result) -> dict[str, Any]:
    details: dict[str, Any] = dict(result)
    row = {name: details.pop(name) for name in _SEARCHABLE}
    row["details"] = details
    row["facet"] = facet_key(row["instrument"], row["verdict"], row["nearest"], row["model"])
    row["sample_key"], row["lot_key"] = text_key(row["sample"]), text_key(details.get("lot"))
    return row


def from_row(row: sa.Row[Any]) -> Result:
    """The result in a row of `results.select()`, as it was stored: a hold shows no release."""
    *searchable, details = row[1 : -len(_KEYS)]
    return cast(Result, dict(zip(_SEARCHABLE, searchable, strict=True), **details))


def at_first(row: sa.Row[Any]) -> Result:
    """As it stood before any move or release, with the model's whole answer."""
    result = from_row(row)
    # Release 0.1 stored a confidence for these too, which means nothing.
    if result["verdict"] in ("unknown", "bad_scan"):
        result["confidence"] = None
    return result


def from_rows(connection: sa.Connection, rows: Iterable[sa.Row[Any]]) -> list[Result]:
    """The results in rows of `results.select()`, as they are shown now."""
    return list(map(withheld, _as_they_stand(connection, rows)))


@reads
def as_judged(connection: sa.Connection, result_ids: Iterable[str]) -> list[Result]:
    """As they stand now, with the model's whole answer even while it is held. Not for showing."""
    query = results.select().where(results.c.id.in_(list(result_ids)))
    return _as_they_stand(connection, connection.execute(query))


def move(connection: sa.Connection, result_id: str, to: Mapping[str, Any]) -> None:
    """Have a result read, and be found, as another sample's or as none's. What was recorded stays."""
    keys = {"sample_key": text_key(to["sample"]), "lot_key": text_key(to.get("lot"))}
    spectrum_id = connection.scalar(sa.select(results.c.spectrum_id).filter_by(id=result_id))
    # Other versions' results follow their spectrum, but are no replicates.
    shared = {name: value for name, value in to.items() if name not in ("sample_id", "measured_by")}
    query = sa.select(*results.c["seq", "id", "details"]).filter_by(spectrum_id=spectrum_id)
    # A corrected id begins a new run of results, and each run keeps its own.
    runs: list[list[sa.Row[Any]]] = [[]]
    for row in connection.execute(query.order_by(results.c.seq)):
        if "corrects" in row.details:
            runs.append([])
        runs[-1].append(row)
    for row in next(run for run in runs if any(row.id == result_id for row in run)):
        upsert(connection, moved, result_seq=row.seq, belonging=to if row.id == result_id else shared, **keys)


def _moved(result: Result, to: dict[str, Any]) -> Result:
    kept = {name: value for name, value in result.items() if name not in Belonging.__annotations__}
    return cast(Result, kept | to)


def _as_they_stand(connection: sa.Connection, rows: Iterable[sa.Row[Any]]) -> list[Result]:
    rows = list(rows)
    span = {"first": min(row.seq for row in rows), "last": max(row.seq for row in rows)} if rows else None
    moves = (
        {row.result_seq: row.belonging for row in connection.execute(_MOVED_BETWEEN, span)} if span else {}
    )
    found = [_moved(at_first(row), moves[row.seq]) if row.seq in moves else at_first(row) for row in rows]
    holds = [result for result in found if "hold" in result]
    releases = checks.releases(connection, {result["hold"]["id"] for result in holds}) if holds else {}
    for result in holds:
        result["hold"]["released"] = release = releases.get(result["hold"]["id"])
        result["held"] = release is None
    return found


@reads
def get(connection: sa.Connection, result_id: str) -> Result:
    if found := with_ids(connection, [result_id]):
        return found[0]
    raise NotFoundError(f"There is no result {result_id!r}.")


def with_ids(connection: sa.Connection, result_ids: Iterable[str]) -> list[Result]:
    return list(map(withheld, as_judged(connection, result_ids)))


@reads
def after(connection: sa.Connection, cursor: int, limit: int) -> list[tuple[int, Result]]:
    """The next results, oldest first, each with the cursor that follows it."""
    cursors = Cursors.read(connection, jumps)
    seq = cursors.seq_at(cursor)
    query = results.select().where(results.c.seq > seq).order_by(results.c.seq).limit(limit)
    rows = connection.execute(query).all()
    if not rows:
        cursors.require_given(cursor, last_seq(connection))
    found = from_rows(connection, rows)
    return [(cursors.of(row.seq), result) for row, result in zip(rows, found, strict=True)]


@reads
def latest_cursor(connection: sa.Connection) -> int:
    return Cursors.read(connection, jumps).of(last_seq(connection))


@reads
def last_seq(connection: sa.Connection) -> int:
    return connection.scalar(sa.select(sa.func.max(results.c.seq))) or 0


@reads
def of_spectra(connection: sa.Connection, spectrum_ids: Iterable[str]) -> list[Result]:
    query = results.select().where(results.c.spectrum_id.in_(list(spectrum_ids))).order_by(results.c.seq)
    return from_rows(connection, connection.execute(query))


@reads
def unjudged(
    connection: sa.Connection, spectrum_ids: Iterable[str], model: str, version: int
) -> dict[str, int]:
    """The size in bytes of each of those spectra that has no result from the version."""
    given = sa.select(results.c.seq).filter_by(spectrum_id=spectra.c.id, model=model, model_version=version)
    query = sa.select(spectra.c.id, VALUES_SIZE).where(~given.exists())
    return {row[0]: row[1] for row in connection.execute(query.where(spectra.c.id.in_(list(spectrum_ids))))}


def first_of_arrival(connection: sa.Connection, arrival_id: str) -> list[Result]:
    """The results that an arrival got when it came, without those of later model versions."""
    query = results.select().join_from(results, spectra).where(spectra.c.arrival_id == arrival_id)
    first: dict[str, sa.Row[Any]] = {}
    for row in connection.execute(query.order_by(results.c.seq)):
        first.setdefault(row.spectrum_id, row)
    return from_rows(connection, first.values())
