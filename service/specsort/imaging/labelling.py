"""Regions that are drawn on stored captures. Their spectra are training material, and get no result."""

from collections.abc import Mapping
from typing import Annotated

from pydantic import BaseModel, Field, StringConstraints

from specsort.datasets import Source, add_spectra, withdraw
from specsort.errors import NotFoundError
from specsort.imaging.captures import StoredCapture
from specsort.imaging.regions import Region, drawn_region, labelled_spectra
from specsort.ingest import fingerprint
from specsort.records import MAX_SAMPLE_LENGTH
from specsort.settings import Name
from specsort.store import captures, labels, regions
from specsort.store.database import Connection, Database, reads, writes
from specsort_models.errors import DataError, LimitError
from specsort_models.spectra import Spectra, name_key

MAX_REGIONS, MAX_PIXELS, MAX_REGION_LINES = 100, 200, 20_000
Label = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]
_Coordinate = Annotated[float, Field(ge=-1e6, le=1e9)]


class DrawnRegion(BaseModel, extra="forbid"):
    label: Label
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
    replaced: int = Field(description="How many regions were drawn over, and are withdrawn.")


class SavedRegion(BaseModel):
    id: str
    dataset: str
    label: str
    points: list[tuple[float, float]]
    spectrum_ids: list[str]
    excluded: bool


def label_drawing(
    database: Database, capture: StoredCapture, drawing: Drawing, models: Mapping[str, str | None], actor: str
) -> Labelled:
    """Put the regions' spectra in a data set, in place of those that they are drawn over.

    `models` has each instrument's. The same drawing again changes nothing.
    """
    row, drawn = capture.row, drawing.regions
    if sum(max(y for _, y in r.points) - min(y for _, y in r.points) for r in drawn) > MAX_REGION_LINES:
        raise LimitError(
            f"The regions together may be {MAX_REGION_LINES:,} lines long; send fewer at a time."
        )
    dataset, reason = drawing.dataset or models.get(row.instrument) or row.instrument, f"Drawn on {row.name}"
    size = capture.cube.lines, row.samples
    areas: dict[str, Region] = {}
    points = {}
    for each in drawn:
        area = drawn_region(each.label, each.points, *size, each.sample)
        id_ = fingerprint(row.id, dataset, each.points, drawing.pixels)[:32]
        areas = {key: other for key, other in areas.items() if not area.redraws(other)} | {id_: area}
        points[id_] = each.points
    found = {id_: _spectra(capture, area, drawing.pixels) for id_, area in areas.items()}
    with database.write() as connection:
        before = [old for old in saved_regions(connection, row.id) if old.dataset == dataset]
        replaced = [
            old
            for old in before
            if any(map(drawn_region(old.label, old.points, *size, None).redraws, areas.values()))
        ]
        sources = [Source([part], scope=id_) for id_, part in found.items()]
        new = add_spectra(connection, dataset, sources, actor, reason).spectrum_ids
        gone = {each for old in replaced for each in old.spectrum_ids}.difference(new)
        withdraw(connection, dataset, sorted(gone), actor, f"Drawn over on {row.name}")
        ids, stored, classes = iter(new), list[LabelledSpectrum](), {old.id: old.label for old in before}
        for id_, part in found.items():
            own, label = [next(ids) for _ in part.y], areas[id_].label
            regions.put(
                connection, id=id_, capture_id=row.id, dataset=dataset, points=points[id_], spectrum_ids=own
            )
            # The same spectra again undo no correction by themselves.
            if name_key(classes.get(id_, label)) != name_key(label):
                labels.add(connection, dataset, own, label, None, actor, reason)
            assert part.samples is not None
            sample, pixels = part.samples[0], part.metadata[0]["pixels"]
            stored += [
                LabelledSpectrum(spectrum_id=i, label=label, sample=sample, pixels=pixels) for i in own
            ]
    return Labelled(dataset=dataset, spectra=stored, replaced=sum(old.id not in areas for old in replaced))


@reads
def saved_regions(connection: Connection, capture_id: str) -> list[SavedRegion]:
    captures.get(connection, capture_id)
    return [SavedRegion(**region) for region in regions.on_capture(connection, capture_id)]


@writes
def relabel_region(
    connection: Connection, capture_id: str, region_id: str, label: str | None, actor: str
) -> None:
    """None takes the region's spectra out of their data set."""
    region = next((each for each in saved_regions(connection, capture_id) if each.id == region_id), None)
    if region is None:
        raise NotFoundError("The capture has no such region. It may have been removed or drawn over.")
    reason = f"Region {'changed' if label else 'removed'} on {captures.get(connection, capture_id).name}"
    labels.add(connection, region.dataset, region.spectrum_ids, label, None, actor, reason)


def _spectra(capture: StoredCapture, area: Region, pixels: int) -> Spectra:
    row, cube, radiometry = capture
    bands = radiometry.flat_field.usable_bands
    try:
        found = labelled_spectra(cube, radiometry, [area], [pixels], row.name[:200], bands)
    except DataError as error:
        raise DataError(f"The region {area.label!r} at {area.centre} gives no spectrum. {error}") from error
    return found.replace(simulated=row.simulated)
