"""Reading data sets, archiving them, and what their last training found."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from specsort.errors import NotFoundError
from specsort.store import audit
from specsort.store.columns import timestamp
from specsort.store.database import reads, writes
from specsort.store.members import IN_USE, PRESENT, batches, counts_of, datasets, members
from specsort.store.spectra import axes, read_values, spectra

Rows = list[sa.Row[Any]]


@reads
def summaries(connection: sa.Connection, dataset: str | None = None) -> list[dict[str, Any]]:
    """Of every data set that holds spectra, or of the one named."""
    query = datasets.select() if dataset is None else datasets.select().filter_by(name=dataset)
    found = []
    for row in connection.execute(query.order_by(datasets.c.name)).all():
        if counts := sorted((row.counts or counts_of(connection, row.name)).items()):
            classes = [{"label": name, "spectra": n, "samples": k} for name, (n, k, _) in counts if n]
            state = {"archived": bool(row.archived_at), "last_training": row.last_training}
            state["quantities"] = [
                {"name": name, "unit": own["unit"], "samples": own["samples"]}
                for name, own in (row.quantities or {}).items()
                if own["held"]
            ]
            excluded = sum(left_out for _, (_, _, left_out) in counts)
            found.append({"name": row.name, "classes": classes, "excluded": excluded, **state})
    return found


def summary(connection: sa.Connection, dataset: str) -> dict[str, Any]:
    if found := summaries(connection, dataset):
        return found[0]
    raise NotFoundError(f"There is no data set named {dataset!r}.")


@writes
def set_archived(
    connection: sa.Connection, dataset: str, archived: bool, actor: str, reason: str | None
) -> None:
    if summary(connection, dataset)["archived"] != archived:
        since = timestamp() if archived else None
        connection.execute(datasets.update().filter_by(name=dataset).values(archived_at=since))
        audit.record(connection, actor, f"data set {'archived' if archived else 'restored'}", dataset, reason)


def note_training(connection: sa.Connection, dataset: str, training: dict[str, Any]) -> None:
    connection.execute(datasets.update().filter_by(name=dataset).values(last_training=training))


@reads
def whole(connection: sa.Connection, dataset: str) -> Rows:
    """As `_with_spectra`, the excluded ones too."""
    return _with_spectra(connection, _members(dataset))


@reads
def with_ids(connection: sa.Connection, dataset: str, spectrum_ids: Sequence[str]) -> Rows:
    chosen = (_members(dataset).where(members.c.spectrum_id.in_(some)) for some in batches(spectrum_ids))
    return [row for some in chosen for row in _with_spectra(connection, some)]


@reads
def drawn(connection: sa.Connection, dataset: str, most: int) -> Rows:
    """Some that are in use. The order of digests is as good as random, and stays the same."""
    return _with_spectra(connection, _members(dataset).where(IN_USE).order_by(members.c.digest).limit(most))


def of_sample(connection: sa.Connection, dataset: str, sample: str, most: int) -> Rows:
    chosen = (
        _members(dataset).filter_by(sample=sample).order_by(*members.c["label", "spectrum_id"]).limit(most)
    )
    return _with_spectra(connection, chosen)


def samples(
    connection: sa.Connection,
    dataset: str,
    start: int,
    limit: int,
    *,
    label: str | None,
    search: str | None,
    excluded: bool,
) -> Rows:
    """A row for each sample, and for each class of one whose spectra have several."""
    keys = members.c["sample", "label"]
    query = sa.select(
        *keys,
        sa.func.count().label("spectra"),
        sa.func.count(members.c.excluded).label("excluded"),
        sa.func.min(members.c.excluded).label("reason"),
        sa.func.min(members.c.spectrum_id).label("spectrum_id"),
    ).where(members.c.dataset == dataset, PRESENT)
    if label:
        query = query.where(members.c.label == label)
    if search:
        query = query.where(members.c.sample.icontains(search, autoescape=True))
    if excluded:
        query = query.having(sa.func.count(members.c.excluded) > 0)
    return list(connection.execute(query.group_by(*keys).order_by(*keys).offset(start).limit(limit)))


def _members(dataset: str) -> sa.Select[Any]:
    columns = (
        *members.c["spectrum_id", "label", "excluded", "digest", "quantities"],
        members.c.sample.label("group"),
    )
    return sa.select(*columns).where(members.c.dataset == dataset, PRESENT)


def _with_spectra(connection: sa.Connection, chosen: sa.Select[Any]) -> Rows:
    """Rows of `SPECTRA_WITH_AXES`, with each one's `label`, `excluded`, `digest` and `group`."""
    own = chosen.subquery()
    query = sa.select(spectra, axes.c.x, own).join_from(own, spectra, own.c.spectrum_id == spectra.c.id)
    return sorted(read_values(connection, query.join(axes)), key=lambda row: row.id)
