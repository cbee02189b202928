"""The lab's records: searching and exporting results, and the audit trail."""

from typing import Annotated, Any

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse
from pydantic import BaseModel

from specsort.api.access import TheService, Viewer
from specsort.api.filters import Before, Limit, Period, SampleFilters, TheFilters
from specsort.api.replies import Json, attachment
from specsort.api.schemas import Results
from specsort.review import exports
from specsort.store import audit, history, logs

_CURSOR = r"^([0-9T:.Z-]{27}_[0-9]{1,18})?$"

router = APIRouter(tags=["records"])


class HistoryPage(Results):
    next: str | None


class Choices(BaseModel):
    instruments: list[str]
    classes: list[str]


class AuditEntry(BaseModel):
    id: str
    created_at: str
    actor: str
    action: str
    subject: str
    reason: str | None
    details: dict[str, Any]


class AuditPage(BaseModel):
    entries: list[AuditEntry]
    next: int | None


class Csv(StreamingResponse):
    media_type = "text/csv"


@router.get("/history", response_model=HistoryPage)
def search_history(
    service: TheService,
    _: Viewer,
    filters: TheFilters,
    before: Annotated[str, Query(pattern=_CURSOR, description="An earlier reply's `next`.")] = "",
    limit: Limit = 50,
) -> Json:
    """Results, newest first. A filter matches the whole value, in any letter case."""
    moment, _separator, seq = before.partition("_")
    page, more = history.Search(service.database, filters).page((moment, int(seq)) if before else None, limit)
    return Json({"results": page, "next": more and f"{more[0]}_{more[1]}"})


@router.get("/history/choices")
def list_history_choices(service: TheService, _: Viewer) -> Choices:
    """The instruments and classes that stored results have."""
    facets = history.facets(service.database)
    return Choices(
        instruments=sorted({facet.instrument for facet in facets if facet.instrument}),
        classes=sorted({facet.nearest for facet in facets if facet.nearest}),
    )


@router.get("/exports/results.csv", response_class=Csv)
def export_results(service: TheService, _: Viewer, filters: TheFilters) -> Csv:
    return Csv(
        exports.results_csv(history.Search(service.database, filters)), headers=attachment("results.csv")
    )


@router.get("/exports/spectra.csv", response_class=Csv)
def export_spectra(service: TheService, _: Viewer, filters: TheFilters) -> Csv:
    """The unconverted values, a row for each spectrum. Cells off a spectrum's own axis are empty."""
    return Csv(
        exports.spectra_csv(history.Search(service.database, filters)), headers=attachment("spectra.csv")
    )


@router.get("/exports/samples.csv", response_class=Csv)
def export_samples(service: TheService, _: Viewer, wanted: SampleFilters) -> Csv:
    """A row for each sample or check, with its verdict as it stands now."""
    return Csv(exports.samples_csv(service.database, wanted), headers=attachment("samples.csv"))


@router.get("/audit", response_model=AuditPage)
def read_audit_trail(
    service: TheService,
    _: Viewer,
    period: Period,
    subject: str = "",
    actor: str = "",
    before: Before = None,
    limit: Limit = 50,
) -> Any:
    """Who did what, when and why, newest first. A subject is a key, model, instrument or sample."""
    rows, more = logs.page(
        service.database, audit.audit, before, limit, subject=subject, actor=actor, **period
    )
    return {"entries": [row._asdict() for row in rows], "next": more}
