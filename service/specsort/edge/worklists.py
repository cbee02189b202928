"""A hub's worklist on its boxes, which keep a copy and so go on without the network."""

import hashlib

from specsort.lab.orders import Entry
from specsort.lab.worklist import follow_hub, for_box
from specsort.store import samples, worklist
from specsort.store.database import Connection, Database
from specsort.store.samples import Sample
from specsort.store.worklist import state_of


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
    box = samples.box_of(connection, sample.row)
    listed = worklist.having(connection, "order_key", _order_keys(sample))
    # Two boxes' own lists may number their samples alike.
    if listed or sample.reference:
        for other in samples.named_alike(connection, sample):
            if _are_twins(connection, sample, other):
                sample.add(connection, "doubled", "specsort", other=other.row.id)
                other.add(connection, "doubled", "specsort", other=sample_id)
    for row in listed:
        if sample.entry in (Entry(**row.entry | {"box": each}).digest() for each in (row.box, None, box)):
            worklist.take(connection, row.digest, sample_id)
            return
    if any(row.order_key == _order_keys(sample)[0] or state_of(row) == "waiting" for row in listed):
        sample.add(connection, "outdated", "specsort")


def _are_twins(connection: Connection, sample: Sample, other: Sample) -> bool:
    """Whether they answer one order. To cancel a sample and measure it again in one place makes none."""
    if not other.entry or (other.entry != sample.entry and _order_keys(other) != _order_keys(sample)):
        return False
    earlier = min(sample, other, key=lambda each: each.row.seq)
    is_apart = samples.box_of(connection, sample.row) != samples.box_of(connection, other.row)
    return is_apart or earlier.state() != "cancelled"


def _order_keys(sample: Sample) -> list[str]:
    """With its lot and without, since the bench may have added that."""
    return [
        Entry.model_construct(sample=sample.row.sample, lot=lot, reference=sample.reference).order_key()
        for lot in (sample.row.lot, None)
    ]
