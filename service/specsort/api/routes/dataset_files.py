"""Adding files to a data set, and a look at them beforehand."""

from typing import Any

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool

from specsort.api import uploads
from specsort.api.access import Manager, TheService
from specsort.api.parameters import FORM, is_upload
from specsort.api.replies import Json
from specsort.api.routes.datasets import ClassCount, Curves, DatasetName, Quantity
from specsort.datasets import Added
from specsort.datasets.drops import Order, add_files
from specsort.datasets.preview import preview
from specsort.datasets.unpacking import MAX_FILES
from specsort_models.errors import DataError

_FIELDS = {
    "label": {"type": "string", "description": "One class for all, whatever the files say."},
    "skip": {
        "type": "string",
        "description": "Files to leave out, one to a line, as the preview names them.",
    },
}
_BODY = {
    "requestBody": {
        "required": True,
        "content": {FORM: {"schema": uploads.form_schema(**_FIELDS, **uploads.REFERENCE_FIELDS)}},
    }
}

router = APIRouter(tags=["training"])


class Group(BaseModel):
    label: str
    spectra: int
    ids: list[str]


class Range(Quantity):
    low: float | None = None
    high: float | None = None


class Preview(BaseModel):
    """With a problem, it has only what was found before that."""

    problem: str | None = None
    file: str | None = Field(default=None, description="The one that the problem lies with.")
    spectra: int = 0
    points: int = 0
    files: int = 0
    unused: list[str] = Field(default=[], description="Second exports, backgrounds and notes.")
    columns: list[str] = []
    numeric_columns: list[str] = Field(default=[], description="Those that could be a `quantity`.")
    quantities: list[Range] = []
    names: list[str] = []
    curves: Curves | None = None
    classes: list[ClassCount] = []
    groups: list[Group] = Field(default=[], description="Some of those that validation keeps together.")
    note: str | None = Field(default=None, description="Which replicates were guessed.")
    added: int = 0
    changed: int = 0
    known: int = 0


@router.post("/datasets/{dataset}/preview", response_model=Preview, openapi_extra=_BODY)
async def preview_files(dataset: DatasetName, request: Request, service: TheService, _: Manager) -> Json:
    """What adding the files would do. Nothing is stored."""
    return Json(await run_in_threadpool(preview, service.database, dataset, await _order(request)))


@router.post("/datasets/{dataset}/files", status_code=201, response_model=Added, openapi_extra=_BODY)
async def add_dataset_files(
    dataset: DatasetName, request: Request, service: TheService, caller: Manager
) -> Any:
    """Tables, zips, or instrument files named `class/file`. They get no result, and none is stored twice."""
    return await run_in_threadpool(add_files, service.database, dataset, await _order(request), caller.name)


async def _order(request: Request) -> Order:
    if not is_upload(request):
        raise DataError("Send the files as a form.")
    upload = await uploads.receive(request, MAX_FILES)
    label, skip = (upload.fields.get(name, "") for name in _FIELDS)
    return Order(upload.files, upload.options, label.strip() or None, set(skip.splitlines()), upload.wanted)
