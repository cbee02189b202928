"""Captures of line-scan cameras: the list, a picture of one, and labelling regions of it for training."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel

from specsort.acquisition.cameras.base import CameraInstrument
from specsort.api.access import Manager, TheService, Viewer
from specsort.api.idempotency import IdempotencyKey, arrival_key
from specsort.imaging.captures import Drawing, Labelled, label_drawing, open_stored
from specsort.imaging.pictures import MAX_PICTURE_LINES, preview
from specsort.service import Service
from specsort.store import captures
from specsort.store.database import Row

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


class CaptureList(BaseModel):
    captures: list[Capture]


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


@router.get(
    "/captures/{capture_id}/preview.png",
    response_class=Response,
    responses={200: {"content": {"image/png": {}}}},
)
def preview_capture(
    capture_id: str,
    service: TheService,
    _: Viewer,
    first_line: Annotated[int, Query(ge=0)] = 0,
    lines: Annotated[int, Query(ge=1)] = MAX_PICTURE_LINES,
) -> Response:
    """A pixel for each column and line. Of more than 2048 lines, evenly spaced ones are shown."""
    _row, cube, radiometry = open_stored(service.database, service.settings.data_dir, capture_id)
    return Response(preview(cube, radiometry, first_line, lines), media_type="image/png")


@router.post("/captures/{capture_id}/regions")
def label_regions(
    capture_id: str, drawing: Drawing, service: TheService, caller: Manager, key: IdempotencyKey = None
) -> Labelled:
    """Store the regions' spectra, and label them in a dataset to train on."""
    models = {each.name: each.settings.model for each in service.instruments}
    capture = open_stored(service.database, service.settings.data_dir, capture_id)
    return label_drawing(capture, drawing, service.ingest, models, caller.name, arrival_key(caller, key))


def _view(service: Service, row: Row) -> Capture:
    """A row gets its counts when the recording ends. Until then they are its run's."""
    capture = Capture(**row._asdict())
    for camera in service.instruments if row.state == "recording" else ():
        if isinstance(camera, CameraInstrument) and (run := camera.latest) and run.capture_id == row.id:
            capture.lines, capture.objects = run.counts.lines, run.delivery.stored.total()
    return capture
