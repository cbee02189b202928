"""The worklist: the samples that a LIMS or a person has announced."""

from typing import Annotated

from fastapi import APIRouter, Query, Request
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool

from specsort.api import uploads
from specsort.api.access import Operator, TheService, Viewer
from specsort.api.following import Cursor, Limit
from specsort.api.parameters import is_upload
from specsort.lab import worklist, worklist_table
from specsort.lab.orders import Entry
from specsort.lab.worklist import MAX_ENTRIES, Page, Posted
from specsort.service import Service
from specsort.store.worklist import State
from specsort_models.errors import DataError

router = APIRouter(tags=["worklist"])


class Worklist(BaseModel, extra="forbid"):
    samples: list[Entry] = Field(max_length=MAX_ENTRIES)


@router.post("/worklist")
def post_worklist(given: Worklist, service: TheService, caller: Operator) -> Posted:
    """Add samples, or correct those that wait. Posting the list again doubles nothing."""
    return worklist.post(service.database, given.samples, caller.name)


@router.post("/worklist/file", openapi_extra={"requestBody": uploads.FILES})
async def upload_worklist(request: Request, service: TheService, caller: Operator) -> Posted:
    """The same from tables, with headings such as sample, lot, claimed, reference, fat min and fat max."""
    if not is_upload(request):
        raise DataError("Send the file as a form.")
    return await run_in_threadpool(_post_files, service, await uploads.receive(request), caller.name)


@router.get("/worklist")
def list_worklist(
    service: TheService,
    _: Viewer,
    state: State = "waiting",
    sample: str = "",
    after: Annotated[Cursor, Query(description="A reply's `next`.")] = 0,
    limit: Limit = 100,
) -> Page:
    """In the order of posting. `POST /samples` with a waiting id takes the rest from its entry."""
    return worklist.page(service.database, state, sample, after, limit)


@router.delete("/worklist", status_code=204)
def withdraw_entry(sample: str, service: TheService, caller: Operator) -> None:
    worklist.withdraw(service.database, sample, caller.name)


def _post_files(service: Service, upload: uploads.Upload, actor: str) -> Posted:
    entries, warnings = [], []
    for name, content in upload.files:
        found, passed_over = worklist_table.read(name, content, upload.options)
        entries += found
        warnings += passed_over
    return worklist.post(service.database, entries, actor, warnings)
