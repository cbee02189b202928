"""Following a cursor: its parameters, waiting for a commit, and server-sent events."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Annotated, Any, Literal

import orjson
from fastapi import Header, Query, Request
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from specsort.api.access import authenticate
from specsort.api.replies import UNBUFFERED, EventStream
from specsort.errors import RequestError
from specsort.service import Service
from specsort.store.columns import MAX_SERIAL
from specsort.store.feed import POLL_SECONDS

MAX_PAGE = 1000
_KEEP_ALIVE_SECONDS = 15
# Under load, a reader that woke for every commit would take the interpreter from intake.
_LEAST_PAUSE_SECONDS = 0.02

Cursor = Annotated[int, Field(ge=0, le=MAX_SERIAL)]
After = Annotated[Cursor | Literal["latest", ""], Query(description="A reply's `next`; 0 is the start.")]
Limit = Annotated[int, Query(ge=1, le=MAX_PAGE)]
LastEventId = Annotated[Cursor | None, Header()]
# Records with their cursors, and the cursor to go on from.
Page = tuple[Sequence[tuple[int, Any]], int]
Read = Callable[[int | str, int], Page]


async def wait_for_page(service: Service, read: Read, after: int | str, limit: int, seconds: float) -> Page:
    """The next page, which is empty only if nothing came in that time."""
    end = time.monotonic() + seconds
    with _commits(service) as committed:
        while True:
            committed.clear()
            entries, after = await run_in_threadpool(read, after, limit)
            if entries or time.monotonic() >= end or service.stopping.is_set():
                return entries, after
            await _pause(committed)


async def stream(
    request: Request,
    service: Service,
    read: Read,
    after: int | str,
    last_event_id: int | None,
    *,
    tells_place: bool = False,
) -> EventStream:
    """`tells_place` gives an id while nothing comes, so that a client cut off meanwhile misses no event."""

    async def events(entries: Sequence[tuple[int, Any]], cursor: int) -> AsyncIterator[bytes]:
        last_sent = float("-inf")
        # A revoked key or a lost database ends the stream; the client's next request learns which.
        with suppress(RequestError), _commits(service) as committed:
            while not service.stopping.is_set():
                if entries or time.monotonic() - last_sent > _KEEP_ALIVE_SECONDS:
                    lines = (b"id: %d\ndata: %b\n\n" % (at, orjson.dumps(record)) for at, record in entries)
                    place = b"id: %d\n" % cursor if tells_place else b""
                    yield b"".join(lines) or b": waiting\n%b\n" % place
                    last_sent = time.monotonic()
                if len(entries) < MAX_PAGE:
                    await _pause(committed)
                await authenticate(service, request.headers, request.scope)
                committed.clear()
                entries, cursor = await run_in_threadpool(read, cursor, MAX_PAGE)

    first = await run_in_threadpool(read, after if last_event_id is None else last_event_id, MAX_PAGE)
    return EventStream(events(*first), headers=UNBUFFERED)


@contextmanager
def _commits(service: Service) -> Iterator[asyncio.Event]:
    loop, committed = asyncio.get_running_loop(), asyncio.Event()

    def wake() -> None:
        if not committed.is_set():
            with suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(committed.set)

    with service.database.waking(wake):
        yield committed


async def _pause(committed: asyncio.Event) -> None:
    await asyncio.sleep(_LEAST_PAUSE_SECONDS)
    with suppress(TimeoutError):
        await asyncio.wait_for(committed.wait(), POLL_SECONDS)
