"""Instruments: their state, and telling them to measure."""

from collections.abc import Callable
from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict, Field

from specsort.acquisition.instrument import Instrument, ScanRequest, State
from specsort.api.access import Operator, TheService, Viewer
from specsort.api.idempotency import IdempotencyKey, arrival_key, fingerprint
from specsort.api.replies import Json
from specsort.api.schemas import Results
from specsort.errors import NotFoundError
from specsort.ingest import MAX_SAMPLE_LENGTH
from specsort.lab.checks import Checks, standing
from specsort.service import Service
from specsort.store import writer
from specsort.store.keys import Caller
from specsort.store.results import Result
from specsort_models.errors import DataError

router = APIRouter(tags=["instruments"])


class InstrumentView(State, Checks):
    id: str
    kind: str
    model: str | None
    model_version: int | None
    simulated: bool
    owner: str | None = Field(description="The replica that drives it, unless that is the one answering.")
    can_scan: bool
    simulates: list[str] = Field(description="The classes that a scan's `simulate` may name.")


class InstrumentList(BaseModel):
    instruments: list[InstrumentView]


class Scan(BaseModel):
    model_config = ConfigDict(extra="forbid")

    sample: str | None = Field(default=None, max_length=MAX_SAMPLE_LENGTH)
    simulate: str | None = Field(default=None, description="The class that a simulator should measure.")


@router.get("/instruments")
def list_instruments(service: TheService, _: Viewer) -> InstrumentList:
    return InstrumentList(instruments=[view(service, instrument) for instrument in service.instruments])


@router.get("/instruments/{instrument_id}")
def get_instrument(instrument_id: str, service: TheService, _: Viewer) -> InstrumentView:
    return view(service, service.instruments[instrument_id])


@router.post("/instruments/{instrument_id}/scans", response_model=Results)
def scan(
    instrument_id: str,
    service: TheService,
    caller: Operator,
    wanted: Scan | None = None,
    key: IdempotencyKey = None,
) -> Json:
    """Measure, store and classify. A repeat with the same Idempotency-Key does not measure again."""
    instrument = service.instruments[instrument_id]
    return Json({"results": measure(service, instrument, wanted or Scan(), caller, key)})


def measure(
    service: Service,
    instrument: Instrument[Any],
    wanted: Scan,
    caller: Caller,
    key: str | None,
    first: Callable[[], object] = lambda: None,
) -> list[Result]:
    """`first` may refuse a measurement, but is not asked about a repeat."""
    if wanted.simulate is not None and wanted.simulate not in instrument.simulates:
        raise DataError(f"{instrument.name} can simulate: {', '.join(instrument.simulates) or 'nothing'}.")
    key, same = arrival_key(caller, key), fingerprint(instrument.name, wanted)
    with service.database.read() as connection:
        earlier = writer.earlier_results(connection, key, same) if key else None
    if earlier:
        return earlier
    first()
    return service.instruments.driven(instrument.name).scan(
        ScanRequest(caller.name, wanted.sample, key, same, wanted.simulate)
    )


@router.post("/instruments/{instrument_id}/reference")
def take_reference(instrument_id: str, service: TheService, caller: Operator) -> InstrumentView:
    """Measure a fresh reference, which later scans are divided by."""
    instrument = service.instruments.driven(instrument_id)
    instrument.take_reference(ScanRequest(caller.name))
    return view(service, instrument)


def view(service: Service, instrument: Instrument[Any]) -> InstrumentView:
    settings, state, version = instrument.settings, service.instruments.state(instrument.name), None
    try:
        version = service.models.get(settings.model).version if settings.model else None
    except NotFoundError as error:
        state = state.model_copy(update={"message": state.message or str(error)})
    with service.database.read() as connection:
        checks = standing(connection, instrument.name)
    elsewhere = service.instruments.elsewhere.get(instrument.name)
    return InstrumentView(
        **dict(state),
        **dict(checks),
        owner=elsewhere.owner if elsewhere else None,
        can_scan=instrument.can_scan,
        id=instrument.name,
        kind=settings.kind,
        model=settings.model,
        model_version=version,
        simulated=settings.simulated,
        simulates=list(instrument.simulates),
    )
