"""The dashboard: static files that use the REST API as any other client does."""

import mimetypes
from pathlib import Path

from fastapi import FastAPI
from starlette.requests import Request
from starlette.responses import Response
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; font-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    # The browser then refuses to read any string as HTML.
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
# With no-cache a browser asks before it uses its copy, so an upgrade never mixes two versions' modules.
_HEADERS = {"Content-Security-Policy": _POLICY, "Cache-Control": "no-cache", "Referrer-Policy": "same-origin"}


class _Files(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(_HEADERS)
        return response


def install(app: FastAPI) -> None:
    # The Windows registry may call .js plain text, which browsers refuse to run.
    mimetypes.add_type("text/javascript", ".js")
    files = _Files(directory=Path(__file__).parent / "static")

    async def dashboard(request: Request) -> Response:
        return await files.get_response("index.html", request.scope)

    app.add_route("/", dashboard, include_in_schema=False)
    app.mount("/static", files, name="dashboard_file")
