"""Jobs over what is stored: reclassifying spectra, and mapping captures."""

from dataclasses import replace
from typing import Annotated, Any

from fastapi import APIRouter, Body
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field

from specsort.acquisition.standards import version_for
from specsort.api.access import Manager, TheService, Viewer
from specsort.api.filters import TheFilters
from specsort.api.routes.jobs import Job
from specsort.errors import ConflictError, NotFoundError
from specsort.imaging.captures import present_capture
from specsort.jobs.mapping import MapFile, map_folder, start_mapping
from specsort.jobs.reclassifying import start_reclassifying
from specsort.store.models import MAX_VERSION

MAX_CAPTURES = 500

router = APIRouter(tags=["jobs"])


class WithVersion(BaseModel, extra="forbid"):
    version: int | None = Field(default=None, ge=1, le=MAX_VERSION, description="By default, the active one.")


class MapRequest(WithVersion):
    """An option that is left out is as it was when the capture was taken."""

    captures: list[Annotated[str, Field(max_length=64)]] = Field(min_length=1, max_length=MAX_CAPTURES)
    background: str | None = Field(default=None, max_length=200)
    threshold: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    min_pixels: int | None = Field(default=None, ge=1, le=10**9)
    regions: bool | None = None


@router.post("/models/{name}/reclassify", status_code=202, response_model=Job)
def reclassify_archive(
    name: str,
    service: TheService,
    caller: Manager,
    filters: TheFilters,
    wanted: Annotated[WithVersion, Body(default_factory=WithVersion)],
) -> Any:
    """Start a job that adds a version's result to each of the model's stored spectra that lacks one.

    The filters are those of the history. Samples' verdicts, checks and holds stay as they are.
    """
    version = service.models.unmoved(name, wanted.version)
    return start_reclassifying(service.jobs, version, replace(filters, model=name), caller.name)


@router.post("/models/{name}/maps", status_code=202, response_model=Job)
def map_captures(name: str, wanted: MapRequest, service: TheService, caller: Manager) -> Any:
    """Start a job that makes each capture's class image, picture and table of objects. It adds no results."""
    service.models.get(name, wanted.version)
    options = wanted.model_dump(exclude={"version", "captures"}, exclude_none=True)
    rows = [present_capture(service.database, capture_id) for capture_id in wanted.captures]
    version, *others = (
        version_for(service.instruments, row.instrument, name, wanted.version) for row in rows
    )
    if any(other.version != version.version for other in others):
        raise ConflictError(
            "These captures' cameras have different standards. Map each camera's by themselves."
        )
    return start_mapping(service.jobs, version, rows, options, caller.name)


@router.get("/jobs/{job_id}/maps/{capture_id}/{file}", response_class=FileResponse)
def get_map_file(job_id: str, capture_id: str, file: MapFile, service: TheService, _: Viewer) -> FileResponse:
    """A file of a map job that has succeeded."""
    maps = {made["capture_id"]: made for made in (service.jobs.get(job_id)["result"] or {}).get("maps", [])}
    path = map_folder(service.settings, job_id) / capture_id / file
    if capture_id not in maps or not path.is_file():
        raise NotFoundError("The job has no such map in this service's data folder.")
    return FileResponse(path, filename=f"{maps[capture_id]['capture']}_{file}")
