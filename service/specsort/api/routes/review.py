"""Second looks at stored results: why, the same again, and under another version."""

from dataclasses import replace
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from specsort.api.access import TheService, Viewer
from specsort.api.filters import TheFilters
from specsort.api.replies import Json
from specsort.api.schemas import NameInPath, VersionInPath
from specsort.records import Result
from specsort.review import comparison, recomputation
from specsort.store.history import Search

MAX_COMPARED = 100_000

router = APIRouter(tags=["records"])


class Explanation(BaseModel):
    x: list[float]
    x_unit: str | None
    y_unit: str | None
    spectrum: list[float | None] | None = Field(description="Corrected for offset and scale.")
    band: dict[str, Any] | None = Field(description="The nearest `class`: its `mean`, `low` and `high`.")
    position: list[float | None] | None = Field(description="Its place in the score plot.")
    training: dict[str, list[list[float]]] = Field(description="Each class's places in the score plot.")
    misfits: list[dict[str, float | None]] = Field(description="The ranges that did not fit, worst first.")


class Recomputation(BaseModel):
    same: bool
    source: Literal["original", "stored values"]
    note: str | None = Field(description="Why an original that has left the database could not be read.")
    differences: list[str]
    stored: Result
    recomputed: dict[str, Any]
    original_sha256: str | None
    model_sha256: str


class Shift(BaseModel):
    """This version's values less the active one's, for the spectra to which both give one."""

    name: str
    unit: str | None
    spectra: int
    mean: float
    rms: float
    largest: float
    outside: int = Field(description="Values outside the interval that the active version gives.")


class Comparison(BaseModel):
    model: str
    version: int
    active_version: int
    dropped_classes: list[str] = Field(description="Those of the active version that this one lacks.")
    new_classes: list[str]
    dropped_quantities: list[str]
    new_quantities: list[str]
    quantities: list[Shift]
    spectra: int
    changed: int
    active: dict[str, int] = Field(description="Spectra by class, or by verdict where not classified.")
    candidate: dict[str, int]
    changes: list[dict[str, Any]]
    examples: list[dict[str, Any]]
    labelled: dict[str, Any] | None = Field(description="Right and wrong labels among the labelled spectra.")


@router.get("/results/{result_id}/explanation", response_model=Explanation)
def explain_result(result_id: str, service: TheService, _: Viewer) -> Json:
    """Pictures of the answer, from the version that gave it."""
    return Json(recomputation.explain(service.database, service.models, result_id))


@router.get("/results/{result_id}/recomputation", response_model=Recomputation)
def recompute_result(result_id: str, service: TheService, _: Viewer) -> Json:
    """Read the original again and classify it with the same version. Nothing is stored."""
    return Json(recomputation.recompute(service.database, service.models, result_id))


@router.get("/models/{name}/versions/{version}/comparison", response_model=Comparison)
def compare_with_active_version(
    name: NameInPath,
    version: VersionInPath,
    service: TheService,
    _: Viewer,
    filters: TheFilters,
    limit: Annotated[int, Query(ge=1, le=MAX_COMPARED)] = 1000,
) -> Json:
    """Both versions judge the newest spectra that this model has a result for. Nothing is stored."""
    active, candidate = service.models.get(name), service.models.get(name, version)
    search = Search(service.database, replace(filters, model=name))
    return Json(comparison.compare(service.database, search, service.ingest.judges, active, candidate, limit))
