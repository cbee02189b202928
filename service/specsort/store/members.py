"""Data sets, and what each holds now. The audit trail has how it came to."""

import hashlib
import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from specsort.errors import ConflictError
from specsort.store.columns import Text, metadata
from specsort.store.database import upsert
from specsort.store.inserts import insert_rows
from specsort_models.spectra import name_key

Member = dict[str, Any]
# For each class: the spectra and the samples that training would use, and the excluded spectra.
Counts = dict[str, list[int]]
# The label of spectra that have reference values alone.
NO_CLASS = "(no class)"
# Both databases limit the parameters of a query.
_AT_ONCE = 5000

datasets = sa.Table(
    "datasets",
    metadata,
    sa.Column("name", Text, primary_key=True),
    sa.Column("archived_at", Text),
    # Kept up with each change, so that neither reading nor changing a large set goes through all of it.
    sa.Column("counts", sa.JSON),
    # The version that was last trained on it, and the spectra that this flagged.
    sa.Column("last_training", sa.JSON),
    # For each: its `unit`, the `samples` in use that have a value, and those `held`, excluded ones too.
    sa.Column("quantities", sa.JSON),
)
members = sa.Table(
    "dataset_members",
    metadata,
    sa.Column("dataset", Text, primary_key=True),
    sa.Column("spectrum_id", Text, sa.ForeignKey("spectra.id"), primary_key=True),
    # Rises with every change.
    sa.Column("seq", sa.BigInteger, nullable=False, index=True),
    sa.Column("digest", Text, nullable=False),
    # Takes the place of the spectrum's own sample id in training.
    sa.Column("sample", Text, nullable=False),
    sa.Column("actor", Text, nullable=False),
    sa.Column("created_at", Text, nullable=False),
    # None once it is withdrawn.
    sa.Column("label", Text),
    # Why training leaves it out.
    sa.Column("excluded", Text),
    sa.Column("reason", Text),
    # What its file said, so that the same file again undoes no correction.
    sa.Column("read_label", Text),
    sa.Column("read_sample", Text),
    # Reference values by quantity, and those that its files gave.
    sa.Column("quantities", sa.JSON),
    sa.Column("read_quantities", sa.JSON),
    sa.Index("ix_dataset_members_order", "dataset", "seq"),
    sa.Index("ix_dataset_members_digest", "dataset", "digest"),
    sa.Index("ix_dataset_members_sample", "dataset", "sample", "label"),
)
PRESENT = members.c.label.is_not(None)
IN_USE = PRESENT & members.c.excluded.is_(None)


def digest_of(axis_id: str, y: bytes) -> str:
    """The same for a measurement whatever its file is called, and whichever units it was given."""
    return hashlib.sha256(axis_id.encode() + y).hexdigest()[:32]


def batches(values: Iterable[str]) -> Iterator[list[str]]:
    remaining = iter(values)
    while batch := list(itertools.islice(remaining, _AT_ONCE)):
        yield batch


def having(connection: sa.Connection, dataset: str, column: str, values: Iterable[str]) -> list[Member]:
    """Those with one of the values in that column, withdrawn ones too, in the order they were stored."""
    query = members.select().filter_by(dataset=dataset)
    found = (connection.execute(query.where(members.c[column].in_(some))) for some in batches(set(values)))
    return sorted((row._asdict() for rows in found for row in rows), key=lambda row: row["spectrum_id"])


def check_open(connection: sa.Connection, dataset: str) -> None:
    if connection.scalar(sa.select(datasets.c.archived_at).filter_by(name=dataset)):
        raise ConflictError(f"The data set {dataset!r} is archived. Restore it first, or use another name.")


def save(connection: sa.Connection, dataset: str, changed: Sequence[Member]) -> None:
    """Add or replace members. A class takes the spelling that the set's other members give it."""
    if not changed:
        return
    ids = [member["spectrum_id"] for member in changed]
    touched = {member["sample"] for member in [*changed, *having(connection, dataset, "spectrum_id", ids)]}
    counts = counts_of(connection, dataset)
    last = connection.scalar(sa.select(sa.func.max(members.c.seq))) or 0
    _tally(connection, dataset, counts, touched, -1)
    _tally_values(connection, dataset, touched, -1)
    for some in batches(ids):
        connection.execute(members.delete().filter_by(dataset=dataset).where(members.c.spectrum_id.in_(some)))
    others = _tally(connection, dataset, dict(counts), touched, 1)
    spellings = {name_key(label): label for label in others}
    for seq, member in enumerate(changed, last + 1):
        label = member["label"] and spellings.setdefault(name_key(member["label"]), member["label"])
        member.update(dataset=dataset, seq=seq, label=label)
    names = members.c.keys()
    insert_rows(connection, members, [{name: member.get(name) for name in names} for member in changed])
    upsert(connection, datasets, name=dataset, counts=_tally(connection, dataset, counts, touched, 1))
    _tally_values(connection, dataset, touched, 1)


def quantities_of(connection: sa.Connection, dataset: str) -> dict[str, dict[str, Any]]:
    return connection.scalar(sa.select(datasets.c.quantities).filter_by(name=dataset)) or {}


def _tally_values(connection: sa.Connection, dataset: str, samples: set[str], sign: int) -> None:
    """Add those samples to the counts of each quantity, or take them off."""
    if not (quantities := quantities_of(connection, dataset)):
        return
    present = [member for member in having(connection, dataset, "sample", samples) if member["label"]]
    for count, chosen in (("held", present), ("samples", [m for m in present if not m["excluded"]])):
        pairs = {(name, member["sample"]) for member in chosen for name in member["quantities"] or ()}
        for name, number in Counter(name for name, _ in pairs).items():
            quantities.setdefault(name, {"unit": None, "samples": 0, "held": 0})[count] += sign * number
    upsert(connection, datasets, name=dataset, quantities=quantities)


def counts_of(connection: sa.Connection, dataset: str) -> Counts:
    kept: Counts | None = connection.scalar(sa.select(datasets.c.counts).filter_by(name=dataset))
    if kept is not None:
        return kept
    samples = connection.scalars(sa.select(members.c.sample).filter_by(dataset=dataset))
    return _tally(connection, dataset, {}, set(samples), 1)


def _tally(connection: sa.Connection, dataset: str, counts: Counts, samples: set[str], sign: int) -> Counts:
    """Add those samples to the counts, or take them off."""
    used = sa.case((members.c.excluded.is_(None), members.c.sample))
    numbers = sa.func.count(used), sa.func.count(used.distinct()), sa.func.count(members.c.excluded)
    query = sa.select(members.c.label, *numbers).filter_by(dataset=dataset).group_by(members.c.label)
    for some in batches(samples):
        for label, *found in connection.execute(query.where(PRESENT, members.c.sample.in_(some))):
            before = counts.pop(label, [0, 0, 0])
            if any(after := [old + sign * new for old, new in zip(before, found, strict=True)]):
                counts[label] = after
    return counts
