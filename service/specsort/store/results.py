"""Results. They are only ever added, and `seq` gives the order in which they became visible."""

from collections.abc import Iterable
from typing import Any

import sqlalchemy as sa

from specsort.errors import NotFoundError
from specsort.store.columns import Serial, Text, metadata
from specsort.store.spectra import spectra

Result = dict[str, Any]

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
)
_SEARCHABLE = [str(column.name) for column in results.c if column.name not in ("seq", "details")]


def to_row(result: Result) -> dict[str, Any]:
    details = dict(result)
    row = {name: details.pop(name) for name in _SEARCHABLE}
    row["details"] = details
    return row


def from_row(row: sa.Row[Any]) -> Result:
    """The result held by a row of `results.select()`."""
    _, *searchable, details = row
    return dict(zip(_SEARCHABLE, searchable, strict=True), **details)


def get(connection: sa.Connection, result_id: str) -> Result:
    if row := connection.execute(results.select().filter_by(id=result_id)).first():
        return from_row(row)
    raise NotFoundError(f"There is no result {result_id!r}.")


def after(connection: sa.Connection, cursor: int, limit: int) -> list[tuple[int, Result]]:
    """The next results, oldest first, each with the cursor that follows it."""
    query = results.select().where(results.c.seq > cursor).order_by(results.c.seq).limit(limit)
    return [(row.seq, from_row(row)) for row in connection.execute(query)]


def latest_cursor(connection: sa.Connection) -> int:
    return connection.scalar(sa.select(sa.func.max(results.c.seq))) or 0


def of_spectra(connection: sa.Connection, spectrum_ids: Iterable[str]) -> list[Result]:
    query = results.select().where(results.c.spectrum_id.in_(list(spectrum_ids))).order_by(results.c.seq)
    return [from_row(row) for row in connection.execute(query)]


def first_of_arrival(connection: sa.Connection, arrival_id: str) -> list[Result]:
    """The results that an arrival got when it came, without those of later model versions."""
    query = results.select().join_from(results, spectra).where(spectra.c.arrival_id == arrival_id)
    first: dict[str, Result] = {}
    for row in connection.execute(query.order_by(results.c.seq)):
        first.setdefault(row.spectrum_id, from_row(row))
    return list(first.values())
