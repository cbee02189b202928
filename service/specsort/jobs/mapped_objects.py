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

MAX_OBJECTS = 2000
_JOBS_SEARCHED = 200


class MappedObject(BaseModel):
    verdict: str
    label: str | None
    nearest: str | None
    confidence: float | None
    reason: str | None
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
    job: str | None = Field(default=None, description="The latest job that has this map's files.")


def mapped_objects(database: Database, settings: Settings, row: Row, version: ModelVersion) -> MappedObjects:
    job, total = _latest_map(database, settings, row, version)
    stored = captures.first_results(database, row.id, min(row.objects, MAX_OBJECTS))
    if stored and (stored[0]["model"], stored[0]["model_version"]) == (version.name, version.version):
        objects = [MappedObject.model_validate({**r, **r["object"], "result_id": r["id"]}) for r in stored]
        return MappedObjects(total=row.objects, objects=objects, job=job)
    objects = _read(_table(settings, job, row), version.model.classes) if job else []
    return MappedObjects(total=total, objects=objects, job=job)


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


def _read(table: Path, classes: list[str]) -> list[MappedObject]:
    unescaped: dict[object, str | None] = {"": None, **{as_text(name): name for name in classes}}
    with table.open(newline="", encoding="utf-8-sig") as file:
        return [
            MappedObject.model_validate({column: unescaped.get(cell, cell) for column, cell in row.items()})
            for row in islice(csv.DictReader(file), MAX_OBJECTS)
        ]
