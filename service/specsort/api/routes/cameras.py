"""Line-scan cameras: starting, stopping, references and the live class map."""

import asyncio
import base64
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool

from specsort.acquisition.cameras.base import CameraInstrument, CameraView
from specsort.acquisition.instrument import Instrument
from specsort.api.access import Operator, TheService, Viewer, authenticate
from specsort.api.replies import UNBUFFERED, EventStream
from specsort.errors import NotFoundError, RequestError
from specsort.imaging.pictures import LegendEntry, legend_of
from specsort.lab import checks
from specsort.service import Service

router = APIRouter(tags=["cameras"])

_STREAM_SECONDS = 0.1


class Camera(CameraView):
    hold: checks.OpenHold | None = Field(
        description="While it lasts, act on neither the map nor the objects."
    )
    overdue: bool = Field(description="Whether a check is overdue, so that the next object begins a hold.")


class CameraList(BaseModel):
    cameras: list[Camera]


class Start(BaseModel, extra="forbid"):
    record: bool | None = Field(default=None, description="By default, as the settings say.")


class ClassMap(BaseModel):
    run: str | None = None
    first_line: int = 0
    next: int = 0
    width: int = 0
    codes: str = Field(default="", description="Base64: a byte for each pixel, an index into the legend.")
    legend: list[LegendEntry] = []
    camera: Camera


@router.get("/cameras")
def list_cameras(service: TheService, _: Viewer) -> CameraList:
    return CameraList(
        cameras=[_view(service, each) for each in service.instruments if isinstance(each, CameraInstrument)]
    )


@router.get("/cameras/{camera_id}")
def get_camera(camera_id: str, service: TheService, _: Viewer) -> Camera:
    return _view(service, _as_camera(service.instruments[camera_id]))


@router.post("/cameras/{camera_id}/start")
def start_camera(camera_id: str, service: TheService, _: Operator, wanted: Start | None = None) -> Camera:
    """Classify lines until stopped, or with a stage until the end of its travel."""
    camera = _camera(service, camera_id)
    camera.start(record=wanted.record if wanted else None)
    return _view(service, camera)


@router.post("/cameras/{camera_id}/stop")
def stop_camera(camera_id: str, service: TheService, _: Operator) -> Camera:
    """A live camera answers once its last objects are stored and its recording is closed."""
    camera = _camera(service, camera_id)
    camera.stop()
    return _view(service, camera)


@router.post("/cameras/{camera_id}/references/{kind}")
def take_camera_reference(
    camera_id: str, kind: Literal["dark", "white"], service: TheService, _: Operator
) -> Camera:
    """The dark closes the shutter by itself. For the white, the tile must lie under the camera."""
    camera = _camera(service, camera_id)
    camera.take_camera_reference(kind)
    return _view(service, camera)


@router.get("/cameras/{camera_id}/map")
def get_class_map(
    camera_id: str,
    service: TheService,
    _: Viewer,
    run: str | None = None,
    after: Annotated[int, Query(ge=0)] = 0,
) -> ClassMap:
    """The newest lines. Pass back `run`, and `next` as `after`. A slow viewer misses lines."""
    return _class_map(service, _camera(service, camera_id), run, after)


@router.get("/cameras/{camera_id}/map/events", response_class=EventStream)
async def stream_class_map(camera_id: str, request: Request, service: TheService, _: Viewer) -> EventStream:
    """The same as polling the map, as server-sent events: one whenever lines or the camera's state change."""
    camera = _camera(service, camera_id)

    async def events() -> AsyncIterator[str]:
        run, after, view = None, 0, None
        with suppress(RequestError):
            while not service.stopping.is_set():
                shown = await run_in_threadpool(_class_map, service, camera, run, after)
                if shown.codes or shown.camera != view:
                    yield f"data: {shown.model_dump_json()}\n\n"
                run, after, view = shown.run, shown.next, shown.camera
                await asyncio.sleep(_STREAM_SECONDS)
                await authenticate(service, request.headers, request.scope)

    return EventStream(events(), headers=UNBUFFERED)


def _class_map(service: Service, camera: CameraInstrument[Any], run: str | None, after: int) -> ClassMap:
    latest, view = camera.latest, _view(service, camera)
    if latest is None:
        return ClassMap(camera=view)
    first, codes = latest.map.since(after if run == latest.id else 0)
    names = latest.sorter.legend if latest.sorter else ()
    return ClassMap(
        run=latest.id,
        first_line=first,
        next=first + len(codes),
        width=codes.shape[1],
        codes=base64.b64encode(codes.tobytes()).decode(),
        legend=legend_of(names),
        camera=view,
    )


def _camera(service: Service, name: str) -> CameraInstrument[Any]:
    return _as_camera(service.instruments.driven(name))


def _as_camera(instrument: Instrument[Any]) -> CameraInstrument[Any]:
    if isinstance(instrument, CameraInstrument):
        return instrument
    raise NotFoundError(f"{instrument.name} is not a line-scan camera.")


def _view(service: Service, camera: CameraInstrument[Any]) -> Camera:
    if model := camera.settings.model:
        service.models.active(model)  # the camera answers from memory, and another replica may have switched
    elsewhere = service.instruments.elsewhere.get(camera.name)
    view = CameraView.model_validate(elsewhere.view) if elsewhere else camera.view()
    status = checks.status(service.database, camera.name)
    return Camera(**dict(view), hold=status.hold, overdue=status.overdue)
