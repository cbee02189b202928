"""An instrument's results around any moment, through the history's index: drift stores nothing itself."""

from typing import NamedTuple

import sqlalchemy as sa

from specsort.records import Result
from specsort.store import history, instrument_names
from specsort.store.columns import MAX_SERIAL
from specsort.store.history import Position
from specsort.store.results import from_rows, results
from specsort.store.search_keys import Facet, facet_key

BEGINNING: Position = "0", 0
END: Position = "9999-99", 0

_earlier = results.alias()
_JUDGED_BEFORE = sa.select(results.c.seq).where(
    results.c.seq.in_(sa.bindparam("seqs", expanding=True)),
    # A subquery with a value, where EXISTS would let Postgres scan the table for a join.
    results.c.seq
    > sa.select(sa.func.min(_earlier.c.seq + 0))
    .where(_earlier.c.spectrum_id == results.c.spectrum_id)
    .scalar_subquery(),
)


class Entry(NamedTuple):
    """`routine` is False for a check, a standard, and a later answer for a spectrum that had one."""

    position: Position
    result: Result
    routine: bool


class Trail:
    """The results of one instrument, under any of its names, that a model could judge."""

    def __init__(self, connection: sa.Connection, instrument: str, facets: list[Facet]) -> None:
        self._connection = connection
        names = {instrument, *instrument_names.former(connection, instrument)}
        self._facets = [
            facet_key(*facet) for facet in facets if facet.instrument in names and facet.verdict != "bad_scan"
        ]

    def read(self, position: Position, limit: int, *, forward: bool = False) -> list[Entry]:
        """Those before a position, or after it, nearest first."""
        if not self._facets:
            return []
        query = history.page_query((), self._connection.dialect.name, forward=forward)
        bounds = {"time": position[0], "seq": position[1], "since": BEGINNING[0], "latest": MAX_SERIAL}
        rows = self._connection.execute(query, bounds | {"facets": self._facets, "limit": limit}).all()
        again = set(self._connection.scalars(_JUDGED_BEFORE, {"seqs": [row.seq for row in rows]}))
        return [
            Entry((row.created_at, row.seq), result, row.seq not in again and _is_a_lots(result))
            for row, result in zip(rows, from_rows(self._connection, rows), strict=True)
        ]


def _is_a_lots(result: Result) -> bool:
    return not any(result.get(name) for name in ("check", "standard", "error"))
