"""How much of each box's records a hub's latest backup holds. A box drops nothing beyond that."""

from typing import Any

import sqlalchemy as sa

from specsort.store import audit, boxes, forwarding
from specsort.store.database import writes
from specsort.store.results import results
from specsort.store.streams import RESULTS

Extents = dict[str, dict[str, Any]]

_ACTOR, _ACTION = "backup", "results backed up"


def extents(connection: sa.Connection) -> Extents:
    """For each box with news: its `last_result` here, and the spans before it that were `refused`."""
    found = {}
    for box in boxes.every(connection):
        # As text, since Postgres refuses to take apart JSON that has a NUL anywhere.
        own = sa.cast(results.c.details, sa.Text).contains(f'"box":"{box.name}"', autoescape=True)
        last = connection.scalar(sa.select(results.c.id).where(own).order_by(results.c.seq.desc()).limit(1))
        if last and last != latest(connection, box.name).get("last_result"):
            refused = forwarding.refused_spans(connection, box.name, RESULTS.name)
            found[box.name] = {"last_result": last, "refused": refused or None}
    return found


@writes
def note(connection: sa.Connection, saved: Extents, file: str) -> None:
    for box, extent in saved.items():
        audit.record(connection, _ACTOR, _ACTION, box, file=file, **extent)


def latest(connection: sa.Connection, box: str) -> dict[str, Any]:
    return audit.latest(connection, _ACTOR, box, _ACTION)
