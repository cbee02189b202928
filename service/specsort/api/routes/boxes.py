"""Edge boxes as people see them: a hub's list with the models that each is assigned, and a box's own link."""

from datetime import UTC, datetime, timedelta
from typing import Any, Literal

import sqlalchemy as sa
from fastapi import APIRouter
from pydantic import BaseModel, Field

from specsort.api.access import Manager, TheService, Viewer
from specsort.api.schemas import Reason
from specsort.edge.link import LinkState
from specsort.edge.messages import AssignedModel, BoxInstrument
from specsort.store import boxes, checks, forwarding
from specsort.store.columns import timestamp
from specsort.store.models import MAX_VERSION, check_name

_OFFLINE_AFTER = timedelta(seconds=30)
_REFUSALS_SHOWN = 20

router = APIRouter(tags=["boxes"])


class Refusal(BaseModel):
    kind: str
    id: str
    records: int
    reason: str
    refused_at: str


class Box(BaseModel):
    name: str
    status: Literal["online", "offline", "never_seen"]
    last_contact: str | None
    release: str | None = None
    backlog: int | None = Field(default=None, description="Records that waited at its last check-in.")
    oldest_waiting: str | None = None
    instruments: list[BoxInstrument] = []
    on_hold: list[str] = Field(description="Its instruments whose results are held, as far as the hub knows.")
    models: list[AssignedModel]
    refused: int = Field(description="Records that the hub would not take. They are still on the box.")
    refusals: list[Refusal]


class BoxList(BaseModel):
    boxes: list[Box]


class OwnLink(BaseModel):
    link: LinkState | None


class Choice(Reason):
    version: int | None = Field(
        default=None, ge=1, le=MAX_VERSION, strict=True, description="null follows the active version."
    )


@router.get("/link")
def get_link(service: TheService, _: Viewer) -> OwnLink:
    """This service's link to its hub, if it has one."""
    return OwnLink(link=service.link.state() if service.link else None)


@router.get("/boxes")
def list_boxes(service: TheService, _: Viewer) -> BoxList:
    """One box for each key with the role edge."""
    with service.database.read() as connection:
        return BoxList(boxes=[_view(connection, row) for row in boxes.every(connection)])


@router.get("/boxes/{box}")
def get_box(box: str, service: TheService, _: Viewer) -> Box:
    with service.database.read() as connection:
        return _view(connection, boxes.get(connection, box))


@router.put("/boxes/{box}/models/{name}")
def assign_model(
    box: str, name: str, service: TheService, caller: Manager, choice: Choice | None = None
) -> Box:
    """Have the box fetch a model, verify it and make it the active one of that name."""
    choice = choice or Choice()
    service.models.get(check_name(name), choice.version)
    with service.database.write() as connection:
        row = boxes.get(connection, box)
        boxes.assign(connection, box, name, choice.version, caller.name, choice.reason)
        return _view(connection, row)


@router.delete("/boxes/{box}/models/{name}")
def unassign_model(box: str, name: str, service: TheService, caller: Manager) -> Box:
    """The box keeps the version that it has, and its own managers decide again."""
    with service.database.write() as connection:
        row = boxes.get(connection, box)
        boxes.unassign(connection, box, name, caller.name)
        return _view(connection, row)


@router.post("/boxes/{box}/retry")
def retry_refused_records(box: str, service: TheService, _: Manager) -> Box:
    """Ask for the refused records at the box's next check-in."""
    with service.database.write() as connection:
        forwarding.make_refusals_due(connection, box)
        return _view(connection, boxes.get(connection, box))


def _view(connection: sa.Connection, row: sa.Row[Any]) -> Box:
    report = row.report or {"models": []}
    states = {(each["name"], each["sha256"]): each for each in report["models"]}
    online = row.last_contact and row.last_contact > timestamp(datetime.now(UTC) - _OFFLINE_AFTER)
    facts = {
        "name": row.name,
        "status": "online" if online else "offline" if row.last_contact else "never_seen",
        "last_contact": row.last_contact,
        "models": [
            states.get((each["name"], each["sha256"]), {"state": "pending"}) | each
            for each in boxes.assigned(connection, row.name)
        ],
        "on_hold": [
            each["id"]
            for each in report.get("instruments", ())
            if checks.standing(connection, f"{row.name}/{each['id']}").open_hold
        ],
        "refused": forwarding.count_refused(connection, row.name),
        "refusals": forwarding.first_refusals(connection, row.name, _REFUSALS_SHOWN),
    }
    return Box.model_validate(report | facts)
