"""The retention rule, its archive files, and where archived things are."""

from typing import Annotated

from fastapi import APIRouter, Query

from specsort.api.access import Manager, Operator, TheService, Viewer
from specsort.api.filters import TheFilters
from specsort.api.schemas import Justification
from specsort.retention import recordings, whereabouts
from specsort.retention.preview import Preview
from specsort.retention.rule import Rule
from specsort.retention.runner import RetentionState
from specsort.retention.whereabouts import ArchiveList, SpectrumWhereabouts
from specsort.store.columns import MAX_SERIAL
from specsort.store.history import Search

router = APIRouter(tags=["retention"])


class NewRule(Rule, Justification):
    """What is left out is kept for good."""


@router.get("/retention")
def get_retention(service: TheService, _: Viewer) -> RetentionState:
    return service.retention.state()


@router.post("/retention/preview")
def preview_retention(rule: Rule, service: TheService, _: Manager) -> Preview:
    """What this rule would move now, and what would stay. Nothing is changed."""
    return service.retention.preview(rule)


@router.put("/retention")
def set_retention(wanted: NewRule, service: TheService, caller: Manager) -> RetentionState:
    """Replace the rule. It runs at once, and then every day."""
    service.retention.set_rule(Rule(**wanted.model_dump(exclude={"reason"})), caller.name, wanted.reason)
    return service.retention.state()


@router.post("/retention/run", status_code=202)
def run_retention(service: TheService, _: Manager) -> RetentionState:
    service.retention.run_now()
    return service.retention.state()


@router.get("/archives")
def list_archives(
    service: TheService,
    _: Viewer,
    before: Annotated[
        int | None, Query(ge=0, le=MAX_SERIAL, description="An earlier reply's `next`.")
    ] = None,
    limit: Annotated[int, Query(ge=1, le=500)] = 50,
) -> ArchiveList:
    """Newest first."""
    return whereabouts.files(service.database, before, limit)


@router.get("/history/archive-check", status_code=204)
def check_archives_of_history(service: TheService, _: Viewer, filters: TheFilters) -> None:
    """Answers 409, naming a file, unless every archived spectrum that the filters find can be read."""
    Search(service.database, filters).require_archives()


@router.get("/spectra/{spectrum_id}/whereabouts")
def get_whereabouts(spectrum_id: str, service: TheService, _: Viewer) -> SpectrumWhereabouts:
    """Where its values and its original are, and whether they can be read."""
    return whereabouts.of_spectrum(service.database, spectrum_id)


@router.post("/captures/{capture_id}/bring-back", status_code=204)
def bring_back_recording(capture_id: str, service: TheService, caller: Operator) -> None:
    """Copy an archived recording into the data folder, where it stays for the rule's days again."""
    recordings.bring_back(service.database, service.settings, capture_id, caller.name)
