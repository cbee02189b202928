"""Data sets, and what each holds now. The audit trail has how it came to."""

import hashlib
import itertools
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from specsort.errors import ConflictError
from specsort.store.columns import Text, metadata
from specsort.store.database import insert_rows

Member = dict[str, Any]
# Both databases limit the parameters of a query.
_AT_ONCE = 5000

datasets = sa.Table(
    "datasets",
    metadata,
    sa.Column("name", Text, primary_key=True),
    sa.Column("archived_at", Text),
    # What `count` gave at the last change, so that opening a large set reads one row.
    sa.Column("counts", sa.JSON),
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
    sa.Index("ix_dataset_members_order", "dataset", "seq"),
    sa.Index("ix_dataset_members_digest", "dataset", "digest"),
    sa.Index("ix_dataset_members_sample", "dataset", "sample"),
)
PRESENT = members.c.label.is_not(None)
IN_USE = PRESENT & members.c.excluded.is_(None)


def digest_of(axis_id: str, y: bytes) -> str:
    """The same for a measurement whatever its file is called, and whichever units it was given."""
    return hashlib.sha256(axis_id.encode() + y).hexdigest()[:32]


def name_key(name: str) -> str:
    """Equal for two spellings of one class or sample."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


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
    own = members.c.dataset == dataset
    last = connection.scalar(sa.select(sa.func.max(members.c.seq))) or 0
    for some in batches(member["spectrum_id"] for member in changed):
        connection.execute(members.delete().where(own, members.c.spectrum_id.in_(some)))
    known = connection.scalars(sa.select(members.c.label).where(own, PRESENT).distinct())
    spellings = {name_key(label): label for label in known}
    for seq, member in enumerate(changed, last + 1):
        label = member["label"] and spellings.setdefault(name_key(member["label"]), member["label"])
        member.update(dataset=dataset, seq=seq, label=label)
    names = members.c.keys()
    insert_rows(connection, members, [{name: member.get(name) for name in names} for member in changed])
    insert_rows(connection, datasets, [{"name": dataset}], skip_known=True)
    connection.execute(datasets.update().filter_by(name=dataset).values(counts=count(connection, dataset)))


def count(connection: sa.Connection, dataset: str) -> dict[str, Any]:
    """The spectra and samples of each class that training would use, and the spectra that it would not."""
    own, label = members.c.dataset == dataset, members.c.label
    counts = sa.func.count().label("spectra"), sa.func.count(members.c.sample.distinct()).label("samples")
    classes = connection.execute(sa.select(label, *counts).where(own, IN_USE).group_by(label))
    excluded = sa.select(sa.func.count()).where(own, PRESENT, members.c.excluded.is_not(None))
    return {
        "classes": [{"label": name, "spectra": n, "samples": k} for name, n, k in sorted(classes)],
        "excluded": connection.scalar(excluded),
    }
