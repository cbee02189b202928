"""Labelled stored spectra as a training set."""

from specsort.store import datasets, spectra
from specsort.store.database import Database
from specsort_drivers.formats.joining import join
from specsort_models.errors import DataError
from specsort_models.spectra import Spectra
from specsort_models.units import NEVER_CLASSIFIED


def check_trainable(database: Database, dataset: str) -> None:
    if not datasets.summaries(database, dataset):
        raise DataError(f"The dataset {dataset!r} has no labelled spectra. Label some, or upload files.")


def training_spectra(database: Database, dataset: str) -> Spectra:
    check_trainable(database, dataset)
    parts = [
        part.replace(
            labels=[row.label for row in rows],
            samples=[row.group for row in rows],
            metadata=[{"file": f"spectrum {row.id}", **row.metadata} for row in rows],
        )
        for rows, part in spectra.regroup(
            row for row in datasets.whole(database, dataset) if not row.excluded
        )
    ]
    if background := next((part for part in parts if part.y_unit in NEVER_CLASSIFIED), None):
        raise DataError(f"{background.metadata[0]['file']} is a background or raw scan. Withdraw its label.")
    return join(parts)
