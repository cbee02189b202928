"""What only a NIRscan can be told."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from specsort.acquisition.bench import InstrumentView, view
from specsort.acquisition.nirscan.instrument import Nirscan
from specsort.acquisition.nirscan.settings import Interval
from specsort.api.access import Operator, TheService
from specsort.errors import ConflictError
from specsort.service import Service

router = APIRouter(tags=["instruments"])


class Repetition(BaseModel, extra="forbid"):
    seconds: Interval | None = Field(description="From one scan's start to the next; null stops scanning.")


@router.put("/instruments/{instrument_id}/interval")
def set_interval(
    instrument_id: str, wanted: Repetition, service: TheService, caller: Operator
) -> InstrumentView:
    """Start or stop repeated scanning. After a restart, `interval_seconds` in the settings holds again."""
    instrument = _nirscan(service, instrument_id)
    instrument.repeat(wanted.seconds, caller.name)
    return view(service.instruments, instrument)


@router.delete("/instruments/{instrument_id}/reference")
def use_factory_reference(instrument_id: str, service: TheService, caller: Operator) -> InstrumentView:
    """Stop using the white reference."""
    instrument = _nirscan(service, instrument_id)
    instrument.use_factory_reference(caller.name)
    return view(service.instruments, instrument)


def _nirscan(service: Service, instrument_id: str) -> Nirscan:
    if not isinstance(instrument := service.instruments.driven(instrument_id), Nirscan):
        raise ConflictError(f"{instrument_id} is not a NIRscan on USB or a UART.")
    return instrument
