"""Reading results: one at a time, by polling, or as a stream."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Annotated, Literal

import orjson
from fastapi import APIRouter, Header, Query, Request
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from specsort.api import schemas
from specsort.api.access import TheService, Viewer, authenticate
from specsort.api.replies import UNBUFFERED, EventStream, Json
from specsort.errors import RequestError
from specsort.records import Result
from specsort.service import Service
from specsort.store import results
from specsort.store.columns import MAX_SERIAL

MAX_PAGE = 1000
_POLL_SECONDS = 0.2
_KEEP_ALIVE_SECONDS = 15

Cursor = Annotated[int, Field(ge=0, le=MAX_SERIAL)]
After = Annotated[Cursor | Literal["latest", ""], Query(description="A reply's `next`; 0 is the start.")]

router = APIRouter(tags=["results"])


class ResultPage(schemas.Results):
    next: int


@router.get("/results", response_model=ResultPage)
def poll_results(
    service: TheService, _: Viewer, after: After = 0, limit: Annotated[int, Query(ge=1, le=MAX_PAGE)] = 100
) -> Json:
    """Results after a cursor, oldest first. Following `next` gives every result exactly once."""
    page, cursor = _page(service, after, limit)
    return Json({"results": [result for _, result in page], "next": cursor})


@router.get("/results/{result_id}", response_model=Result)
def get_result(result_id: str, service: TheService, _: Viewer) -> Json:
    return Json(results.get(service.database, result_id))


@router.get("/events", response_class=EventStream)
async def stream_results(
    request: Request,
    service: TheService,
    _: Viewer,
    after: After = 0,
    last_event_id: Annotated[Cursor | None, Header()] = None,
) -> EventStream:
    """The same as polling, as server-sent events. An event's id is its cursor, so a client can resume."""

    async def events(page: list[tuple[int, Result]], cursor: int) -> AsyncIterator[bytes]:
        last_sent = float("-inf")
        # A revoked key or a lost database ends the stream; the client's next request learns which.
        with suppress(RequestError):
            while not service.stopping.is_set():
                if page or time.monotonic() - last_sent > _KEEP_ALIVE_SECONDS:
                    lines = (b"id: %d\ndata: %b\n\n" % (seq, orjson.dumps(result)) for seq, result in page)
                    yield b"".join(lines) or b": waiting\n\n"
                    last_sent = time.monotonic()
                if len(page) < MAX_PAGE:
                    await asyncio.sleep(_POLL_SECONDS)
                await authenticate(service, request.headers, request.scope)
                page, cursor = await run_in_threadpool(_page, service, cursor, MAX_PAGE)

    first = await run_in_threadpool(
        _page, service, after if last_event_id is None else last_event_id, MAX_PAGE
    )
    return EventStream(events(*first), headers=UNBUFFERED)


def _page(service: Service, after: int | str, limit: int) -> tuple[list[tuple[int, Result]], int]:
    cursor = results.latest_cursor(service.database) if after == "latest" else int(after or 0)
    page = results.after(service.database, cursor, limit)
    return page, page[-1][0] if page else cursor
