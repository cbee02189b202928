"""Training as a job: from an upload or from labelled stored spectra, to a new version and its report."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any
from urllib.parse import quote

from specsort.datasets.training import training_spectra
from specsort.jobs.executors import JobContext
from specsort.jobs.runner import Jobs
from specsort.names import check_name
from specsort.settings import Settings
from specsort.store import models, reports
from specsort.store.database import Connection, Database
from specsort.store.jobs import Job
from specsort_drivers.formats import ReadOptions, read_files
from specsort_models.recipes import Recipe
from specsort_models.spectra import Spectra

Source = Callable[[Settings], Spectra]


@dataclass(frozen=True)
class Trained:
    content: bytes
    manifest: dict[str, Any]
    warnings: list[str]
    report: str


def start_training(
    jobs: Jobs, name: str, source: Source, recipe: Recipe | None, seed: int, actor: str
) -> Job:
    name = check_name(name)
    return jobs.submit(
        "train", name, actor, partial(_train, source, recipe, seed), partial(_keep, name, actor)
    )


def from_upload(files: list[tuple[str, bytes]], options: ReadOptions, _: Settings) -> Spectra:
    return read_files(files, options, need_labels=True)


def from_dataset(dataset: str, settings: Settings) -> Spectra:
    with closing(Database(settings.database)) as database:
        return training_spectra(database, dataset)


def _train(source: Source, recipe: Recipe | None, seed: int, context: JobContext) -> Trained:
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


def _keep(name: str, actor: str, connection: Connection, trained: Trained) -> dict[str, Any]:
    version = models.add_version(connection, name, trained.content, trained.manifest, actor)
    reports.add(connection, name, version, trained.report)
    return {
        "model": name,
        "version": version,
        "active": version == 1,
        "validation": trained.manifest["validation"],
        "notes": trained.manifest["notes"],
        "outliers": trained.manifest["outliers"],
        "warnings": trained.warnings,
        "report": f"/api/v1/models/{quote(name)}/versions/{version}/report",
    }
