"""A capture's objects under one model version: its stored results, or else what a map job found."""

import csv
from itertools import islice
from pathlib import Path

from pydantic import BaseModel, Field

from specsort.jobs.mapping import map_folder
from specsort.settings import Settings
from specsort.spreadsheets import as_text
from specsort.store import captures, jobs
from specsort.store.database import Database, Row
from specsort.store.models import ModelVersion
from specsort_models.results import Amount
from specsort_models.runtime.manifest import Manifest, Quantity

MAX_OBJECTS = 2000
_JOBS_SEARCHED = 200


class MappedObject(BaseModel):
    verdict: str
    label: str | None
    nearest: str | None
    confidence: float | None
    reason: str | None
    quantities: dict[str, Amount] = {}
    held: bool = False
    pixels: int
    first_line: int
    last_line: int
    first_sample: int
    last_sample: int
    result_id: str | None = None


class MappedObjects(BaseModel):
    total: int | None = Field(default=None, description="null until a map job has looked for them.")
    objects: list[MappedObject] = Field(default=[], description=f"The first {MAX_OBJECTS:,}.")
    quantities: list[str] = Field(default=[], description="Those of the model.")
    job: str | None = Field(default=None, description="The latest job that has this map's files.")


def mapped_objects(database: Database, settings: Settings, row: Row, version: ModelVersion) -> MappedObjects:
    job, total = _latest_map(database, settings, row, version)
    stored = captures.first_results(database, row.id, min(row.objects, MAX_OBJECTS))
    if stored and (stored[0]["model"], stored[0]["model_version"]) == (version.name, version.version):
        objects = [MappedObject.model_validate({**r, **r["object"], "result_id": r["id"]}) for r in stored]
        return MappedObjects(total=row.objects, objects=objects, quantities=version.model.quantities, job=job)
    objects = _read(_table(settings, job, row), version.model.manifest) if job else []
    return MappedObjects(total=total, objects=objects, quantities=version.model.quantities, job=job)


def _latest_map(
    database: Database, settings: Settings, row: Row, version: ModelVersion
) -> tuple[str, int] | tuple[None, None]:
    """The job, and how many objects it found. A map of a capture that has grown since does not count."""
    for job in jobs.newest(database, version.name, _JOBS_SEARCHED):
        result = job["result"] or {}
        for made in result.get("maps", []) if result.get("version") == version.version else []:
            is_whole = (made["capture_id"], made.get("lines")) == (row.id, row.lines)
            if is_whole and _table(settings, job["id"], row).is_file():
                return job["id"], sum(made["objects"].values())
    return None, None


def _table(settings: Settings, job: str, row: Row) -> Path:
    return Path(map_folder(settings, job), row.id, "objects.csv")


def _amount(row: dict[str, str], quantity: Quantity) -> dict[str, object]:
    parts = {"value": "", "low": ".low", "high": ".high", "in_range": ".in_range"}
    cells = {key: row[str(as_text(f"quantities.{quantity.name}{part}"))] for key, part in parts.items()}
    return {key: cell or None for key, cell in cells.items()} | {"unit": quantity.unit, "repeatability": None}


def _read(table: Path, manifest: Manifest) -> list[MappedObject]:
    unescaped: dict[object, str | None] = {"": None, **{as_text(name): name for name in manifest.classes}}
    with table.open(newline="", encoding="utf-8-sig") as file:
        return [
            MappedObject.model_validate(
                {column: unescaped.get(cell, cell) for column, cell in row.items()}
                | {"quantities": {each.name: _amount(row, each) for each in manifest.quantities}}
            )
            for row in islice(csv.DictReader(file), MAX_OBJECTS)
        ]
