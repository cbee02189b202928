"""The lab's records: searching and exporting results, and the audit trail."""

import itertools
from typing import Annotated, Any

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse
from pydantic import BaseModel

from specsort.api.access import TheService, Viewer
from specsort.api.filters import Before, Period, SampleFilters, TheFilters
from specsort.api.following import Limit
from specsort.api.replies import Json, attachment
from specsort.review import exports
from specsort.store import audit, history, logs
from specsort.store.spectra import unpack

_CURSOR = r"^([0-9T:.Z-]{27}_[0-9]{1,18})?$"
_MOST_AXES = 100

router = APIRouter(tags=["records"])


class HistoryPage(BaseModel):
    results: list[history.Traced]
    next: str | None


class Axis(BaseModel):
    id: str
    first: float
    last: float
    points: int
    x_unit: str | None
    spectra: int


class Axes(BaseModel):
    axes: list[Axis]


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
    return Json({"results": history.traced(service.database, page), "next": more and f"{more[0]}_{more[1]}"})


@router.get("/history/choices")
def list_history_choices(service: TheService, _: Viewer) -> Choices:
    """The instruments and classes that stored results have."""
    facets = history.facets(service.database)
    return Choices(
        instruments=sorted({facet.instrument for facet in facets if facet.instrument}),
        classes=sorted({facet.nearest for facet in facets if facet.nearest}),
    )


@router.get("/history/axes", response_model=Axes)
def list_history_axes(service: TheService, _: Viewer, filters: TheFilters) -> Json:
    """The 100 commonest axes among the spectra that the filters find."""
    found = []
    for row in itertools.islice(history.Search(service.database, filters).axes(), _MOST_AXES):
        x = unpack(row.x)
        extent = {"first": x[0], "last": x[-1], "points": len(x)}
        found.append({"id": row.id, **extent, "x_unit": row.x_unit, "spectra": row.spectra})
    return Json({"axes": found})


@router.get("/exports/results.csv", response_class=Csv)
def export_results(service: TheService, _: Viewer, filters: TheFilters) -> Csv:
    return Csv(
        exports.results_csv(history.Search(service.database, filters)), headers=attachment("results.csv")
    )


@router.get("/exports/spectra.csv", response_class=Csv)
def export_spectra(
    service: TheService,
    _: Viewer,
    filters: TheFilters,
    axis: Annotated[str, Query(description="Only this one of `/history/axes`.")] = "",
) -> Csv:
    """The unconverted values, a row for each spectrum. Cells off a spectrum's own axis are empty."""
    return Csv(
        exports.spectra_csv(history.Search(service.database, filters), axis),
        headers=attachment("spectra.csv"),
    )


@router.get("/exports/samples.csv", response_class=Csv)
def export_samples(service: TheService, _: Viewer, wanted: SampleFilters) -> Csv:
    """A row for each sample or check, with its verdict as it stands now."""
    return Csv(exports.samples_csv(service.database, wanted), headers=attachment("samples.csv"))


@router.get("/exports/audit.csv", response_class=Csv)
def export_audit_trail(
    service: TheService, _: Viewer, period: Period, subject: str = "", actor: str = ""
) -> Csv:
    """The audit trail, newest first. `details` is one cell of JSON."""
    lines = exports.audit_csv(service.database, subject=subject, actor=actor, **period)
    return Csv(lines, headers=attachment("audit.csv"))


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
