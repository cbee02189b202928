"""A route takes what its description declares. Anything else is refused, where it would be ignored.

A route that reads its own form declares the fields with `uploads.form_schema`.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from fastapi import Request
from fastapi.dependencies.models import Dependant
from fastapi.routing import APIRoute
from pydantic import TypeAdapter
from starlette.datastructures import FormData, UploadFile

from specsort.api.sessions import TOKEN_PARAMETER
from specsort_models.errors import DataError

FORM = "multipart/form-data"
_EMPTY_BODIES = (b"", b"{}", b"null")


def is_upload(request: Request) -> bool:
    return request.headers.get("content-type", "").lower().startswith(FORM)


async def refuse_undeclared(request: Request) -> None:
    """For every route. JSON fields are left to the route's own schema."""
    route: APIRoute = request.scope["route"]
    if request.scope["query_string"]:
        _check_query(request, route)
    takes_a_body = route.body_field or _declared_body(route)
    if not takes_a_body and (await request.body()).strip() not in _EMPTY_BODIES:
        raise DataError("This route takes no body, so no form or JSON fields.")


def check_form(request: Request, form: FormData) -> None:
    fields = _form_fields(request.scope["route"])
    in_query = [name for name, _ in request.query_params.multi_items() if name in fields]
    _check("form field", [*(name for name, _ in form.multi_items()), *in_query], fields)
    for name, value in form.multi_items():
        if name != "file" and isinstance(value, UploadFile) and fields[name].get("format") != "binary":
            raise DataError(f"The form field {name!r} takes text. Send files in fields named 'file'.")


def _check_query(request: Request, route: APIRoute) -> None:
    known = dict(_query_parameters(route.dependant))
    by_hand = (route.openapi_extra or {}).get("parameters", ())
    known |= {each["name"]: each["schema"] for each in by_hand if each["in"] == "query"}
    if is_upload(request):
        known |= {name: schema for name, schema in _form_fields(route).items() if name != "file"}
    given = [name for name, _ in request.query_params.multi_items() if name != TOKEN_PARAMETER]
    _check("query parameter", given, known)


def _check(kind: str, given: list[str], known: Mapping[str, Any]) -> None:
    for name, times in Counter(given).items():
        if name not in known:
            raise DataError(
                f"There is no {kind} {name[:100]!r}. This route takes: {', '.join(known) or 'none'}."
            )
        if times > 1 and not _is_list(known[name]):
            raise DataError(f"{name!r} is given {times} times, and takes one value.")


def _is_list(declared: Any) -> bool:
    """`declared` is a JSON schema, or a type."""
    schema = declared if isinstance(declared, dict) else TypeAdapter(declared).json_schema()
    return any(choice.get("type") == "array" for choice in schema.get("anyOf", [schema]))


def _query_parameters(dependant: Dependant) -> Iterator[tuple[str, Any]]:
    for field in dependant.query_params:
        yield field.alias, field.field_info.annotation
    for dependency in dependant.dependencies:
        yield from _query_parameters(dependency)


def _declared_body(route: APIRoute) -> dict[str, Any]:
    content: dict[str, Any] = (route.openapi_extra or {}).get("requestBody", {}).get("content", {})
    return content


def _form_fields(route: APIRoute) -> dict[str, Any]:
    form = _declared_body(route).get(FORM)
    return form["schema"]["properties"] if form else {}
