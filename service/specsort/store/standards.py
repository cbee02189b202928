"""Each instrument's standards, their spectra, and what became of moving a model with them."""

from collections.abc import Iterable
from typing import Any, Literal

import sqlalchemy as sa

from specsort.errors import NotFoundError
from specsort.store import archives
from specsort.store.audit import audit
from specsort.store.columns import Text, metadata, new_id, timestamp
from specsort.store.database import Row, reads
from specsort.store.inserts import insert_rows
from specsort.store.instrument_names import all_of
from specsort.store.spectra import SPECTRA_WITH_AXES, read_values, spectra

State = Literal["draft", "accepted", "undone", "discarded"]

standardisations = sa.Table(
    "standardisations",
    metadata,
    sa.Column("id", Text, primary_key=True),
    *(sa.Column(name, Text, nullable=False) for name in ("instrument", "state", "created_at", "created_by")),
    sa.Column("paired", sa.Boolean, nullable=False),
    # For each: its `sample` id, and its `label` and `quantities` as far as they are known.
    sa.Column("standards", sa.JSON, nullable=False),
    # The order of acceptance, which a wrong clock must not upset.
    sa.Column("rank", sa.Integer),
    # `at`, `by` and `reason`. `accepted` has `lost` if the standards are no longer here.
    *(sa.Column(name, sa.JSON) for name in ("accepted", "undone")),
)
standard_spectra = sa.Table(
    "standard_spectra",
    metadata,
    sa.Column("standardisation_id", Text, sa.ForeignKey("standardisations.id"), primary_key=True),
    # No foreign key: it is written before its spectrum, in the same commit.
    sa.Column("spectrum_id", Text, primary_key=True, index=True),
    sa.Column("standard", Text, nullable=False),
    # None for a spectrum of the first instrument.
    sa.Column("result_id", Text),
)
# Times during which an instrument measures standards. Past ones are kept, as an export can come late.
turns = sa.Table(
    "standard_turns",
    metadata,
    sa.Column("id", Text, primary_key=True),
    sa.Column("standardisation_id", Text, sa.ForeignKey("standardisations.id"), nullable=False),
    *(sa.Column(name, Text, nullable=False) for name in ("instrument", "actor", "began_at", "ends_at")),
    # The one that is in the beam. None: any, by the names of the measurements.
    sa.Column("standard", Text),
    sa.Index(None, "instrument", "ends_at"),
)
moves = sa.Table(
    "moves",
    metadata,
    sa.Column("standardisation_id", Text, sa.ForeignKey("standardisations.id"), primary_key=True),
    sa.Column("model", Text, primary_key=True),
    sa.Column("parent", sa.Integer, primary_key=True, autoincrement=False),
    # The moved version (the parent, if that suits the instrument as it is), or why there is none.
    sa.Column("version", sa.Integer),
    sa.Column("failure", Text),
)
_TURN_AT = turns.select().where(
    turns.c.instrument == sa.bindparam("instrument"),
    turns.c.ends_at > sa.bindparam("moment"),
    turns.c.began_at <= sa.bindparam("moment"),
)
_ACCEPTED = standardisations.select().filter_by(state="accepted").order_by(standardisations.c.rank)


def add(connection: sa.Connection, instrument: str, actor: str, *, paired: bool) -> Row:
    row = {"id": new_id(), "created_at": timestamp(), "created_by": actor, "state": "draft", "standards": []}
    insert = standardisations.insert().values(instrument=instrument, paired=paired, **row)
    return connection.execute(insert.returning(standardisations)).one()


def change(connection: sa.Connection, standardisation_id: str, **values: Any) -> None:
    connection.execute(standardisations.update().filter_by(id=standardisation_id).values(values))


def put_back(
    connection: sa.Connection, id_: str, instrument: str, accepted: dict[str, Any], *, paired: bool
) -> None:
    """Accept one that was lost here, under its own id. A backup may have left its draft."""
    row = {"id": id_, "instrument": instrument, "created_at": accepted["at"], "created_by": accepted["by"]}
    blank = {"state": "draft", "paired": paired, "standards": []}
    insert_rows(connection, standardisations, [row | blank], skip_known=True)
    change(connection, id_, state="accepted", accepted=accepted, rank=next_rank(connection))


def audited(connection: sa.Connection, instrument: str, *actions: str) -> list[Row]:
    """The instrument's audit entries of these kinds, oldest first."""
    query = audit.select().where(audit.c.subject.in_(all_of(instrument)), audit.c.action.in_(actions))
    return list(connection.execute(query.order_by(audit.c.seq)))


def next_rank(connection: sa.Connection) -> int:
    return (connection.scalar(sa.select(sa.func.max(standardisations.c.rank))) or 0) + 1


@reads
def get(connection: sa.Connection, standardisation_id: str) -> Row:
    if row := connection.execute(standardisations.select().filter_by(id=standardisation_id)).first():
        return row
    raise NotFoundError(f"There is no standardisation {standardisation_id!r}.")


@reads
def of_instrument(connection: sa.Connection, instrument: str, *states: State) -> list[Row]:
    """In the order of their acceptance."""
    columns = standardisations.c
    query = standardisations.select().where(columns.instrument.in_(all_of(instrument)))
    return list(connection.execute(query.where(columns.state.in_(states)).order_by(columns.rank)))


def in_force(connection: sa.Connection) -> dict[str, str]:
    """The id of each instrument's last accepted one, under every name that the instrument has had."""
    accepted = connection.execute(_ACCEPTED).all()
    names = {name: connection.scalars(all_of(name)).all() for name in {row.instrument for row in accepted}}
    return {name: row.id for row in accepted for name in names[row.instrument]}


@reads
def links(connection: sa.Connection, standardisation_id: str) -> list[Row]:
    query = standard_spectra.select().filter_by(standardisation_id=standardisation_id)
    return list(connection.execute(query.order_by(standard_spectra.c.spectrum_id)))


@reads
def with_values(connection: sa.Connection, standardisation_id: str) -> list[Row]:
    """Rows of `SPECTRA_WITH_AXES`, each with its `standard` and `result_id`."""
    own = standard_spectra.c
    query = SPECTRA_WITH_AXES.add_columns(own.standard, own.result_id)
    query = query.join(standard_spectra, own.spectrum_id == spectra.c.id)
    return read_values(connection, query.where(own.standardisation_id == standardisation_id))


def link(
    connection: sa.Connection, standardisation_id: str, new: Iterable[tuple[str, str, str | None]]
) -> None:
    """Each is a standard's sample id, a spectrum's id and, if it is this instrument's, its result's."""
    rows: list[dict[str, Any]] = [
        {"standardisation_id": standardisation_id, "standard": name, "spectrum_id": id_, "result_id": result}
        for name, id_, result in new
    ]
    insert_rows(connection, standard_spectra, rows, skip_known=True)
    archives.keep_values(connection, [row["spectrum_id"] for row in rows])


def unlink(connection: sa.Connection, standardisation_id: str, **wanted: str) -> None:
    connection.execute(standard_spectra.delete().filter_by(standardisation_id=standardisation_id, **wanted))


def is_measured_standard(connection: sa.Connection, spectrum_id: str) -> bool:
    query = sa.select(standard_spectra.c.result_id).filter_by(spectrum_id=spectrum_id)
    return any(connection.scalars(query).all())


@reads
def turn_at(connection: sa.Connection, instrument: str, moment: str | None = None) -> Row | None:
    return connection.execute(_TURN_AT, {"instrument": instrument, "moment": moment or timestamp()}).first()


def turns_ended(connection: sa.Connection, instrument: str, since: str, until: str) -> list[Row]:
    query = turns.select().filter_by(instrument=instrument).where(turns.c.ends_at.between(since, until))
    return list(connection.execute(query))


@reads
def turn_of(connection: sa.Connection, standardisation_id: str) -> Row | None:
    """The one that is under way."""
    query = turns.select().filter_by(standardisation_id=standardisation_id)
    return connection.execute(query.where(turns.c.ends_at > timestamp())).first()


def add_turn(connection: sa.Connection, **row: str | None) -> str:
    connection.execute(turns.insert().values(id=(turn_id := new_id()), began_at=timestamp(), **row))
    return turn_id


def end_turn(connection: sa.Connection, turn_id: str, moment: str) -> None:
    connection.execute(turns.update().filter_by(id=turn_id).values(ends_at=moment))


@reads
def moves_of(connection: sa.Connection, standardisation_id: str, model: str) -> dict[int, Row]:
    """By the parent's number."""
    query = moves.select().filter_by(standardisation_id=standardisation_id, model=model)
    return {row.parent: row for row in connection.execute(query)}


def add_move(
    connection: sa.Connection, standardisation_id: str, model: str, parent: int, **outcome: Any
) -> None:
    row = {"standardisation_id": standardisation_id, "model": model, "parent": parent, **outcome}
    connection.execute(moves.insert().values(row))
