"""Errors as RFC 9457 problems."""

import errno
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartException
from starlette.requests import ClientDisconnect

from specsort.api.replies import Json
from specsort.errors import RequestError, describe_faults
from specsort_models.errors import DataError, InstrumentError, LimitError, SpecsortError

MEDIA_TYPE = "application/problem+json"
EXPECTED = (SpecsortError, MultiPartException, HTTPException, RequestValidationError, ClientDisconnect)
_STATUSES = {LimitError: 413, DataError: 422, InstrumentError: 503}
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "1"},
    # Uvicorn drops the connection after a failure, and with it a request that an unwarned client sends next.
    500: {"Connection": "close"},
    503: {"Retry-After": "1"},
}


class Problem(BaseModel):
    type: str
    title: str
    status: int
    detail: str


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None, **more: Any) -> Json:
    text = detail.encode(errors="replace").decode()  # it may quote a name that is not valid Unicode
    body = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status, "detail": text}
    return Json(body | more, status, headers or _HEADERS.get(status), MEDIA_TYPE)


def from_error(error: Exception) -> Json:
    match error:
        case RequestError():
            return problem(error.status, str(error))
        case SpecsortError():
            return problem(
                next((s for kind, s in _STATUSES.items() if isinstance(error, kind)), 500), str(error)
            )
        case HTTPException():
            return problem(error.status_code, error.detail, error.headers)
        case RequestValidationError():
            return problem(422, describe_faults(error.errors()))
        case OSError(errno=errno.ENOSPC | errno.EDQUOT):  # a long upload goes through a temporary file
            return problem(503, "The service's disk is full. Try again.")
        case MultiPartException():
            return problem(400, error.message)
        case ClientDisconnect():
            return problem(400, "The connection closed before the request was whole.")
    return problem(500, "The service failed unexpectedly; its log has the cause.")


def install(app: FastAPI) -> None:
    async def handle(_: Request, error: Exception) -> Json:
        return from_error(error)

    for kind in (*EXPECTED, Exception):
        app.add_exception_handler(kind, handle)
