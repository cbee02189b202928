"""Captures of line-scan cameras: the list, a picture of one, and labelling regions of it for training."""

from typing import Annotated, Any

import sqlalchemy as sa
from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from specsort.api.access import Manager, TheService, Viewer
from specsort.api.idempotency import IdempotencyKey, arrival_key, fingerprint
from specsort.errors import ConflictError, NotFoundError
from specsort.imaging.options import CaptureOptions
from specsort.imaging.pictures import MAX_PICTURE_LINES, preview
from specsort.imaging.regions import drawn_region, labelled_spectra
from specsort.imaging.signal import Signal
from specsort.ingest import MAX_SAMPLE_LENGTH, Arrival
from specsort.service import Service
from specsort.settings import Name
from specsort.store import captures, labels, spectra
from specsort_drivers.specim import Cube
from specsort_models.errors import DataError, LimitError

router = APIRouter(tags=["captures"])

MAX_REGIONS, MAX_PIXELS, MAX_REGION_LINES = 100, 200, 20_000
_Coordinate = Annotated[float, Field(ge=-1e6, le=1e9)]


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


class DrawnRegion(BaseModel):
    model_config = ConfigDict(extra="forbid")

    label: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]
    points: list[tuple[_Coordinate, _Coordinate]] = Field(
        min_length=2, max_length=2000, description="(sample, line): a rectangle's two corners, or a polygon."
    )
    sample: str | None = Field(
        default=None, max_length=MAX_SAMPLE_LENGTH, description="Shared by one object's regions."
    )


class Drawing(BaseModel):
    model_config = ConfigDict(extra="forbid")

    regions: list[DrawnRegion] = Field(min_length=1, max_length=MAX_REGIONS)
    pixels: int = Field(default=0, ge=0, le=MAX_PIXELS, description="From each region; 0 takes its mean.")
    dataset: Name | None = Field(default=None, description="By default the name of the camera's model.")


class LabelledSpectrum(BaseModel):
    spectrum_id: str
    label: str
    sample: str
    pixels: int


class Labelled(BaseModel):
    dataset: str
    spectra: list[LabelledSpectrum]


@router.get("/captures")
def list_captures(
    service: TheService,
    _: Viewer,
    instrument: str | None = None,
    before: str | None = None,
    limit: Annotated[int, Query(ge=1, le=500)] = 50,
) -> CaptureList:
    """Newest first. Pass the last id as `before` for the next page."""
    with service.database.read() as connection:
        rows = captures.newest(
            connection, limit, before, **({"instrument": instrument} if instrument else {})
        )
    return CaptureList(captures=[Capture(**row._asdict()) for row in rows])


@router.get("/captures/{capture_id}")
def get_capture(capture_id: str, service: TheService, _: Viewer) -> Capture:
    return Capture(**_row(service, capture_id)._asdict())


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
    """A pixel for each sample and line. Of more than 2048 lines, evenly spaced ones are shown."""
    cube, signal = _open(service, _row(service, capture_id))
    if first_line >= cube.lines:
        raise DataError(f"The capture has only {cube.lines} lines.")
    return Response(preview(cube, signal, first_line, lines), media_type="image/png")


@router.post("/captures/{capture_id}/regions")
def label_regions(
    capture_id: str, drawing: Drawing, service: TheService, caller: Manager, key: IdempotencyKey = None
) -> Labelled:
    """Store the regions' spectra, and label them in a dataset to train on."""
    row = _row(service, capture_id)
    cube, signal = _open(service, row)
    if (
        sum(max(y for _, y in r.points) - min(y for _, y in r.points) for r in drawing.regions)
        > MAX_REGION_LINES
    ):
        raise LimitError(
            f"The regions together may be {MAX_REGION_LINES:,} lines long; send fewer at a time."
        )
    regions = [
        drawn_region(each.label, each.points, cube.lines, row.samples, each.sample)
        for each in drawing.regions
    ]
    found = labelled_spectra(
        cube,
        signal,
        regions,
        [drawing.pixels] * len(regions),
        row.name[:200],
        signal.calibration.usable_bands,
    )
    if missing := [
        region for region in regions if not any(f["region"] == region.centre for f in found.metadata)
    ]:
        raise DataError(f"Every pixel of the region at {missing[0].centre} is saturated or dead.")
    assert found.labels is not None
    names = found.labels.tolist()
    model = next((each.settings.model for each in service.instruments if each.name == row.instrument), None)
    dataset = drawing.dataset or model or row.instrument

    def label_them(connection: sa.Connection, arrival_id: str) -> None:
        stored = {each.metadata["index"]: each.id for each in spectra.of_arrivals(connection, [arrival_id])}
        for name in dict.fromkeys(names):
            ids = [stored[index] for index, each in enumerate(names) if each == name]
            labels.add(connection, dataset, ids, name, None, caller.name, f"Drawn on {row.name}")

    numbered = found.replace(
        metadata=[{**facts, "index": index} for index, facts in enumerate(found.metadata)],
        simulated=row.simulated,
    )
    # They name no instrument, since they are no measurement that an open sample should take.
    arrival = Arrival(
        [numbered],
        model,
        actor=caller.name,
        key=arrival_key(caller, key),
        fingerprint=fingerprint(capture_id, drawing),
        also=label_them,
    )
    return Labelled(
        dataset=dataset,
        spectra=[
            LabelledSpectrum(
                spectrum_id=result["spectrum_id"], label=name, sample=result["sample"], pixels=facts["pixels"]
            )
            for result, name, facts in zip(service.ingest(arrival), names, found.metadata, strict=True)
        ],
    )


def _row(service: Service, capture_id: str) -> sa.Row[Any]:
    with service.database.read() as connection:
        return captures.get(connection, capture_id)


def _open(service: Service, row: sa.Row[Any]) -> tuple[Cube, Signal]:
    options, path = CaptureOptions.given(**row.options), service.settings.data_dir / row.path
    if row.state == "recording":
        raise ConflictError(f"{row.name} is still being recorded.")
    if not path.is_file():
        raise NotFoundError(f"The files of {row.name} are no longer where they were recorded.")
    capture = options.open(path)
    return capture.cube, Signal.of(capture.cube, capture.references, options)
