"""Results that take the place of earlier ones, and so are no new measurements."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

from specsort.records import Result
from specsort.store import audit, results
from specsort.store.arrivals import ArrivalRows
from specsort.store.columns import new_id, timestamp
from specsort.store.database import Connection, writes

# They came from the sample that the old id named.
_OF_THE_SAMPLE = ("sample_id", "lot", "claimed", "check", "job")


@writes
def correct_id(connection: Connection, earlier: Result, sample: str, file_name: str) -> None:
    """Give the same answer again, under the id that its row now has."""
    kept = {name: value for name, value in earlier.items() if name not in _OF_THE_SAMPLE}
    changed = {"id": new_id(), "created_at": timestamp(), "sample": sample, "corrects": earlier["id"]}
    results.add(connection, [cast(Result, kept | changed)])
    reason = f"{file_name} now names it {sample}."
    audit.record(connection, "specsort", "sample id corrected", earlier["sample"] or sample, reason)


def completing(rows: ArrivalRows, pieces: Sequence[Result]) -> ArrivalRows:
    """The rows of a whole file, of which a piece has already counted: under its hold, and no replicates."""
    marked = list(rows.results)
    for index, piece in enumerate(pieces):
        kept = {name: value for name, value in piece.items() if name in ("held", "hold")}
        marked[index] = cast(Result, {**marked[index], **kept, "corrects": piece["id"]})
    return replace(rows, results=marked)
