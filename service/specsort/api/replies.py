"""Responses that several routes give."""

import re
from typing import Any
from urllib.parse import quote

import orjson
from fastapi import Response
from fastapi.responses import StreamingResponse


class Json(Response):
    """Skips FastAPI's validation of the reply. Arrays become lists, and non-finite numbers null."""

    media_type = "application/json"

    def render(self, content: Any) -> bytes:
        return orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY)


class Download(Response):
    """Bytes to save, which a browser never shows as a page."""

    media_type = "application/octet-stream"


class EventStream(StreamingResponse):
    media_type = "text/event-stream"


# Neither a browser nor a proxy may hold events back.
UNBUFFERED = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}


def attachment(file_name: str) -> dict[str, str]:
    """The header that offers a reply under a name, without any folder in it."""
    name = quote(re.split(r"[/\\]", file_name)[-1], safe="")
    return {"Content-Disposition": f"attachment; filename*=UTF-8''{name}"}
