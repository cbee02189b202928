"""A hub's worklist on its boxes, which keep a copy and so go on without the network."""

import hashlib

from specsort.lab.orders import Entry
from specsort.lab.worklist import follow_hub, for_box
from specsort.store import samples, worklist
from specsort.store.database import Connection, Database
from specsort.store.samples import Sample


def mark(source: Database | Connection, box: str | None = None) -> str:
    """The same on a box and on its hub, once the same entries wait on both."""
    return hashlib.sha256("".join(worklist.digests(source, box)).encode()).hexdigest()


def unless_known(connection: Connection, box: str, its_mark: str | None) -> list[Entry] | None:
    return None if its_mark in (None, mark(connection, box)) else for_box(connection, box)


def follow(database: Database, entries: list[Entry] | None) -> None:
    if entries is not None:
        follow_hub(database, entries)


def note_doubts(connection: Connection, sample_id: str) -> None:
    """A box that was offline may have started an entry that another has, or that has been corrected."""
    sample = samples.get(connection, sample_id)
    if not sample.entry:
        return
    for other in samples.named_alike(connection, sample):
        is_twin = other.entry == sample.entry or (other.entry and _order_key(other) == _order_key(sample))
        if is_twin and other.state() != "cancelled":
            sample.add(connection, "doubled", "specsort", other=other.row.id)
            other.add(connection, "doubled", "specsort", other=sample_id)
    for row in worklist.having(connection, "order_key", [_order_key(sample)]):
        boxes = (row.box, None, samples.box_of(connection, sample.row))
        if sample.entry in (Entry(**row.entry | {"box": box}).digest() for box in boxes):
            worklist.take(connection, row.digest, sample_id)
        else:
            sample.add(connection, "outdated", "specsort")


def _order_key(sample: Sample) -> str:
    row = sample.row
    return Entry.model_construct(sample=row.sample, lot=row.lot, reference=sample.reference).order_key()
