"""Signing a browser in and out."""

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from specsort.api import sessions
from specsort.api.access import TheService, Viewer, bearer_digest
from specsort.disk import reserve
from specsort.errors import UnauthorizedError
from specsort.roles import Role
from specsort.store.sessions import LIFETIME

_COOKIE_PATH = "/api/"

router = APIRouter(tags=["session"])


class Who(BaseModel):
    name: str
    role: Role


class Session(Who):
    expires_at: str
    token: str = Field(description=f"Send it as {sessions.TOKEN_HEADER}; the cookie alone opens nothing.")


@router.post("/session")
def sign_in(request: Request, response: Response, service: TheService, caller: Viewer) -> Session:
    """Trade a key for a cookie and a token, which together stand for it until it is revoked."""
    if not (key_digest := bearer_digest(request.headers)):
        raise UnauthorizedError("Signing in needs the key itself.")
    if caller.role is Role.MANAGER:  # who may have come to set a retention rule
        reserve.spend(service.database)
    made, expires_at = service.sessions.begin(key_digest)
    response.set_cookie(
        sessions.cookie_name(request),
        made.cookie,
        max_age=int(LIFETIME.total_seconds()),
        path=_COOKIE_PATH,
        secure=request.scope["scheme"] == "https" or request.headers.get("origin", "").startswith("https:"),
        httponly=True,
        samesite="strict",
    )
    response.headers["Cache-Control"] = "no-store"
    return Session(name=caller.name, role=caller.role, expires_at=expires_at, token=made.token)


@router.get("/session")
def get_session(caller: Viewer) -> Who:
    return Who(name=caller.name, role=caller.role)


@router.delete("/session", status_code=204)
def sign_out(request: Request, response: Response, service: TheService, _: Viewer) -> None:
    if given := sessions.secrets_of(request):
        service.sessions.end(given)
    response.delete_cookie(sessions.cookie_name(request), path=_COOKIE_PATH)
