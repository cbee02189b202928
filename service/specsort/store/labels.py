"""Labelling stored spectra in a data set: one function for every change, and the log that a box forwards."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from specsort.errors import NotFoundError
from specsort.store import archives, audit, logs, members
from specsort.store.columns import Text, new_id, timestamp
from specsort.store.database import reads, writes
from specsort.store.inserts import insert_rows
from specsort.store.members import Member
from specsort.store.results import results
from specsort.store.spectra import read_values, spectra

# Only of spectra that have a result: training material stays on the service that was given it.
labels = logs.log_table(
    "labels",
    sa.Column("dataset", Text, nullable=False),
    sa.Column("spectrum_id", Text, sa.ForeignKey("spectra.id"), nullable=False),
    # None takes the spectrum out of training.
    sa.Column("label", Text),
    sa.Column("sample", Text),
    sa.Column("reason", Text),
    sa.Index("ix_labels_dataset_spectrum_id", "dataset", "spectrum_id"),
)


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
    """Label spectra, or withdraw them with None. Without a `sample`, each stays in its replicate group."""
    chosen = _as_members(connection, dataset, spectrum_ids)
    ids = [member["spectrum_id"] for member in chosen]
    outside = [member for member in chosen if not member.get("label")]
    for member in chosen:
        member.update({"label": label} if label else {"label": None, "excluded": None})
    replaced = _replace_copies(connection, dataset, outside, ids) if label else []
    for member in chosen:
        member["sample"] = sample or member["sample"]
    keep(connection, dataset, [*replaced, *chosen], actor, reason)
    action = "labels withdrawn" if label is None else "spectra labelled"
    label = next((member["label"] for member in chosen if member["label"]), label)
    audit.record(connection, actor, action, dataset, reason, label=label, sample=sample, spectrum_ids=ids)


def keep(
    connection: sa.Connection, dataset: str, changed: Sequence[Member], actor: str, reason: str | None
) -> None:
    """Store changed members. The caller writes the audit entry."""
    members.check_open(connection, dataset)
    shared = {"created_at": timestamp(), "actor": actor, "reason": reason}
    for member in changed:
        member.update(shared)
    members.save(connection, dataset, changed)
    judged: set[str] = set()
    for some in members.batches(member["spectrum_id"] for member in changed):
        judged.update(
            connection.scalars(sa.select(results.c.spectrum_id).where(results.c.spectrum_id.in_(some)))
        )
    logged = [
        {
            "id": new_id(),
            **shared,
            **{name: member[name] for name in ("dataset", "spectrum_id", "sample")},
            "label": None if member.get("excluded") else member["label"],
        }
        for member in changed
        if member["spectrum_id"] in judged
    ]
    insert_rows(connection, labels, logged)


def follow(connection: sa.Connection, rows: Sequence[Mapping[str, Any]]) -> None:
    """Bring a hub's data sets up to date with rows that a box added to the log."""
    for dataset in {row["dataset"] for row in rows}:
        own = [row for row in rows if row["dataset"] == dataset]
        chosen = {
            m["spectrum_id"]: m for m in _as_members(connection, dataset, (r["spectrum_id"] for r in own))
        }
        for row in own:
            member = chosen[row["spectrum_id"]]
            member.update({name: row[name] for name in ("label", "actor", "created_at", "reason")})
            member["sample"] = row["sample"] or member["sample"]
        members.save(connection, dataset, list(chosen.values()))


@reads
def page(
    connection: sa.Connection, dataset: str, spectrum_ids: Sequence[str], after: int, limit: int
) -> list[sa.Row[Any]]:
    """Labels in force, oldest first: of those spectra, or of all where none is named."""
    columns = members.members.c
    query = members.members.select().where(members.IN_USE, columns.dataset == dataset, columns.seq > after)
    if spectrum_ids:
        query = query.where(columns.spectrum_id.in_(spectrum_ids))
    return list(connection.execute(query.order_by(columns.seq).limit(limit)))


def _as_members(connection: sa.Connection, dataset: str, spectrum_ids: Iterable[str]) -> list[Member]:
    """As the set has them, or as they would enter it."""
    ids = list(dict.fromkeys(spectrum_ids))
    found = {
        member["spectrum_id"]: member for member in members.having(connection, dataset, "spectrum_id", ids)
    }
    query = sa.select(*spectra.c["id", "sample", "axis_id", "y"])
    for some in members.batches([each for each in ids if each not in found]):
        archives.keep_values(connection, some)
        for row in read_values(connection, query.where(spectra.c.id.in_(some))):
            digest = members.digest_of(row.axis_id, row.y)
            found[row.id] = {"spectrum_id": row.id, "sample": row.sample or row.id, "digest": digest}
    if unknown := [each for each in ids if each not in found]:
        raise NotFoundError(f"There is no spectrum {unknown[0]!r}; nothing was labelled.")
    return [found[each] for each in ids]


def _replace_copies(
    connection: sa.Connection, dataset: str, outside: list[Member], chosen_ids: list[str]
) -> list[Member]:
    """A measurement that was stored twice counts once. The copy that enters takes the other's place."""
    entering, ids = {member["digest"]: member for member in outside}, set(chosen_ids)
    present = [each for each in members.having(connection, dataset, "digest", entering) if each["label"]]
    staying = {member["digest"] for member in present if member["spectrum_id"] in ids}
    copies = [member for member in present if member["digest"] not in staying]
    for copy in copies:
        kept = ("sample", "excluded", "read_label", "read_sample", "quantities", "read_quantities")
        entering[copy["digest"]].update({name: copy[name] for name in kept})
        copy["label"] = None
    for member in outside:
        if member["digest"] in staying or entering[member["digest"]] is not member:
            member["label"] = None
    return copies
