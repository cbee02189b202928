"""A hub's edge boxes: what each last reported, and the models that it is assigned."""

from typing import Any

import sqlalchemy as sa

from specsort.errors import NotFoundError
from specsort.roles import Role
from specsort.store import audit
from specsort.store.columns import Text, metadata, timestamp
from specsort.store.database import reads, upsert, writes
from specsort.store.keys import keys
from specsort.store.models import active_versions, digest

reports = sa.Table(
    "box_reports",
    metadata,
    sa.Column("box", Text, primary_key=True),
    sa.Column("last_contact", Text, nullable=False),
    sa.Column("report", sa.JSON, nullable=False),
)
assignments = sa.Table(
    "box_models",
    metadata,
    sa.Column("box", Text, primary_key=True),
    sa.Column("name", Text, sa.ForeignKey("models.name"), primary_key=True),
    # NULL follows the active version.
    sa.Column("version", sa.Integer),
)
# On a box, the assignments under this name are its own. No key has it.
_THIS_BOX = ""
# A box is an edge key that is in force.
_BOXES: sa.Select[Any] = (
    sa.select(keys.c.name, reports.c.last_contact, reports.c.report)
    .outerjoin_from(keys, reports, reports.c.box == keys.c.name)
    .where(keys.c.role == Role.EDGE, keys.c.revoked_at.is_(None))
)


def every(connection: sa.Connection) -> list[sa.Row[Any]]:
    return list(connection.execute(_BOXES.order_by(keys.c.name)))


def get(connection: sa.Connection, box: str) -> sa.Row[Any]:
    if row := connection.execute(_BOXES.where(keys.c.name == box)).first():
        return row
    raise NotFoundError(f"There is no box named {box!r}. Add one with: specsort keys create NAME --role edge")


def note_report(connection: sa.Connection, box: str, report: dict[str, Any]) -> None:
    upsert(connection, reports, box=box, last_contact=timestamp(), report=report)


def note_contact(connection: sa.Connection, box: str) -> None:
    connection.execute(reports.update().filter_by(box=box).values(last_contact=timestamp()))


@reads
def assigned(connection: sa.Connection, box: str) -> list[dict[str, Any]]:
    active, found = active_versions(connection), []
    for row in connection.execute(assignments.select().filter_by(box=box).order_by("name")).all():
        model = {"name": row.name, "version": row.version or active[row.name]}
        sha256 = digest(connection, **model)
        found.append(model | {"pinned": row.version is not None, "sha256": sha256})
    return found


def assign(
    connection: sa.Connection, box: str, name: str, version: int | None, actor: str, reason: str | None
) -> None:
    upsert(connection, assignments, box=box, name=name, version=version)
    audit.record(connection, actor, "model assigned", box, reason, model=name, version=version)


def unassign(connection: sa.Connection, box: str, name: str, actor: str) -> None:
    if not connection.execute(assignments.delete().filter_by(box=box, name=name)).rowcount:
        raise NotFoundError(f"No model named {name!r} is assigned to {box!r}.")
    audit.record(connection, actor, "model unassigned", box, model=name)


@reads
def own_assignments(connection: sa.Connection) -> set[str]:
    """On a box: the models that its hub assigned at their last contact."""
    return set(connection.scalars(sa.select(assignments.c.name).filter_by(box=_THIS_BOX)))


@writes
def note_own_assignments(connection: sa.Connection, names: set[str]) -> None:
    connection.execute(assignments.delete().filter_by(box=_THIS_BOX))
    for name in names:
        connection.execute(assignments.insert().values(box=_THIS_BOX, name=name))
