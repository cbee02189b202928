"""Reading results: one at a time, by polling, or as a stream."""

from functools import partial

from fastapi import APIRouter, Request

from specsort.api import schemas
from specsort.api.access import TheService, Viewer
from specsort.api.following import After, LastEventId, Limit, Page, stream
from specsort.api.replies import EventStream, Json
from specsort.records import Result
from specsort.service import Service
from specsort.store import results

router = APIRouter(tags=["results"])


class ResultPage(schemas.Results):
    next: int


@router.get("/results", response_model=ResultPage)
def poll_results(service: TheService, _: Viewer, after: After = 0, limit: Limit = 100) -> Json:
    """Results after a cursor, oldest first. Following `next` gives every result exactly once."""
    page, cursor = _page(service, after, limit)
    return Json({"results": [result for _, result in page], "next": cursor})


@router.get("/results/{result_id}", response_model=Result)
def get_result(result_id: str, service: TheService, _: Viewer) -> Json:
    return Json(results.get(service.database, result_id))


@router.get("/events", response_class=EventStream)
async def stream_results(
    request: Request, service: TheService, _: Viewer, after: After = 0, last_event_id: LastEventId = None
) -> EventStream:
    """The same as polling, as server-sent events. An event's id is its cursor, so a client can resume."""
    return await stream(request, service, partial(_page, service), after, last_event_id)


def _page(service: Service, after: int | str, limit: int) -> Page:
    cursor = results.latest_cursor(service.database) if after == "latest" else int(after or 0)
    page = results.after(service.database, cursor, limit)
    return page, page[-1][0] if page else cursor
