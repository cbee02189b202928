"""Standardising an instrument: choose standards, measure them, see the effect, accept it or undo it."""

from typing import Annotated

from fastapi import APIRouter, Body, Request
from fastapi.responses import HTMLResponse
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool

from specsort.acquisition import standards as measuring
from specsort.acquisition.standards import active_model, subject
from specsort.api import uploads
from specsort.api.access import Manager, Operator, TheService, Viewer
from specsort.api.idempotency import IdempotencyKey, arrival_key
from specsort.api.parameters import FORM
from specsort.api.schemas import Justification
from specsort.lab.orders import Name
from specsort.lab.standards import end_turn
from specsort.service import Service
from specsort.standards import choosing, deciding, drafts, effect, files
from specsort.standards.drafts import MAX_STANDARDS, Standard
from specsort.standards.views import Standardisation, Standing, standing, view
from specsort.store import standards
from specsort.store.models import ModelVersion

_SAMPLE = {
    "type": "string",
    "description": "The standard that all are of. By default, each goes by its name.",
}
_SCHEMA = uploads.form_schema(sample=_SAMPLE, **uploads.REFERENCE_FIELDS)
_FILES = {"requestBody": {"required": True, "content": {FORM: {"schema": _SCHEMA}}}}
_NO_SCRIPTS = {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; sandbox"}
_ONE = "/standardisations/{standardisation_id}"

router = APIRouter(tags=["standards"])


class Start(BaseModel, extra="forbid"):
    paired: bool = Field(
        default=True, description="False: samples of known class or value, measured here alone."
    )
    source: str | None = Field(default=None, max_length=64, description="Begin with that one's standards.")


class Count(BaseModel, extra="forbid"):
    count: int = Field(default=choosing.USUAL_COUNT, ge=1, le=MAX_STANDARDS, strict=True)


class Which(BaseModel, extra="forbid"):
    sample: Name


class StandardScan(Which):
    simulate: str | None = Field(default=None, description="For a simulator; by default, its class.")


class NextUp(BaseModel, extra="forbid"):
    sample: Name | None = Field(default=None, description="By default, each export that names a standard.")


class Stored(Which):
    results: list[Annotated[str, Field(max_length=64)]] = Field(min_length=1, max_length=100)


class Acceptance(Justification):
    sha256: str | None = Field(default=None, description="Refuse unless this effect's file is the outcome.")


@router.get("/instruments/{instrument_id}/standardisation")
def get_standing(instrument_id: str, service: TheService, _: Viewer) -> Standing:
    """The standards in force, the version that they give, and any draft."""
    instrument = service.instruments[instrument_id]
    parts = service.database, service.models, service.ingest.judges
    return standing(*parts, instrument.name, instrument.settings.model)


@router.post("/instruments/{instrument_id}/standardisations", status_code=201)
def start_standardising(
    instrument_id: str,
    service: TheService,
    caller: Manager,
    wanted: Annotated[Start, Body(default_factory=Start)],
) -> Standardisation:
    """An instrument has one draft at a time. Nothing changes until it is accepted."""
    name = service.instruments[instrument_id].name
    active_model(service.instruments, name)
    draft_id = drafts.start(service.database, name, caller.name, paired=wanted.paired, copy=wanted.source)
    return view(service.database, draft_id)


@router.get(_ONE)
def get_standardisation(standardisation_id: str, service: TheService, _: Viewer) -> Standardisation:
    return view(service.database, standardisation_id)


@router.delete(_ONE)
def discard_draft(standardisation_id: str, service: TheService, _: Manager) -> Standardisation:
    drafts.discard(service.database, standardisation_id, subject(service.instruments, standardisation_id))
    return view(service.database, standardisation_id)


@router.post(f"{_ONE}/suggest")
def suggest_standards(
    standardisation_id: str,
    service: TheService,
    _: Manager,
    wanted: Annotated[Count, Body(default_factory=Count)],
) -> Standardisation:
    """Add the samples of the model's data set that make the best standards."""
    choosing.suggest(service.database, standardisation_id, _model(service, standardisation_id), wanted.count)
    return view(service.database, standardisation_id)


@router.post(f"{_ONE}/standards")
def add_standard(standardisation_id: str, new: Standard, service: TheService, _: Manager) -> Standardisation:
    """A sample of the model's data set brings its spectra, class and values."""
    choosing.add(service.database, standardisation_id, _model(service, standardisation_id), new)
    return view(service.database, standardisation_id)


@router.post(f"{_ONE}/remove")
def remove_standard(
    standardisation_id: str, which: Which, service: TheService, _: Manager
) -> Standardisation:
    drafts.remove(service.database, standardisation_id, which.sample)
    return view(service.database, standardisation_id)


@router.post(f"{_ONE}/originals", openapi_extra=_FILES)
async def upload_originals(
    standardisation_id: str, request: Request, service: TheService, caller: Manager
) -> Standardisation:
    """The first instrument's spectra. If no standard is listed yet, they give the list."""
    upload = await uploads.receive(request)

    def add() -> Standardisation:
        given, model = _read(upload), _model(service, standardisation_id).model
        sample = upload.fields.get("sample")
        files.add_originals(service.database, standardisation_id, given, sample, model, caller.name)
        return view(service.database, standardisation_id)

    return await run_in_threadpool(add)


@router.post(f"{_ONE}/files", openapi_extra=_FILES)
async def upload_standards(
    standardisation_id: str, request: Request, service: TheService, caller: Manager
) -> Standardisation:
    """This instrument's spectra. If none is listed yet and they are not paired, they give the list."""
    upload = await uploads.receive(request)

    def add() -> Standardisation:
        sample = upload.fields.get("sample")
        measuring.upload(service.instruments, standardisation_id, _read(upload), sample, caller.name)
        return view(service.database, standardisation_id)

    return await run_in_threadpool(add)


@router.post(f"{_ONE}/scans")
def scan_standard(
    standardisation_id: str,
    wanted: StandardScan,
    service: TheService,
    caller: Operator,
    key: IdempotencyKey = None,
) -> Standardisation:
    """Measure one replicate, on an instrument that can be told to scan."""
    who = caller.name, arrival_key(caller, key)
    measuring.scan(service.instruments, standardisation_id, wanted.sample, wanted.simulate, *who)
    return view(service.database, standardisation_id)


@router.put(f"{_ONE}/measuring")
def await_standards(
    standardisation_id: str,
    service: TheService,
    caller: Operator,
    wanted: Annotated[NextUp, Body(default_factory=NextUp)],
) -> Standardisation:
    """Take the instrument's next measurement for a standard. No sample can be opened on it meanwhile."""
    name = subject(service.instruments, standardisation_id)
    drafts.await_next(service.database, standardisation_id, name, wanted.sample, caller.name)
    return view(service.database, standardisation_id)


@router.delete(f"{_ONE}/measuring")
def stop_awaiting_standards(standardisation_id: str, service: TheService, _: Operator) -> Standardisation:
    if turn := standards.turn_of(service.database, standardisation_id):
        end_turn(service.database, turn.instrument, turn.id)
    return view(service.database, standardisation_id)


@router.post(f"{_ONE}/results")
def use_stored_results(
    standardisation_id: str, wanted: Stored, service: TheService, _: Manager
) -> Standardisation:
    """Use stored measurements. Those of any other instrument count as the first instrument's."""
    drafts.use_results(service.database, standardisation_id, [(wanted.sample, id_) for id_ in wanted.results])
    return view(service.database, standardisation_id)


@router.delete(f"{_ONE}/spectra/{{spectrum_id}}")
def drop_standards_spectrum(
    standardisation_id: str, spectrum_id: str, service: TheService, _: Operator
) -> Standardisation:
    """Stop using a spectrum, as before measuring again. It stays stored."""
    drafts.drop_spectrum(service.database, standardisation_id, spectrum_id)
    return view(service.database, standardisation_id)


@router.get(f"{_ONE}/effect")
def get_effect(standardisation_id: str, service: TheService, _: Viewer) -> effect.Effect:
    """Of moving the active version. Standards that are too few or do not help get 422."""
    row = standards.get(service.database, standardisation_id)
    return effect.effect(service.database, service.drift, row, _model(service, standardisation_id))


@router.get(f"{_ONE}/report", response_class=HTMLResponse)
def get_transfer_report(standardisation_id: str, service: TheService, _: Viewer) -> HTMLResponse:
    row = standards.get(service.database, standardisation_id)
    html = effect.report(service.database, row, _model(service, standardisation_id))
    return HTMLResponse(html, headers=_NO_SCRIPTS)


@router.post(f"{_ONE}/accept")
def accept_standardisation(
    standardisation_id: str, why: Acceptance, service: TheService, caller: Manager
) -> Standardisation:
    """From now on the instrument is judged by its model as these standards move it."""
    name, version = subject(service.instruments, standardisation_id), _model(service, standardisation_id)
    deciding.accept(service.database, standardisation_id, name, version, caller.name, why.reason, why.sha256)
    service.ingest.judges.expire()
    return view(service.database, standardisation_id)


@router.post(f"{_ONE}/undo")
def undo_standardisation(
    standardisation_id: str, why: Justification, service: TheService, caller: Manager
) -> Standardisation:
    """Return to the one accepted before it, or to none. Stored results stay as they are."""
    name = subject(service.instruments, standardisation_id)
    deciding.undo(service.database, standardisation_id, name, caller.name, why.reason)
    service.ingest.judges.expire()
    return view(service.database, standardisation_id)


def _model(service: Service, standardisation_id: str) -> ModelVersion:
    return active_model(service.instruments, subject(service.instruments, standardisation_id))


def _read(upload: uploads.Upload) -> files.Files:
    return measuring.read(upload.files, upload.options, upload.wanted)
