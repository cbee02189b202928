"""How a browser's session travels.

A browser sends a host's cookies to all its ports, and SameSite counts those as one site. So the cookie is
only half of the secret. The other half is a token in the page's own storage, which no other origin can read.
"""

from starlette.requests import HTTPConnection

from specsort.store.sessions import Secrets

TOKEN_HEADER = "X-Session-Token"
TOKEN_PARAMETER = "session_token"


def cookie_name(request: HTTPConnection) -> str:
    """Two services on one host must not sign each other's users out."""
    port = request.headers["host"].rpartition(":")[2]
    return f"specsort_{port}" if port.isdecimal() else "specsort"


def secrets_of(request: HTTPConnection) -> Secrets | None:
    token = request.headers.get(TOKEN_HEADER)
    if not token and request.scope["method"] == "GET":  # a link cannot set a header
        token = request.query_params.get(TOKEN_PARAMETER)
    cookie = request.cookies.get(cookie_name(request))
    return Secrets(cookie, token) if cookie and token else None
