"""Files sent as a multipart form, with the options for reading them."""

from dataclasses import dataclass
from typing import Any

from fastapi import Request
from pydantic import TypeAdapter, ValidationError
from starlette.datastructures import UploadFile

from specsort.api.parameters import FORM, check_form
from specsort.errors import describe_faults
from specsort_drivers.formats import Wanted
from specsort_drivers.read_options import ReadOptions
from specsort_models.errors import DataError

MAX_FILES = 1000
_OPTIONS = TypeAdapter(ReadOptions)
REFERENCE_FIELDS = {
    "quantity": {
        "type": "array",
        "items": {"type": "string"},
        "description": "A column of reference values. A unit may follow its name, as in `fat (%)`.",
    },
    "values": {"type": "string", "format": "binary", "description": "A table of values by sample id."},
}


def form_schema(**fields: object) -> dict[str, Any]:
    """For the OpenAPI description of a route that reads its files itself, with its own further fields."""
    files = {"type": "array", "items": {"type": "string", "format": "binary"}}
    properties = {"file": files, **fields, **_OPTIONS.json_schema()["properties"]}
    return {"type": "object", "required": ["file"], "properties": properties}


def json_or_form(schema: dict[str, Any], **fields: object) -> dict[str, Any]:
    content = {"application/json": {"schema": schema}, FORM: {"schema": form_schema(**fields)}}
    return {"requestBody": {"content": content}}


FILES = {"required": True, "content": {FORM: {"schema": form_schema()}}}


@dataclass(frozen=True)
class Upload:
    files: list[tuple[str, bytes]]
    # The form's text fields and the query's parameters.
    fields: dict[str, str]
    options: ReadOptions
    wanted: Wanted | None = None


async def receive(request: Request, most_files: int = MAX_FILES) -> Upload:
    async with request.form(max_files=most_files) as form:
        sent = [part for part in form.getlist("file") if isinstance(part, UploadFile)]
        if not sent or len(sent) < len(form.getlist("file")):
            raise DataError("The form has no file in a field named 'file'. With curl, write -F file=@PATH.")
        check_form(request, form)
        files = [(part.filename or "upload", await part.read()) for part in sent]
        given = [*request.query_params.multi_items(), *form.multi_items()]
        table = form.get("values")
        values = (table.filename or "values", await table.read()) if isinstance(table, UploadFile) else None
    fields = {name: value for name, value in given if isinstance(value, str) and value}
    if "values" in fields:
        raise DataError("The field 'values' takes a file. With curl, write -F values=@PATH.")
    names = [text for name, text in given if name == "quantity" and isinstance(text, str) and text.strip()]
    wanted = Wanted(names, values) if names or values else None
    try:
        return Upload(files, fields, _OPTIONS.validate_python(fields), wanted)
    except ValidationError as error:
        raise DataError(describe_faults(error.errors())) from None
