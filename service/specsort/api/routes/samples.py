"""Samples: a claim, its replicates and their verdict."""

from typing import Annotated, Self

from fastapi import APIRouter, Query, Request
from fastapi.responses import HTMLResponse
from pydantic import BaseModel, ConfigDict, Field, StringConstraints, model_validator
from starlette.concurrency import run_in_threadpool

from specsort.api import uploads
from specsort.api.access import Manager, Operator, TheService, Viewer
from specsort.api.filters import Before, SampleFilters
from specsort.api.idempotency import IdempotencyKey, arrival_key, fingerprint
from specsort.api.routes.instruments import Scan, measure
from specsort.api.schemas import Justification
from specsort.errors import ConflictError
from specsort.ingest import MAX_SAMPLE_LENGTH, Arrival
from specsort.lab import samples as actions
from specsort.lab.report import sample_report
from specsort.lab.verdict import Outcome, SampleView, views
from specsort.service import Service
from specsort.store import logs, samples
from specsort.store.keys import Caller
from specsort_drivers.formats import read_bytes

MAX_REPLICATES = 20
_REPORT_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:",
    "Cache-Control": "no-store",
}

# A barcode reader may add a space or a line end.
Words = Annotated[str, StringConstraints(strip_whitespace=True, max_length=MAX_SAMPLE_LENGTH)]
Name = Annotated[Words, StringConstraints(pattern=r"^[^\x00-\x1f]+$")]
Replicates = Annotated[int, Field(ge=1, le=MAX_REPLICATES, strict=True)]

router = APIRouter(tags=["samples"])


class NewCheck(BaseModel):
    model_config = ConfigDict(extra="forbid")

    sample: Name = "check"
    claimed: str = Field(description="One of the model's classes.")
    lot: Words | None = None
    replicates: Replicates = 1


class NewSample(NewCheck):
    sample: Name
    replicates: Replicates = 3
    instrument: str | None = Field(default=None, description="Its next measurements become the replicates.")
    model: str | None = Field(default=None, description="Instead of an instrument, for uploaded files.")

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.instrument is None) == (self.model is None):
            raise ValueError("give either an instrument or, for uploaded files, a model")
        return self


class Replicate(BaseModel):
    model_config = ConfigDict(extra="forbid")

    simulate: str | None = Field(
        default=None, description="A simulator's class; by default, the claimed one."
    )


class NewVerdict(Justification):
    verdict: Outcome


class SamplePage(BaseModel):
    samples: list[SampleView]
    next: int | None


@router.post("/samples", status_code=201)
def open_sample(
    new: NewSample, service: TheService, caller: Operator, key: IdempotencyKey = None
) -> SampleView:
    """An instrument has one open sample at a time. It closes by itself once its replicates are in."""
    return _open(service, new, new.instrument, new.model, caller, key)


@router.post("/instruments/{instrument_id}/checks", status_code=201)
def open_check(
    instrument_id: str, new: NewCheck, service: TheService, caller: Operator, key: IdempotencyKey = None
) -> SampleView:
    """Open a sample of known class. Unless every replicate gets that class, later results are held."""
    return _open(service, new, instrument_id, None, caller, key)


@router.get("/samples")
def list_samples(
    service: TheService,
    _: Viewer,
    wanted: SampleFilters,
    before: Before = None,
    limit: Annotated[int, Query(ge=1, le=200)] = 50,
) -> SamplePage:
    """Samples and checks, newest first."""
    with service.database.read() as connection:
        rows, more = logs.page(connection, samples.samples, before, limit, **wanted)
        return SamplePage(samples=views(connection, samples.with_events(connection, rows)), next=more)


@router.get("/samples/{sample_id}")
def get_sample(sample_id: str, service: TheService, _: Viewer) -> SampleView:
    return _view(service, sample_id)


@router.get("/samples/{sample_id}/report", response_class=HTMLResponse)
def print_sample(sample_id: str, service: TheService, caller: Viewer) -> HTMLResponse:
    """One page to print."""
    view = _view(service, sample_id)
    with service.database.read() as connection:
        return HTMLResponse(sample_report(connection, view, caller.name), headers=_REPORT_HEADERS)


@router.post("/samples/{sample_id}/scans")
def scan_replicate(
    sample_id: str,
    service: TheService,
    caller: Operator,
    wanted: Replicate | None = None,
    key: IdempotencyKey = None,
) -> SampleView:
    """Measure one replicate, on an instrument that can be told to scan."""
    with service.database.read() as connection:
        sample = samples.get(connection, sample_id)
    if sample.row.instrument is None:
        raise ConflictError("This sample takes uploaded files, not scans.")
    instrument, claimed = service.instruments[sample.row.instrument], sample.row.claimed
    simulate = (wanted and wanted.simulate) or (claimed if claimed in instrument.simulates else None)
    scan = Scan(sample=sample.row.sample, simulate=simulate)
    measure(service, instrument, scan, caller, key, first=lambda: actions.require_open(sample))
    return _view(service, sample_id)


@router.post("/samples/{sample_id}/files", openapi_extra={"requestBody": uploads.FILES})
async def upload_replicates(
    sample_id: str, request: Request, service: TheService, caller: Operator
) -> SampleView:
    """Add files as replicates. A file that is sent again counts once."""
    return await run_in_threadpool(_add_files, service, sample_id, await uploads.receive(request), caller)


@router.post("/samples/{sample_id}/close")
def close_sample(sample_id: str, service: TheService, caller: Operator) -> SampleView:
    """Give the verdict on fewer replicates than were planned."""
    with service.database.write() as connection:
        actions.close(connection, samples.get(connection, sample_id), caller.name)
    return _view(service, sample_id)


@router.post("/samples/{sample_id}/cancel")
def cancel_sample(sample_id: str, why: Justification, service: TheService, caller: Operator) -> SampleView:
    """End a sample without a verdict; its results stay. Once it has a verdict, this needs a manager."""
    with service.database.write() as connection:
        actions.cancel(connection, samples.get(connection, sample_id), caller, why.reason)
    return _view(service, sample_id)


@router.post("/samples/{sample_id}/override")
def override_verdict(sample_id: str, new: NewVerdict, service: TheService, caller: Manager) -> SampleView:
    """Replace the verdict. The measured one stays beside it, and a hold stays in force."""
    with service.database.write() as connection:
        actions.override(connection, samples.get(connection, sample_id), new.verdict, caller.name, new.reason)
    return _view(service, sample_id)


def _open(
    service: Service,
    new: NewCheck,
    instrument: str | None,
    model: str | None,
    caller: Caller,
    key: str | None,
) -> SampleView:
    if instrument is not None:
        model = service.instruments[instrument].settings.model
    if model is None:
        raise ConflictError(f"{instrument} has no model; name one in its settings.")
    is_check, version = not isinstance(new, NewSample), service.models.get(model)
    order = actions.Order(new.sample, new.claimed, new.lot or None, new.replicates, instrument, is_check)
    with service.database.write() as connection:
        sample = actions.begin(connection, order, version, caller.name, arrival_key(caller, key))
        return views(connection, [sample])[0]


def _add_files(service: Service, sample_id: str, upload: uploads.Upload, caller: Caller) -> SampleView:
    row = _view(service, sample_id)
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
    return _view(service, sample_id)


def _view(service: Service, sample_id: str) -> SampleView:
    with service.database.read() as connection:
        return views(connection, [samples.get(connection, sample_id)])[0]
