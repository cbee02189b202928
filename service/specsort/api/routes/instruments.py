"""Instruments: their state, and telling them to measure."""

from fastapi import APIRouter
from pydantic import BaseModel

from specsort.acquisition.bench import InstrumentView, Scan, measure, view
from specsort.acquisition.instrument import ScanRequest
from specsort.api.access import Operator, TheService, Viewer
from specsort.api.idempotency import IdempotencyKey, arrival_key
from specsort.api.replies import Json
from specsort.api.schemas import Results

router = APIRouter(tags=["instruments"])


class InstrumentList(BaseModel):
    instruments: list[InstrumentView]


@router.get("/instruments")
def list_instruments(service: TheService, _: Viewer) -> InstrumentList:
    return InstrumentList(
        instruments=[view(service.instruments, instrument) for instrument in service.instruments]
    )


@router.get("/instruments/{instrument_id}")
def get_instrument(instrument_id: str, service: TheService, _: Viewer) -> InstrumentView:
    return view(service.instruments, service.instruments[instrument_id])


@router.post("/instruments/{instrument_id}/scans", response_model=Results)
def scan(
    instrument_id: str,
    service: TheService,
    caller: Operator,
    wanted: Scan | None = None,
    key: IdempotencyKey = None,
) -> Json:
    """Measure, store and classify. A repeat with the same Idempotency-Key does not measure again."""
    results = measure(
        service.instruments, instrument_id, wanted or Scan(), caller.name, arrival_key(caller, key)
    )
    return Json({"results": results})


@router.post("/instruments/{instrument_id}/reference")
def take_reference(instrument_id: str, service: TheService, caller: Operator) -> InstrumentView:
    """Measure a fresh reference, which later scans are divided by."""
    instrument = service.instruments.driven(instrument_id)
    instrument.take_reference(ScanRequest(caller.name))
    return view(service.instruments, instrument)
