"""The feed: results, verdicts, holds and instruments' states, by polling or as a stream."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Request
from pydantic import BaseModel, Field

from specsort.api.access import TheService, Viewer
from specsort.api.following import After, LastEventId, Limit, Page, stream, wait_for_page
from specsort.api.replies import EventStream, Json
from specsort.records import Event, EventType
from specsort.service import Service
from specsort.store import feed

Types = Annotated[list[EventType] | None, Query(alias="type", description="Once for each; all by default.")]
Wait = Annotated[float, Query(ge=0, le=25, description="Seconds to wait for an event, if there is none.")]

router = APIRouter(tags=["feed"])


class FeedPage(BaseModel):
    events: list[Event]
    cursors: list[int] = Field(description="The cursor that follows each event.")
    next: int


@router.get("/feed", response_model=FeedPage)
async def poll_feed(
    service: TheService, _: Viewer, after: After = 0, types: Types = None, limit: Limit = 100, wait: Wait = 0
) -> Json:
    """Events after a cursor, oldest first. Following `next` gives every event exactly once."""
    entries, cursor = await wait_for_page(service, partial(_page, service, types), after, limit, wait)
    return Json(
        {"events": [event for _, event in entries], "cursors": [at for at, _ in entries], "next": cursor}
    )


@router.get("/feed/events", response_class=EventStream)
async def stream_feed(
    request: Request,
    service: TheService,
    _: Viewer,
    after: After = 0,
    types: Types = None,
    last_event_id: LastEventId = None,
) -> EventStream:
    """The same as server-sent events, whose ids are cursors."""
    return await stream(
        request, service, partial(_page, service, types), after, last_event_id, tells_place=True
    )


def _page(service: Service, types: list[EventType] | None, after: int | str, limit: int) -> Page:
    cursor = feed.latest(service.database) if after == "latest" else int(after or 0)
    return feed.after(service.database, cursor, limit, types or ())
