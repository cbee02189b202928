"""What a restore puts in doubt: whatever happened at the bench after the backup."""

from specsort.lab import announcing
from specsort.store import checks, samples
from specsort.store.database import Connection


def distrust(connection: Connection, made_at: str, actor: str) -> None:
    """An open sample may have been finished since, and a check may have failed. A box knows its own."""
    for sample in samples.open_at(connection, made_at):
        if not samples.box_of(connection, sample.row):
            sample.add(connection, "interrupted", actor)
            announcing.verdict(connection, sample.row.id)
    for instrument in checks.instruments(connection):
        status = checks.status(connection, instrument)
        if "/" not in instrument and (status.check or status.every_hours):
            checks.add(connection, instrument, "restore", actor)
