"""The service's stored captures: opening one, and labelling regions of it for training."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import BaseModel, Field, StringConstraints

from specsort.errors import ConflictError, NotFoundError
from specsort.imaging.options import CaptureOptions
from specsort.imaging.radiometry import Radiometry
from specsort.imaging.regions import drawn_region, labelled_spectra
from specsort.ingest import Arrival, Ingest, fingerprint
from specsort.records import MAX_SAMPLE_LENGTH
from specsort.settings import Name
from specsort.store import captures
from specsort.store.database import Database, Row
from specsort_drivers.specim import Cube
from specsort_models.errors import DataError, LimitError

MAX_REGIONS, MAX_PIXELS, MAX_REGION_LINES = 100, 200, 20_000
_Coordinate = Annotated[float, Field(ge=-1e6, le=1e9)]


class DrawnRegion(BaseModel, extra="forbid"):
    label: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]
    points: list[tuple[_Coordinate, _Coordinate]] = Field(
        min_length=2, max_length=2000, description="(column, line): a rectangle's two corners, or a polygon."
    )
    sample: str | None = Field(
        default=None, max_length=MAX_SAMPLE_LENGTH, description="Shared by one object's regions."
    )


class Drawing(BaseModel, extra="forbid"):
    regions: list[DrawnRegion] = Field(min_length=1, max_length=MAX_REGIONS)
    pixels: int = Field(default=0, ge=0, le=MAX_PIXELS, description="From each region; 0 takes its mean.")
    dataset: Name | None = Field(default=None, description="By default the name of the camera's model.")


class LabelledSpectrum(BaseModel):
    spectrum_id: str
    label: str
    sample: str | None
    pixels: int


class Labelled(BaseModel):
    dataset: str
    spectra: list[LabelledSpectrum]


class StoredCapture(NamedTuple):
    row: Row
    cube: Cube
    radiometry: Radiometry


def finished_capture(database: Database, capture_id: str) -> Row:
    if (row := captures.get(database, capture_id)).state == "recording":
        raise ConflictError(f"{row.name} is still being recorded.")
    return row


def open_stored(database: Database, data_dir: Path, capture_id: str) -> StoredCapture:
    row = finished_capture(database, capture_id)
    options, path = CaptureOptions.given(**row.options), data_dir / row.path
    if not path.is_file():
        raise NotFoundError(f"The files of {row.name} are no longer where they were recorded.")
    capture = options.open(path)
    return StoredCapture(row, capture.cube, Radiometry.of(capture.cube, capture.references, options))


def label_drawing(
    capture: StoredCapture,
    drawing: Drawing,
    ingest: Ingest,
    models: Mapping[str, str | None],
    actor: str,
    key: str | None,
) -> Labelled:
    """Store the regions' spectra, and label them in a dataset. `models` has each instrument's."""
    (row, cube, radiometry), drawn = capture, drawing.regions
    if sum(max(y for _, y in r.points) - min(y for _, y in r.points) for r in drawn) > MAX_REGION_LINES:
        raise LimitError(
            f"The regions together may be {MAX_REGION_LINES:,} lines long; send fewer at a time."
        )
    regions = [drawn_region(each.label, each.points, cube.lines, row.samples, each.sample) for each in drawn]
    pixels, bands = [drawing.pixels] * len(regions), radiometry.flat_field.usable_bands
    found = labelled_spectra(cube, radiometry, regions, pixels, row.name[:200], bands)
    if missing := {region.centre for region in regions} - {facts["region"] for facts in found.metadata}:
        raise DataError(f"Every pixel of the region at {min(missing)} is saturated or dead.")
    dataset = drawing.dataset or models.get(row.instrument) or row.instrument
    # They name no instrument, since they are no measurement that an open sample should take.
    arrival = Arrival(
        [found.replace(simulated=row.simulated)],
        models.get(row.instrument),
        actor=actor,
        key=key,
        fingerprint=fingerprint(row.id, drawing),
        dataset=dataset,
        label_reason=f"Drawn on {row.name}",
    )
    assert found.labels is not None
    stored = [
        LabelledSpectrum(
            spectrum_id=one["spectrum_id"], label=name, sample=one["sample"], pixels=facts["pixels"]
        )
        for one, name, facts in zip(ingest(arrival), found.labels.tolist(), found.metadata, strict=True)
    ]
    return Labelled(dataset=dataset, spectra=stored)
