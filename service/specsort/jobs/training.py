"""Training as a job: from an upload or from labelled stored spectra, to a new version and its report."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any
from urllib.parse import quote

import sqlalchemy as sa

from specsort.jobs.context import Context
from specsort.jobs.runner import Jobs
from specsort.settings import Settings
from specsort.store import labels, models, reports
from specsort.store.database import Database
from specsort.store.jobs import Job
from specsort_drivers.formats import ReadOptions, read_files
from specsort_drivers.formats.joining import join
from specsort_models.errors import DataError
from specsort_models.recipes import Recipe
from specsort_models.spectra import Spectra
from specsort_models.units import NEVER_CLASSIFIED

Source = Callable[[Settings], Spectra]


@dataclass(frozen=True)
class Trained:
    content: bytes
    manifest: dict[str, Any]
    warnings: list[str]
    report: str


def start_training(jobs: Jobs, name: str, source: Source, recipe: Recipe, seed: int, actor: str) -> Job:
    models.check_name(name)
    return jobs.submit(
        "train", name, actor, partial(_train, source, recipe, seed), partial(_keep, name, actor)
    )


def from_upload(files: list[tuple[str, bytes]], options: ReadOptions, _: Settings) -> Spectra:
    return read_files(files, options, need_labels=True)


def from_dataset(dataset: str, settings: Settings) -> Spectra:
    with closing(Database(settings.database)) as database, database.read() as connection:
        parts = list(labels.labelled_spectra(connection, dataset))
    if not parts:
        raise DataError(f"The dataset {dataset!r} has no labelled spectra.")
    if background := next((part for part in parts if part.y_unit in NEVER_CLASSIFIED), None):
        raise DataError(f"{background.metadata[0]['file']} is a background or raw scan. Withdraw its label.")
    return join(parts)


def _train(source: Source, recipe: Recipe, seed: int, context: Context) -> Trained:
    context.progress(0, 1, "Reading")
    spectra = source(context.settings)
    # Only the job's process pays for scikit-learn.
    from specsort_models.diagnostics import diagnose
    from specsort_models.report import training_report
    from specsort_models.training import fit

    training = fit(spectra, recipe, seed=seed, progress=context.progress, executor=context.executor)
    diagnosis, model = diagnose(training, seed, context.progress), training.model
    report = training_report(training, diagnosis)
    return Trained(model.to_bytes(), model.manifest.model_dump(mode="json"), diagnosis.warnings, report)


def _keep(name: str, actor: str, connection: sa.Connection, trained: Trained) -> dict[str, Any]:
    version = models.add_version(connection, name, trained.content, trained.manifest, actor)
    reports.add(connection, name, version, trained.report)
    return {
        "model": name,
        "version": version,
        "active": version == 1,
        "validation": trained.manifest["validation"],
        "notes": trained.manifest["notes"],
        "warnings": trained.warnings,
        "report": f"/api/v1/models/{quote(name)}/versions/{version}/report",
    }
