"""JSON can spell half of a surrogate pair, which is no character: no database or reply could hold it."""

import json

from fastapi import Request

from specsort_models.errors import DataError


async def refuse_broken_text(request: Request) -> None:
    """For routes whose JSON FastAPI has parsed. The others use parsers that refuse it themselves."""
    if (
        request.scope["route"].body_field is None
        or "json" not in request.headers.get("content-type", "").lower()
    ):
        return
    try:
        if await request.body():
            json.dumps(await request.json(), ensure_ascii=False).encode()
    except (ValueError, RecursionError):
        raise DataError("The body is not JSON with valid Unicode text.") from None
