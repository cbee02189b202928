"""A box that was replaced or restored may lack its standards. It must not then judge unmoved."""

from collections.abc import Iterable

from pydantic import BaseModel

from specsort.records import Id, Timestamp
from specsort.standards.deciding import ACCEPTED, UNDONE
from specsort.store import audit, standards
from specsort.store.database import Connection, Database, reads


class Acceptance(BaseModel):
    """Of the standardisation that is in force, as far as the hub knows."""

    id: Id
    instrument: str
    paired: bool
    at: Timestamp
    by: str
    reason: str


def on_hub(connection: Connection, box: str, instruments: Iterable[str]) -> list[Acceptance]:
    found: dict[str, Acceptance] = {}  # by id, as a new box may give two instruments the names that one had
    for name in instruments:
        entries = standards.audited(connection, f"{box}/{name}", ACCEPTED, UNDONE)
        undone = {entry.details["standardisation"] for entry in entries if entry.action == UNDONE}
        for entry in [entry for entry in entries if entry.details["standardisation"] not in undone][-1:]:
            found[entry.details["standardisation"]] = Acceptance(
                id=entry.details["standardisation"],
                instrument=name,
                paired=entry.details["paired"],
                at=entry.created_at,
                by=entry.actor.removeprefix(f"{box}/"),
                reason=entry.reason,
            )
    return list(found.values())


def note(database: Database, in_force: list[Acceptance]) -> bool:
    """Put those that are lost in force without their standards, so that no version can be moved."""
    if not _lost(database, in_force):
        return False
    with database.write() as connection:
        for each in _lost(connection, in_force):
            accepted = each.model_dump(include={"at", "by", "reason"}) | {"lost": True}
            standards.put_back(connection, each.id, each.instrument, accepted, paired=each.paired)
            audit.record(connection, "hub", "standards found lost", each.instrument, standardisation=each.id)
    return True


@reads
def _lost(connection: Connection, in_force: list[Acceptance]) -> list[Acceptance]:
    def is_lost(theirs: Acceptance) -> bool:
        own = standards.of_instrument(connection, theirs.instrument, "accepted", "undone")
        return not any(
            row.id == theirs.id or (row.state == "accepted" and row.accepted["at"] > theirs.at) for row in own
        )

    return list(filter(is_lost, in_force))
