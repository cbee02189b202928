"""What every request passes before a route sees it: the Host check, the key, and limits of size and time."""

import asyncio
import ipaddress
import re
import socket
import time
from urllib.parse import urlsplit

import structlog
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from specsort import metrics
from specsort.api import crowding, parameters, problems
from specsort.api.access import authenticate
from specsort.api.routes import classify
from specsort.errors import RequestError, UnavailableError
from specsort.service import Service
from specsort_models.errors import LimitError

MIB = 2**20
MAX_BODY_BYTES = 64 * MIB
MAX_BYTES_IN_FLIGHT = 192 * MIB
# A bench's own requests are let in even while large uploads fill the allowance.
_SMALL_BODY_BYTES = MIB // 8
MAX_REQUESTS_IN_FLIGHT = 1000

_NEED_A_KEY = ("/api/", "/metrics")
_CLASSIFY = re.compile(r"/api/v1/models/([^/]+)/classify")
_TOO_LARGE = f"A request body may have at most {MAX_BODY_BYTES // MIB} MiB."
_OVERLOADED = "The service has too many requests in hand. Try again."
_SAFETY_HEADERS = [(b"x-content-type-options", b"nosniff"), (b"x-frame-options", b"SAMEORIGIN")]

log = structlog.get_logger(__name__)


class Gateway:
    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app, self._service = app, service
        names = ["localhost", socket.gethostname(), service.settings.host, *service.settings.allowed_hosts]
        self._names = {name.lower() for name in names}
        self._last_good_host: str | None = None
        self._requests = self._bytes = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, status, received = time.perf_counter(), 500, 0
        direct = _CLASSIFY.fullmatch(scope["path"]) if scope["method"] == "POST" else None

        async def receive_within_limits() -> Message:
            nonlocal received
            message = await (receive() if crowding.WHOLE in scope else _unless_stalled(receive))
            size = len(message.get("body", b""))
            received += size
            self._bytes += size
            # FastAPI lets only an HTTPException out of its body parser.
            if received > MAX_BODY_BYTES:
                raise HTTPException(413, _TOO_LARGE)
            if self._bytes > MAX_BYTES_IN_FLIGHT and received > _SMALL_BODY_BYTES:
                raise HTTPException(503, _OVERLOADED)
            return message

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], *_SAFETY_HEADERS]
            await send(message)

        self._requests += 1
        try:
            try:
                await self._admit(scope)
                reply = (
                    await self._classify(direct[1], Request(scope, receive_within_limits))
                    if direct
                    else self._app
                )
            except Exception as error:
                await problems.from_error(error)(scope, receive, send_with_headers)
                if not isinstance(error, problems.EXPECTED):
                    raise
            else:
                await reply(scope, receive_within_limits, send_with_headers)
        finally:
            self._requests -= 1
            self._bytes -= received
            operation = "classify" if direct else getattr(scope.get("route"), "name", None) or "other"
            metrics.request_timer(operation, status).observe(time.perf_counter() - started)
            if status >= 400:
                log.info("request refused", method=scope["method"], path=scope["path"], status=status)

    async def _classify(self, model: str, request: Request) -> Response:
        request.scope["route"] = classify.ROUTE
        await parameters.refuse_undeclared(request)
        return await classify.classify(model, request, self._service)

    async def _admit(self, scope: Scope) -> None:
        headers = Headers(scope=scope)
        self._check_host(headers.get("host", ""))
        if self._requests > MAX_REQUESTS_IN_FLIGHT:
            raise UnavailableError(_OVERLOADED)
        if scope["path"].startswith(_NEED_A_KEY):
            scope["user"] = await authenticate(self._service, headers, scope)
        if int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
            raise LimitError(_TOO_LARGE)

    def _check_host(self, host: str) -> None:
        """Refuse names that are not ours, as another site's page can point its own name at this machine."""
        if host == self._last_good_host:
            return
        try:
            name = urlsplit(f"//{host}").hostname or ""
            if name not in self._names:
                ipaddress.ip_address(name)
        except ValueError:
            raise RequestError(f"The host {host!r} is not in the setting allowed_hosts.") from None
        self._last_good_host = host


async def _unless_stalled(receive: Receive) -> Message:
    """A cut link sends no word that it is cut, and its request would keep its share of the limits."""
    try:
        async with asyncio.timeout(crowding.STALL_SECONDS):
            return await receive()
    except TimeoutError:
        reason = f"Nothing more of the request came for {crowding.STALL_SECONDS:g} s. Send it again."
        raise HTTPException(408, reason, {"Connection": "close"}) from None
