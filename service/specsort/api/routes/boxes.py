"""Edge boxes as people see them: a hub's list with the models that each is assigned, and a box's own link."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from specsort.api.access import Manager, TheService, Viewer
from specsort.api.schemas import Reason
from specsort.edge import boxes
from specsort.edge.boxes import Box
from specsort.edge.link import LinkState
from specsort.names import check_name
from specsort.store.models import MAX_VERSION

router = APIRouter(tags=["boxes"])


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
    return BoxList(boxes=boxes.every(service.database))


@router.get("/boxes/{box}")
def get_box(box: str, service: TheService, _: Viewer) -> Box:
    return boxes.get(service.database, box)


@router.put("/boxes/{box}/models/{name}")
def assign_model(
    box: str, name: str, service: TheService, caller: Manager, choice: Choice | None = None
) -> Box:
    """Have the box fetch a model, verify it and make it the active one of that name."""
    choice = choice or Choice()
    service.models.unmoved(check_name(name), choice.version)
    return boxes.assign(service.database, box, name, choice.version, caller.name, choice.reason)


@router.delete("/boxes/{box}/models/{name}")
def unassign_model(box: str, name: str, service: TheService, caller: Manager) -> Box:
    """The box keeps the version that it has, and its own managers decide again."""
    return boxes.unassign(service.database, box, name, caller.name)


@router.post("/boxes/{box}/retry")
def retry_refused_records(box: str, service: TheService, _: Manager) -> Box:
    """Ask for the refused records at the box's next check-in."""
    return boxes.retry_refused(service.database, box)
