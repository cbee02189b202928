"""Storing arrivals, each once."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any, NamedTuple

import sqlalchemy as sa

from specsort.errors import ConflictError
from specsort.records import Result
from specsort.store import compression, originals, results, spectra
from specsort.store.database import reads
from specsort.store.inserts import insert_rows, insert_together

Fields = dict[str, Any]
# A connection remembers the axes that it has stored, so that it does not send each again.
_AXES_KNOWN = 100
_WITH_KEYS = sa.select(*spectra.arrivals.c["key", "id", "fingerprint"]).where(
    spectra.arrivals.c.key.in_(sa.bindparam("keys", expanding=True))
)


class Compressed(NamedTuple):
    # The arrival's row of `originals`, if it has one.
    originals: list[Fields]
    # Each spectrum's `y`, by its id.
    values: dict[str, bytes]


@dataclass(slots=True)
class ArrivalRows:
    arrival: Fields
    axes: list[Fields] = field(default_factory=list)
    spectra: list[Fields] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)
    # What `compress` gave. A copy made with `replace` keeps it.
    compressed: Compressed | None = None

    def compress(self) -> Compressed:
        """Done once, when the values are final. Called before the transaction, it holds up no writer."""
        if self.compressed is None:
            original, own = self.arrival["original"], []
            if original is not None:
                values = [row["y"] for row in sorted(self.spectra, key=itemgetter("id"))]
                own.append(originals.to_row(self.arrival["id"], original, values))
            # Beside reading a file, the search for decimals costs little.
            is_file = self.arrival["file_name"] is not None
            ys = {
                row["id"]: compression.compress_values(row["y"], try_decimals=is_file) for row in self.spectra
            }
            self.compressed = Compressed(own, ys)
        return self.compressed


def insert(connection: sa.Connection, new: Sequence[ArrivalRows]) -> None:
    known = connection.info.setdefault("axes", set())
    if axes := {axis["id"]: axis for rows in new for axis in rows.axes if axis["id"] not in known}:
        insert_rows(connection, spectra.axes, list(axes.values()), skip_known=True)
        connection.info["axes"] = {*axes, *(known if len(known) < _AXES_KNOWN else ())}
    batch = {
        spectra.arrivals: [rows.arrival | {"original": None} for rows in new],
        originals.originals: [row for rows in new for row in rows.compress().originals],
        spectra.spectra: [
            row | {"y": rows.compress().values[row["id"]]} for rows in new for row in rows.spectra
        ],
        results.results: [results.to_row(result) for rows in new for result in rows.results],
    }
    insert_together(connection, batch)


@reads
def earlier_results(
    connection: sa.Connection, key: str | None, fingerprint: str | None
) -> list[Result] | None:
    """The results of the stored arrival with this key, if there is one."""
    [first] = first_arrivals(connection, [{"key": key, "fingerprint": fingerprint}])
    return results.first_of_arrival(connection, first) if first else None


@reads
def own_result(connection: sa.Connection, spectrum_id: str) -> Result:
    """The first or its last correction, as stored. Another version's stands in only where none judged it."""
    query = results.results.select().filter_by(spectrum_id=spectrum_id).order_by(results.results.c.seq)
    found = list(map(results.from_row, connection.execute(query)))
    own = next((result for result in reversed(found) if "corrects" in result), found[0])
    return found[-1] if "error" in own else own


def first_arrivals(connection: sa.Connection, arrivals: list[Fields]) -> list[str | None]:
    """For each arrival, the id of an earlier one with its key, stored or in this list."""
    keyed = {index: arrival for index, arrival in enumerate(arrivals) if arrival["key"]}
    firsts: list[str | None] = [None] * len(arrivals)
    if not keyed:
        return firsts
    stored = connection.execute(_WITH_KEYS, {"keys": [arrival["key"] for arrival in keyed.values()]})
    seen = {row.key: row._asdict() for row in stored}
    for index, arrival in keyed.items():
        first = seen.setdefault(arrival["key"], arrival)
        if first["fingerprint"] != arrival["fingerprint"]:
            raise ConflictError("This Idempotency-Key was already used for a different request.")
        if first is not arrival:
            firsts[index] = first["id"]
    return firsts
