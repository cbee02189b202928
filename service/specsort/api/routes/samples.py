"""Samples: a claim, its replicates and their verdict."""

from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.responses import HTMLResponse
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool

from specsort.acquisition import bench
from specsort.api import uploads
from specsort.api.access import Manager, Operator, TheService, Viewer
from specsort.api.filters import Before, SampleFilters
from specsort.api.idempotency import IdempotencyKey, arrival_key
from specsort.api.schemas import Justification
from specsort.errors import ConflictError
from specsort.ingest import Arrival, fingerprint
from specsort.lab import replicates
from specsort.lab import samples as actions
from specsort.lab.orders import NewCheck, NewSample
from specsort.lab.report import sample_report
from specsort.lab.verdict import SampleView, page, view
from specsort.records import Conformance
from specsort.service import Service
from specsort.store.keys import Caller
from specsort_drivers.formats import read_bytes

_REPORT_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:",
    "Cache-Control": "no-store",
}

router = APIRouter(tags=["samples"])


class Replicate(BaseModel, extra="forbid"):
    simulate: str | None = Field(default=None, description="For a simulator; by default, the claimed class.")


class NewVerdict(Justification):
    verdict: Conformance


class SamplePage(BaseModel):
    samples: list[SampleView]
    next: int | None


@router.post("/samples", status_code=201)
def open_sample(
    new: NewSample, service: TheService, caller: Operator, key: IdempotencyKey = None
) -> SampleView:
    """An instrument has one open sample at a time. It closes by itself once its replicates are in."""
    return bench.open_sample(service.instruments, new, new.instrument, caller.name, arrival_key(caller, key))


@router.post("/instruments/{instrument_id}/checks", status_code=201)
def open_check(
    instrument_id: str, new: NewCheck, service: TheService, caller: Operator, key: IdempotencyKey = None
) -> SampleView:
    """Open a sample of known class or values. Unless every replicate meets them, later results are held."""
    return bench.open_sample(service.instruments, new, instrument_id, caller.name, arrival_key(caller, key))


@router.get("/samples")
def list_samples(
    service: TheService,
    _: Viewer,
    wanted: SampleFilters,
    before: Before = None,
    limit: Annotated[int, Query(ge=1, le=200)] = 50,
) -> SamplePage:
    """Samples and checks, newest first."""
    found, more = page(service.database, before, limit, **wanted)
    return SamplePage(samples=found, next=more)


@router.get("/samples/{sample_id}")
def get_sample(sample_id: str, service: TheService, _: Viewer) -> SampleView:
    return view(service.database, sample_id)


@router.get("/samples/{sample_id}/report", response_class=HTMLResponse)
def print_sample(sample_id: str, service: TheService, caller: Viewer) -> HTMLResponse:
    """One page to print."""
    return HTMLResponse(sample_report(service.database, sample_id, caller.name), headers=_REPORT_HEADERS)


@router.post("/samples/{sample_id}/scans")
def scan_replicate(
    sample_id: str,
    service: TheService,
    caller: Operator,
    wanted: Replicate | None = None,
    key: IdempotencyKey = None,
) -> SampleView:
    """Measure one replicate, on an instrument that can be told to scan."""
    simulate = wanted.simulate if wanted else None
    bench.scan_replicate(service.instruments, sample_id, simulate, caller.name, arrival_key(caller, key))
    return view(service.database, sample_id)


@router.post("/samples/{sample_id}/files", openapi_extra={"requestBody": uploads.FILES})
async def upload_replicates(
    sample_id: str, request: Request, service: TheService, caller: Operator
) -> SampleView:
    """Add files as replicates. A repeat counts once; another sample's file, or a held one, gets 409."""
    return await run_in_threadpool(_add_files, service, sample_id, await uploads.receive(request), caller)


@router.post("/samples/{sample_id}/replicates/{result_id}/attach")
def attach_replicate(sample_id: str, result_id: str, service: TheService, caller: Operator) -> SampleView:
    """Count a result that is listed as skipped or detached. Once there is a verdict, this needs a manager."""
    return replicates.attach(service.database, sample_id, result_id, caller)


@router.post("/samples/{sample_id}/replicates/{result_id}/detach")
def detach_replicate(
    sample_id: str, result_id: str, why: Justification, service: TheService, caller: Operator
) -> SampleView:
    """Stop counting a replicate; its result stays. Once there is a verdict, this needs a manager."""
    return replicates.detach(service.database, sample_id, result_id, caller, why.reason)


@router.post("/samples/{sample_id}/close")
def close_sample(sample_id: str, service: TheService, caller: Operator) -> SampleView:
    """End it with fewer replicates than were planned. It can then not conform."""
    return actions.close(service.database, sample_id, caller.name)


@router.post("/samples/{sample_id}/cancel")
def cancel_sample(sample_id: str, why: Justification, service: TheService, caller: Operator) -> SampleView:
    """End a sample without a verdict; its results stay. Once it has a verdict, this needs a manager."""
    return actions.cancel(service.database, sample_id, caller, why.reason)


@router.post("/samples/{sample_id}/override")
def override_verdict(sample_id: str, new: NewVerdict, service: TheService, caller: Manager) -> SampleView:
    """Replace the verdict. The measured one stays beside it, and a hold stays in force."""
    return actions.override(service.database, sample_id, new.verdict, caller.name, new.reason)


def _add_files(service: Service, sample_id: str, upload: uploads.Upload, caller: Caller) -> SampleView:
    row = view(service.database, sample_id)
    if row.instrument is not None:
        raise ConflictError(f"This sample takes its replicates from {row.instrument}, not from uploads.")
    arrivals = [
        Arrival(
            read_bytes(content, name, upload.options),
            row.model,
            original=content,
            file_name=name,
            actor=caller.name,
            key=f"replicate\n{sample_id}\n{fingerprint(content, upload.options)}",
            sample_id=sample_id,
        )
        for name, content in upload.files
    ]
    service.ingest.submit(arrivals).result()
    return view(service.database, sample_id)
