"""Standards that a model suggests from its data set."""

import itertools
from collections.abc import Sequence
from contextlib import suppress
from operator import attrgetter

from specsort.errors import ConflictError
from specsort.standards import drafts
from specsort.standards.drafts import Standard
from specsort.standards.material import joined
from specsort.store import datasets, spectra, standards
from specsort.store.database import Connection, Database, Row, reads, writes
from specsort.store.members import NO_CLASS
from specsort.store.models import ModelVersion, dataset_of
from specsort_models.errors import AxisError
from specsort_models.model import Model

USUAL_COUNT = 10
# A camera's region brings thousands.
_MOST_ORIGINALS = 100


@reads
def dataset_for(connection: Connection, version: ModelVersion) -> str | None:
    """The one that it was trained on, or else the one named like it."""
    name = dataset_of(connection, version.name, version.version) or version.name
    return name if any(each["classes"] for each in datasets.summaries(connection, name)) else None


def suggested(database: Database, version: ModelVersion, count: int) -> dict[str, list[Row]]:
    """The members of the best samples, by sample id."""
    if (dataset := dataset_for(database, version)) is None:
        raise ConflictError(
            f"{version.name} has no data set here. Give the first instrument's spectra as files instead."
        )
    # A sample without an id of its own cannot be found on the shelf.
    rows = [row for row in datasets.whole(database, dataset) if not row.excluded and row.group != row.id]
    if not rows:
        raise ConflictError(f"The samples of the data set {dataset} have no ids to find them by.")
    rows = _trained_on(version.model, rows)
    names = version.model.suggest_standards(joined(rows, attrgetter("group")), count)
    return {name: [row for row in rows if row.group == name][:_MOST_ORIGINALS] for name in names}


def suggest(database: Database, draft_id: str, version: ModelVersion, count: int) -> None:
    drafts.get(database, draft_id)
    _add(database, draft_id, suggested(database, version, count), version.model)


def add(database: Database, draft_id: str, version: ModelVersion, standard: Standard) -> None:
    """A sample of the data set brings along what is known of it."""
    dataset = dataset_for(database, version)
    with database.write() as connection:
        rows = datasets.of_sample(connection, dataset, standard.sample, _MOST_ORIGINALS) if dataset else []
        if rows := [row for row in rows if not row.excluded]:
            _add(connection, draft_id, {standard.sample: _trained_on(version.model, rows)}, version.model)
        if not rows or standard.label or standard.quantities:
            drafts.put(connection, draft_id, [standard], version.model)


@writes
def _add(connection: Connection, draft_id: str, members: dict[str, list[Row]], model: Model) -> None:
    drafts.put(connection, draft_id, [_standard(name, rows, model) for name, rows in members.items()], model)
    if (draft := drafts.get(connection, draft_id)).paired:
        new = [(drafts.spelled(draft, name), row.id, None) for name, rows in members.items() for row in rows]
        standards.link(connection, draft_id, new)


def _trained_on(model: Model, rows: list[Row]) -> list[Row]:
    """A data set may since have gained the same samples from another instrument."""
    seen: list[Row] = []
    for group, part in spectra.regroup(rows) if model.provenance else ():
        with suppress(AxisError):
            seen += itertools.compress(group, model.has_seen(part))
    return seen or rows


def _standard(name: str, rows: Sequence[Row], model: Model) -> Standard:
    values = {key: value for row in rows for key, value in (row.quantities or {}).items()}
    return Standard(
        sample=name,
        label=None if rows[0].label == NO_CLASS or not model.classes else rows[0].label,
        quantities={key: value for key, value in values.items() if key in model.quantities},
    )
