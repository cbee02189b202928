"""Who is calling, and whether they may. A route states its role by asking for one of the callers below."""

from collections.abc import Awaitable, Callable
from typing import Annotated

from fastapi import Depends, Request
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.requests import HTTPConnection
from starlette.types import Scope

from specsort.api import sessions
from specsort.errors import ForbiddenError, UnauthorizedError
from specsort.roles import Role
from specsort.service import Service
from specsort.store import keys
from specsort.store.keys import Caller


async def authenticate(service: Service, headers: Headers, scope: Scope) -> Caller:
    digest = bearer_digest(headers) or await _session_key(service, HTTPConnection(scope))
    callers = service.keys.callers
    if caller := callers.peek(digest) or await run_in_threadpool(callers.get, digest):
        return caller
    raise UnauthorizedError(await run_in_threadpool(service.keys.refusal, digest))


def bearer_digest(headers: Headers) -> str | None:
    scheme, _, secret = headers.get("authorization", "").partition(" ")
    return keys.digest(secret.strip()) if scheme.lower() == "bearer" and secret.strip() else None


async def _session_key(service: Service, request: HTTPConnection) -> str:
    if not (given := sessions.secrets_of(request)):
        raise UnauthorizedError("Send a key in the header 'Authorization: Bearer KEY', or sign in.")
    known = service.sessions.key_digests
    if digest := known.peek(given.digest) or await run_in_threadpool(known.get, given.digest):
        return digest
    raise UnauthorizedError("This session has ended. Sign in again.")


def require(request: Request, role: Role) -> Caller:
    caller: Caller = request.scope["user"]
    if not caller.role.covers(role):
        raise ForbiddenError(
            f"This needs the role {role}; the key {caller.name!r} has the role {caller.role}."
        )
    return caller


def _with_role(role: Role) -> Callable[[Request], Awaitable[Caller]]:
    async def caller(request: Request) -> Caller:
        return require(request, role)

    return caller


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


TheService = Annotated[Service, Depends(_service)]
Viewer = Annotated[Caller, Depends(_with_role(Role.VIEWER))]
Operator = Annotated[Caller, Depends(_with_role(Role.OPERATOR))]
Manager = Annotated[Caller, Depends(_with_role(Role.MANAGER))]
Edge = Annotated[Caller, Depends(_with_role(Role.EDGE))]
