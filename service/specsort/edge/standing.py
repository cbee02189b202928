"""Holds and schedules that a hub knows, for a box that was restored or replaced and has lost them."""

from collections.abc import Iterable
from typing import Any, Literal

from pydantic import BaseModel

from specsort.edge.events import check_details
from specsort.lab import announcing
from specsort.records import Id, Timestamp
from specsort.store import audit, checks
from specsort.store.database import Connection, Database


class Standing(BaseModel):
    """One of the box's own events, as it had it."""

    id: Id
    created_at: Timestamp
    actor: str
    instrument: str
    kind: Literal["hold", "schedule"]
    details: dict[str, Any]


def on_hub(connection: Connection, box: str, instruments: Iterable[str]) -> list[Standing]:
    found: dict[str, Standing] = {}  # by id, as a new box may give two instruments the names that one had
    for name in instruments:
        there = f"{box}/{name}"
        for event in [checks.status(connection, there).schedule, *checks.open_holds(connection, there)]:
            if event:
                own = {"instrument": name, "actor": event.actor.removeprefix(f"{box}/")}
                found[event.id] = Standing(**event._asdict() | own)
    return list(found.values())


def take_back(database: Database, standing: list[Standing]) -> None:
    """Under their own ids, so that a release here ends the hub's hold too."""
    with database.read() as connection:
        if not _lost(connection, standing):
            return
    with database.write() as connection:
        for event in _lost(connection, standing):
            check_details([row := event.model_dump()])
            checks.put_back(connection, row)
            if event.kind == "hold":
                announcing.hold_began(connection, event.id)
            audit.record(connection, "hub", f"{event.kind} taken back", event.instrument, event=event.id)


def _lost(connection: Connection, standing: list[Standing]) -> list[Standing]:
    def outdated(event: Standing) -> bool:
        own = checks.status(connection, event.instrument).schedule
        return event.kind == "schedule" and own is not None and own.created_at > event.created_at

    known = checks.known(connection, (event.id for event in standing))
    return [event for event in standing if event.id not in known and not outdated(event)]
