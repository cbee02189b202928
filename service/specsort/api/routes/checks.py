"""Check schedules, control charts and the release of holds."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from specsort.api.access import Manager, TheService, Viewer
from specsort.api.schemas import Justification, Reason
from specsort.lab import announcing, checks
from specsort.lab.announcing import HoldView
from specsort.lab.chart import MOST_POINTS, Chart, control_chart
from specsort.lab.checks import Checks

_TEN_YEARS = 87_660

router = APIRouter(tags=["checks"])


class Schedule(Reason):
    every_hours: float | None = Field(gt=0, le=_TEN_YEARS, strict=True, description="null ends the schedule.")


@router.get("/checks")
def chart_checks(
    instrument: str, service: TheService, _: Viewer, limit: Annotated[int, Query(ge=1, le=MOST_POINTS)] = 100
) -> Chart:
    """An instrument's latest checks as a control chart. On a hub, a box's instrument is BOX/NAME."""
    if "/" not in instrument:
        instrument = service.instruments[instrument].name
    return control_chart(service.database, instrument, limit)


@router.put("/instruments/{instrument_id}/check-schedule")
def set_check_schedule(
    instrument_id: str, schedule: Schedule, service: TheService, caller: Manager
) -> Checks:
    """Results are held once the last check is older than this. Changing it ends no hold."""
    name = service.instruments[instrument_id].name
    return checks.set_schedule(service.database, name, schedule.every_hours, caller.name, schedule.reason)


@router.post("/instruments/{instrument_id}/release")
def release_hold(instrument_id: str, why: Justification, service: TheService, caller: Manager) -> Checks:
    """End the hold and release its results. A check must have passed since it began."""
    name = service.instruments[instrument_id].name
    return checks.release(service.database, name, caller.name, why.reason)


@router.get("/holds/{hold_id}")
def get_hold(hold_id: str, service: TheService, _: Viewer) -> HoldView:
    return announcing.hold(service.database, hold_id)
