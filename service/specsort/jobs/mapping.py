"""Class maps of many captures, as a job. Workers only read the captures; the job's process keeps the maps."""

import shutil
import tempfile
from contextlib import closing
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any, Literal, get_args

from specsort.imaging.mapping import map_capture
from specsort.imaging.viewing import options_for
from specsort.jobs.executors import JobContext, in_order
from specsort.jobs.runner import Jobs
from specsort.settings import Settings
from specsort.store.database import Database, Row
from specsort.store.jobs import Job, unfinished
from specsort.store.models import ModelVersion
from specsort_models.errors import DataError
from specsort_models.model import loads

MapFile = Literal[
    "classes.png", "classes.hdr", "classes.img", "objects.csv", "quantities.hdr", "quantities.img"
]


def start_mapping(
    runner: Jobs, version: ModelVersion, captures: list[Row], options: dict[str, Any], actor: str
) -> Job:
    """`options` are `SortingOptions`, over those with which each capture was taken."""
    sources = {row.id: (row.path, options_for(row, version.model) | options) for row in captures}
    work, model = partial(_map_all, version.model.to_bytes(), sources), (version.name, version.version)
    return runner.submit(
        "map", model[0], actor, work, lambda _, maps: {"model": model[0], "version": model[1], "maps": maps}
    )


def map_folder(settings: Settings, job_id: str) -> Path:
    return settings.data_dir / "maps" / job_id


def _sweep(settings: Settings) -> None:
    """A job that is killed cannot clear up after itself."""
    with closing(Database(settings.database)) as database:
        failed = unfinished(database)
    for job_id in failed:
        shutil.rmtree(map_folder(settings, job_id), ignore_errors=True)


def _map_all(
    model: bytes, captures: dict[str, tuple[str, dict[str, Any]]], context: JobContext
) -> list[dict[str, Any]]:
    data_dir, maps = context.settings.data_dir.absolute(), list[dict[str, Any]]()
    tasks = ((capture_id, (data_dir / path, options)) for capture_id, (path, options) in captures.items())
    context.progress(0, len(captures), "Mapping")
    _sweep(context.settings)
    for capture_id, (summary, files) in in_order(context.executor, partial(_map_one, model), tasks):
        folder = map_folder(context.settings, context.job) / capture_id
        for name, content in files.items():
            folder.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        urls = [f"/api/v1/jobs/{context.job}/maps/{capture_id}/{name}" for name in files]
        maps.append({"capture_id": capture_id, **summary, "files": urls})
        context.progress(len(maps), len(captures), "Mapping")
    if all(each["error"] for each in maps):
        raise DataError(f"No capture could be mapped. {maps[0]['error']}")
    return maps


def _map_one(model: bytes, capture: tuple[Path, dict[str, Any]]) -> tuple[dict[str, Any], dict[str, bytes]]:
    """One capture's fault does not stop the others."""
    path, options = capture
    if not path.is_file():
        return {"error": f"{path.name} is not where it was recorded, or a worker cannot see it there."}, {}
    with tempfile.TemporaryDirectory() as folder:
        try:
            summary = map_capture(loads(model), path, folder, **options)
        except DataError as error:
            return {"error": str(error)}, {}
        paths = {name: Path(folder, f"{summary.capture}_{name}") for name in get_args(MapFile)}
        files = {name: path.read_bytes() for name, path in paths.items() if path.is_file()}
    return asdict(summary) | {"error": None}, files
