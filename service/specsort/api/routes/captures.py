"""Captures of line-scan cameras: the list, and the pictures, objects and labelled regions of one."""

from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from specsort.acquisition.cameras.base import CameraInstrument
from specsort.acquisition.standards import version_for
from specsort.api.access import Manager, TheService, Viewer
from specsort.imaging.captures import finished_capture, open_stored
from specsort.imaging.labelling import (
    Drawing,
    Label,
    Labelled,
    SavedRegion,
    label_drawing,
    relabel_region,
    saved_regions,
)
from specsort.imaging.pictures import MAX_PICTURE_LINES, preview
from specsort.imaging.viewing import Suitability, class_picture, suitabilities
from specsort.jobs.mapped_objects import MappedObjects, mapped_objects
from specsort.service import Service
from specsort.store import archives, captures
from specsort.store.database import Row
from specsort.store.models import MAX_VERSION

FirstLine = Annotated[int, Query(ge=0)]
Lines = Annotated[int, Query(ge=1)]
Version = Annotated[int | None, Query(ge=1, le=MAX_VERSION, description="By default, the active one.")]
_PNG: dict[str, Any] = {"response_class": Response, "responses": {200: {"content": {"image/png": {}}}}}

router = APIRouter(tags=["captures"])


class Capture(BaseModel):
    id: str
    instrument: str
    name: str
    state: captures.CaptureState
    message: str | None
    lines: int
    samples: int
    bands: int
    dropped: int
    incomplete: int
    objects: int
    simulated: bool
    created_at: str
    archive: str | None = Field(
        description="The archive file that has its lines, until they are brought back."
    )


class CaptureList(BaseModel):
    captures: list[Capture]


class SuitabilityList(BaseModel):
    models: list[Suitability]


class RegionList(BaseModel):
    regions: list[SavedRegion]


class RegionChange(BaseModel, extra="forbid"):
    label: Label


@router.get("/captures")
def list_captures(
    service: TheService,
    _: Viewer,
    instrument: str | None = None,
    before: str | None = None,
    limit: Annotated[int, Query(ge=1, le=500)] = 50,
) -> CaptureList:
    """Newest first. Pass the last id as `before` for the next page."""
    wanted = {"instrument": instrument} if instrument else {}
    rows = captures.newest(service.database, limit, before, **wanted)
    return CaptureList(captures=[_view(service, row) for row in rows])


@router.get("/captures/{capture_id}")
def get_capture(capture_id: str, service: TheService, _: Viewer) -> Capture:
    return _view(service, captures.get(service.database, capture_id))


@router.get("/captures/{capture_id}/preview.png", **_PNG)
def preview_capture(
    capture_id: str,
    service: TheService,
    _: Viewer,
    first_line: FirstLine = 0,
    lines: Lines = MAX_PICTURE_LINES,
) -> Response:
    """A pixel for each column and line. Of more than 2048 lines, evenly spaced ones are shown."""
    _row, cube, radiometry = open_stored(service.database, service.settings.data_dir, capture_id)
    return Response(preview(cube, radiometry, first_line, lines), media_type="image/png")


@router.get("/captures/{capture_id}/models")
def list_suitable_models(capture_id: str, service: TheService, _: Viewer) -> SuitabilityList:
    """Each model's active version, with its legend or with why it cannot map this capture."""
    capture = open_stored(service.database, service.settings.data_dir, capture_id)
    return SuitabilityList(
        models=suitabilities(
            capture, service.database, partial(version_for, service.instruments, capture.row.instrument)
        )
    )


@router.get("/captures/{capture_id}/map.png", **_PNG)
def map_capture(
    capture_id: str,
    model: str,
    service: TheService,
    _: Viewer,
    version: Version = None,
    first_line: FirstLine = 0,
    lines: Lines = MAX_PICTURE_LINES,
) -> Response:
    """The class of each pixel of the preview, as an index into the legend. Nothing is stored."""
    capture = open_stored(service.database, service.settings.data_dir, capture_id)
    picture = class_picture(
        capture,
        version_for(service.instruments, capture.row.instrument, model, version).model,
        first_line,
        lines,
    )
    return Response(picture, media_type="image/png")


@router.get("/captures/{capture_id}/objects")
def list_objects(
    capture_id: str, model: str, service: TheService, _: Viewer, version: Version = None
) -> MappedObjects:
    """The stored results if that version judged the capture, or else what its latest map job found."""
    row = finished_capture(service.database, capture_id)
    return mapped_objects(
        service.database,
        service.settings,
        row,
        version_for(service.instruments, row.instrument, model, version),
    )


@router.post("/captures/{capture_id}/regions")
def label_regions(capture_id: str, drawing: Drawing, service: TheService, caller: Manager) -> Labelled:
    """Store the regions' spectra, labelled, in a dataset. A region that is drawn over is withdrawn."""
    models = {each.name: each.settings.model for each in service.instruments}
    capture = open_stored(service.database, service.settings.data_dir, capture_id)
    return label_drawing(service.database, capture, drawing, models, caller.name)


@router.get("/captures/{capture_id}/regions")
def list_regions(capture_id: str, service: TheService, _: Viewer) -> RegionList:
    """Oldest first, with the classes that they have in their datasets now."""
    return RegionList(regions=saved_regions(service.database, capture_id))


@router.patch("/captures/{capture_id}/regions/{region_id}")
def change_region(
    capture_id: str, region_id: str, change: RegionChange, service: TheService, caller: Manager
) -> RegionList:
    relabel_region(service.database, capture_id, region_id, change.label, caller.name)
    return list_regions(capture_id, service, caller)


@router.delete("/captures/{capture_id}/regions/{region_id}")
def remove_region(capture_id: str, region_id: str, service: TheService, caller: Manager) -> RegionList:
    """Its spectra leave their dataset, and stay stored."""
    relabel_region(service.database, capture_id, region_id, None, caller.name)
    return list_regions(capture_id, service, caller)


def _view(service: Service, row: Row) -> Capture:
    """A row gets its counts when the recording ends. Until then they are its run's."""
    capture = Capture(
        **row._asdict(), archive=archives.recordings_away(service.database, [row.id]).get(row.id)
    )
    for camera in service.instruments if row.state == "recording" else ():
        if isinstance(camera, CameraInstrument) and (run := camera.latest) and run.capture_id == row.id:
            capture.lines, capture.objects = run.counts.lines, run.delivery.stored.total()
    return capture
