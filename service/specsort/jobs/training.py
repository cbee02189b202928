"""Training as a job: from an upload or a data set, to a new version and its report."""

import itertools
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any
from urllib.parse import quote

from specsort.datasets import add_spectra
from specsort.datasets.drops import Order, add_files, check_fit, read_drop
from specsort.datasets.training import Material, material
from specsort.errors import ConflictError
from specsort.jobs.executors import JobContext
from specsort.jobs.runner import Jobs
from specsort.store import datasets, models, reports
from specsort.store.database import Connection, Database
from specsort.store.jobs import Job
from specsort.store.members import NO_CLASS
from specsort_models.errors import AxisError
from specsort_models.recipes import Recipe
from specsort_models.spectra import name_key

# Given the database and who trains.
Source = Callable[[Database, str], Material]
_MOST_FLAGS = 50
# From a report's address, whatever path a proxy serves the service under.
_DASHBOARD = "../" * 6


@dataclass(frozen=True)
class Trained:
    content: bytes
    manifest: dict[str, Any]
    warnings: list[str]
    report: str
    dataset: str
    flags: list[dict[str, Any]]


def start_training(
    jobs: Jobs, name: str, source: Source, recipe: Recipe | None, seed: int, actor: str
) -> Job:
    return jobs.submit(
        "train", name, actor, partial(_train, source, recipe, seed, actor), partial(_keep, name, actor)
    )


def from_dataset(
    dataset: str, more: Order | None, quantities: Sequence[str] | None, database: Database, actor: str
) -> Material:
    if more:
        add_files(database, dataset, more, actor)
    return material(database, dataset, actor, names=quantities)


def from_upload(model: str, order: Order, database: Database, actor: str) -> Material:
    """Those files alone. They join the data set of that name, or a numbered one if it cannot take them."""
    drop = read_drop(database, model, order)
    for number in itertools.count(1):
        dataset = model if number == 1 else f"{model[:58].rstrip()} {number}"
        try:
            check_fit(database, dataset, drop)
            added = add_spectra(database, dataset, drop.sources(), actor)
            break
        except (AxisError, ConflictError):
            continue
    return material(database, dataset, actor, set(added.spectrum_ids), list(drop.joined.quantities))


def _train(source: Source, recipe: Recipe | None, seed: int, actor: str, context: JobContext) -> Trained:
    context.progress(0, 1, "Reading")
    with closing(Database(context.settings.database, context.settings.archives)) as database:
        given = source(database, actor)
    # Only the job's process pays for scikit-learn.
    from specsort_models.diagnostics import diagnose
    from specsort_models.report import training_report
    from specsort_models.training import fit

    training = fit(
        given.spectra,
        recipe,
        origin=given.origin,
        seed=seed,
        progress=context.progress,
        executor=context.executor,
    )
    diagnosis, model, ids = diagnose(training, seed, context.progress), training.model, given.spectrum_ids
    page = f"{_DASHBOARD}#/datasets/{quote(given.dataset)}"
    report = training_report(training, diagnosis, link=lambda row: f"{page}?spectrum={ids[row]}")
    flags = [
        {"kind": kind, "spectrum_id": ids[each.spectrum - 1], "like": each.like}
        | {"label": each.label if model.classes else NO_CLASS}
        for kind, found in (("outlier", model.manifest.outliers), ("doubtful_label", diagnosis.doubts))
        for each in found[:_MOST_FLAGS]
    ]
    manifest = model.manifest.model_dump(mode="json")
    warnings = [*given.warnings, *diagnosis.warnings]
    return Trained(model.to_bytes(), manifest, warnings, report, given.dataset, flags)


def _keep(name: str, actor: str, connection: Connection, trained: Trained) -> dict[str, Any]:
    manifest, warnings = trained.manifest, list(trained.warnings)
    version = models.add_version(connection, name, trained.content, manifest, actor, dataset=trained.dataset)
    active = models.active_versions(connection).get(name)
    reports.add(connection, name, version, trained.report)
    made = {"model": name, "version": version}
    datasets.note_training(connection, trained.dataset, made | {"flags": trained.flags})
    kept = set(map(name_key, manifest["classes"]))
    known = models.classes_of(connection, name, active) if active else []
    if dropped := [label for label in known if name_key(label) not in kept]:
        warnings.insert(0, f"This version lacks classes that the active one knows: {', '.join(dropped)}.")
    measured = {name_key(each["name"]) for each in manifest["quantities"]}
    known = models.quantity_names(connection, [name], active) if active else []
    if dropped := [each for each in known if name_key(each) not in measured]:
        warnings.insert(0, f"This version lacks quantities that the active one gives: {', '.join(dropped)}.")
    if not active:
        warnings.insert(0, "This version was not made active, since it does no better than chance.")
    return made | {
        "active": active == version,
        "dataset": trained.dataset,
        "validation": manifest["validation"],
        "quantities": manifest["quantities"],
        "notes": manifest["notes"],
        "outliers": manifest["outliers"],
        "warnings": warnings,
        "report": f"/api/v1/models/{quote(name)}/versions/{version}/report",
    }
