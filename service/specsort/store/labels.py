"""Labels of stored spectra, filed by dataset. Rows are only added, and a spectrum's newest one counts."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from specsort.errors import NotFoundError
from specsort.store import audit, logs
from specsort.store.columns import Text, new_id, timestamp
from specsort.store.database import reads, writes
from specsort.store.spectra import SPECTRA_WITH_AXES, regroup, spectra
from specsort_models.spectra import Spectra

labels = logs.log_table(
    "labels",
    sa.Column("dataset", Text, nullable=False),
    sa.Column("spectrum_id", Text, sa.ForeignKey("spectra.id"), nullable=False),
    # None withdraws the label.
    sa.Column("label", Text),
    # Takes the place of the spectrum's own sample id in training.
    sa.Column("sample", Text),
    sa.Column("reason", Text),
    sa.Index("ix_labels_dataset_spectrum_id", "dataset", "spectrum_id"),
)

_later = labels.alias("later")
_IN_FORCE = labels.c.label.is_not(None) & ~sa.exists().where(
    _later.c.dataset == labels.c.dataset,
    _later.c.spectrum_id == labels.c.spectrum_id,
    _later.c.seq > labels.c.seq,
)
_SAMPLE = sa.func.coalesce(labels.c.sample, sa.func.nullif(spectra.c.sample, ""), spectra.c.id)


@writes
def add(
    connection: sa.Connection,
    dataset: str,
    spectrum_ids: Sequence[str],
    label: str | None,
    sample: str | None,
    actor: str,
    reason: str | None = None,
) -> None:
    ids = list(dict.fromkeys(spectrum_ids))
    known = set(connection.scalars(sa.select(spectra.c.id).where(spectra.c.id.in_(ids))))
    if unknown := [given for given in ids if given not in known]:
        raise NotFoundError(f"There is no spectrum {unknown[0]!r}; nothing was labelled.")
    shared = {"created_at": timestamp(), "actor": actor, "dataset": dataset, "reason": reason}
    rows = [{"id": new_id(), "spectrum_id": each, "label": label, "sample": sample, **shared} for each in ids]
    connection.execute(labels.insert(), rows)
    action = "labels withdrawn" if label is None else "spectra labelled"
    audit.record(connection, actor, action, dataset, reason, label=label, sample=sample, spectrum_ids=ids)


@reads
def summaries(connection: sa.Connection, dataset: str | None = None) -> dict[str, list[dict[str, Any]]]:
    """The spectra and samples of each class, for every dataset or for one."""
    counts = sa.func.count().label("spectra"), sa.func.count(_SAMPLE.distinct()).label("samples")
    keys = labels.c.dataset, labels.c.label
    query = (
        sa.select(*keys, *counts).join_from(labels, spectra).where(_IN_FORCE).group_by(*keys).order_by(*keys)
    )
    found: dict[str, list[dict[str, Any]]] = {}
    for row in connection.execute(query if dataset is None else query.where(labels.c.dataset == dataset)):
        entry = {"label": row.label, "spectra": row.spectra, "samples": row.samples}
        found.setdefault(row.dataset, []).append(entry)
    return found


@reads
def page(
    connection: sa.Connection, dataset: str, spectrum_ids: Sequence[str], after: int, limit: int
) -> list[sa.Row[Any]]:
    """Labels in force, oldest first: of those spectra, or of all where none is named."""
    shown = [column for column in labels.c if column is not labels.c.sample]
    query = sa.select(*shown, _SAMPLE.label("sample")).join_from(labels, spectra)
    query = query.where(_IN_FORCE, labels.c.dataset == dataset, labels.c.seq > after)
    if spectrum_ids:
        query = query.where(labels.c.spectrum_id.in_(spectrum_ids))
    return list(connection.execute(query.order_by(labels.c.seq).limit(limit)))


@reads
def labelled_spectra(connection: sa.Connection, dataset: str) -> list[Spectra]:
    """One `Spectra` for each axis and pair of units. Messages name a spectrum by its file, or else its id."""
    query = SPECTRA_WITH_AXES.add_columns(labels.c.label, _SAMPLE.label("grouping_sample"))
    query = query.join(labels, labels.c.spectrum_id == spectra.c.id).where(
        _IN_FORCE, labels.c.dataset == dataset
    )
    return [
        part.replace(
            labels=[row.label for row in rows],
            samples=[row.grouping_sample for row in rows],
            metadata=[{"file": f"spectrum {row.id}", **row.metadata} for row in rows],
        )
        for rows, part in regroup(connection.execute(query))
    ]
