"""Whether instruments' results have moved, and their charts."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel

from specsort.api.access import TheService, Viewer
from specsort.drift.watch import DAYS, Drift, DriftChart
from specsort.edge import boxes
from specsort.service import Service

router = APIRouter(tags=["drift"])


class DriftList(BaseModel):
    instruments: list[Drift]


def watched(service: Service) -> list[Drift]:
    remote = [f"{box.name}/{each.id}" for box in boxes.every(service.database) for each in box.instruments]
    return service.drift.of([*(instrument.name for instrument in service.instruments), *remote])


@router.get("/drift")
def list_drift(service: TheService, _: Viewer) -> DriftList:
    """Of every instrument. On a hub, a box's instrument is BOX/NAME."""
    return DriftList(instruments=watched(service))


@router.get("/drift/chart")
def chart_drift(
    instrument: str, service: TheService, _: Viewer, days: Annotated[float, Query(ge=0.001, le=36_500)] = DAYS
) -> DriftChart:
    """The share of unknown results and the fit, over the days up to the instrument's last result."""
    if "/" in instrument:
        boxes.get(service.database, instrument.partition("/")[0])
    else:
        instrument = service.instruments[instrument].name
    return service.drift.chart(instrument, days)
