"""A hub's boxes as people see them, and the models that each is assigned."""

from datetime import UTC, datetime, timedelta
from typing import Literal

from pydantic import BaseModel, Field

from specsort.edge.messages import AssignedModel, BoxDisk, BoxInstrument
from specsort.edge.model_use import BoxModel, NumberedInstrument, use_of, with_hubs_number
from specsort.lab.verdict import doubt_of
from specsort.store import awaited, boxes, checks, forwarding, samples
from specsort.store.columns import timestamp
from specsort.store.database import Connection, Row, reads, writes

_OFFLINE_AFTER = timedelta(seconds=30)
_REFUSALS_SHOWN = 20


class Refusal(BaseModel):
    kind: str
    id: str
    records: int
    reason: str
    refused_at: str


class Doubted(BaseModel):
    id: str
    sample: str
    reason: str


class Box(BaseModel):
    name: str
    status: Literal["online", "offline", "never_seen"]
    last_contact: str | None
    release: str | None = None
    backlog: int | None = Field(default=None, description="Records that waited at its last check-in.")
    oldest_waiting: str | None = None
    disk: BoxDisk | None = Field(default=None, description="At its last check-in.")
    instruments: list[NumberedInstrument]
    on_hold: list[str] = Field(description="Its instruments whose results are held, as far as the hub knows.")
    doubted: list[Doubted] = Field(description="Its samples that are on hold over their worklist entry.")
    models: list[BoxModel]
    refused: int = Field(description="Records that the hub would not take. They are still on the box.")
    refusals: list[Refusal]


@reads
def every(connection: Connection) -> list[Box]:
    return [_view(connection, row) for row in boxes.every(connection)]


@reads
def get(connection: Connection, box: str) -> Box:
    return _view(connection, boxes.get(connection, box))


@writes
def assign(
    connection: Connection, box: str, name: str, version: int | None, actor: str, reason: str | None
) -> Box:
    row = boxes.get(connection, box)
    boxes.assign(connection, box, name, version, actor, reason)
    return _view(connection, row)


@writes
def unassign(connection: Connection, box: str, name: str, actor: str) -> Box:
    row = boxes.get(connection, box)
    boxes.unassign(connection, box, name, actor)
    return _view(connection, row)


@writes
def retry_refused(connection: Connection, box: str) -> Box:
    forwarding.make_refusals_due(connection, box)
    return get(connection, box)


def is_online(row: Row) -> bool:
    return (row.last_contact or "") > timestamp(datetime.now(UTC) - _OFFLINE_AFTER)


def _view(connection: Connection, row: Row) -> Box:
    report = row.report or {"models": []}
    states = {(each["name"], each["sha256"]): each for each in report["models"]}
    assigned = [
        AssignedModel(**states.get((each["name"], each["sha256"]), {"state": "pending"}) | each)
        for each in boxes.assigned(connection, row.name)
    ]
    instruments = [BoxInstrument(**each) for each in report.get("instruments", ())]
    facts = {
        "name": row.name,
        "status": "online" if is_online(row) else "offline" if row.last_contact else "never_seen",
        "last_contact": row.last_contact,
        "instruments": [with_hubs_number(connection, each, assigned) for each in instruments],
        "models": [use_of(model, instruments) for model in assigned],
        "on_hold": [
            each["id"]
            for each in report.get("instruments", ())
            if checks.status(connection, f"{row.name}/{each['id']}").open_hold
        ],
        "doubted": [
            Doubted(id=sample.row.id, sample=sample.row.sample, reason=reason)
            for sample in samples.with_ids(connection, awaited.disputed(connection))
            if samples.box_of(connection, sample.row) == row.name and (reason := doubt_of(connection, sample))
        ],
        "refused": forwarding.count_refused(connection, row.name),
        "refusals": forwarding.first_refusals(connection, row.name, _REFUSALS_SHOWN),
    }
    return Box.model_validate(report | facts)
