"""Stored spectra, as they arrived."""

from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel

from specsort.api.access import TheService, Viewer
from specsort.api.replies import Download, Json, attachment
from specsort.ingest.bodies import suffix_of
from specsort.records import Result
from specsort.store import originals, results, spectra

router = APIRouter(tags=["spectra"])


class Spectrum(BaseModel):
    id: str
    created_at: str
    instrument: str | None
    sample: str | None
    x: list[float]
    y: list[float | None]
    x_unit: str | None
    y_unit: str | None
    simulated: bool
    metadata: dict[str, Any]
    results: list[Result]


@router.get("/spectra/{spectrum_id}", response_model=Spectrum)
def get_spectrum(spectrum_id: str, service: TheService, _: Viewer) -> Json:
    """The unconverted values, x ascending, and every result that they have had."""
    row = spectra.get(service.database, spectrum_id)
    given = results.of_spectra(service.database, [spectrum_id])
    stored = row._asdict() | {"x": spectra.unpack(row.x), "y": spectra.unpack(row.y), "results": given}
    return Json({name: stored[name] for name in Spectrum.model_fields})


@router.get("/spectra/{spectrum_id}/original", response_class=Download)
def download_original(spectrum_id: str, service: TheService, _: Viewer) -> Download:
    """The file or request body that the spectrum arrived in, byte for byte."""
    name, content = originals.of_spectrum(service.database, spectrum_id)
    return Download(content, headers=attachment(name or spectrum_id + suffix_of(content)))
