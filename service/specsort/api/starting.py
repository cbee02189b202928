"""Answering while a service is still being set up: its page shows the progress, and API requests wait."""

import asyncio

from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from specsort.api import problems
from specsort.errors import UnavailableError

_PAUSE_SECONDS = 0.05


class Starting:
    """The set-up tells it how far it is, from any thread."""

    def __init__(self) -> None:
        self.ready = self.abandoned = False
        self._progress: dict[str, object] = {"done": 0, "total": 1, "what": "Starting"}

    def report(self, done: int, total: int, what: str) -> None:
        self._progress = {"done": done, "total": total, "what": what}

    def around(self, app: ASGIApp) -> ASGIApp:
        async def answer(scope: Scope, receive: Receive, send: Send) -> None:
            path, reply = scope["path"], app
            if path == "/starting":
                reply = JSONResponse({"ready": self.ready, **self._progress})
            elif path == "/" and not self.ready:
                scope = {**scope, "path": "/static/starting.html"}
            elif path.startswith("/api/") and not await self._becomes_ready():
                reply = problems.from_error(UnavailableError("The service stopped before it was ready."))
            await reply(scope, receive, send)

        return answer

    async def _becomes_ready(self) -> bool:
        while not (self.ready or self.abandoned):
            await asyncio.sleep(_PAUSE_SECONDS)
        return self.ready
