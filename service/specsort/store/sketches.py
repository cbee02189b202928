"""A sketch of each replicate and held spectrum, which tells the measurement again in any file format.

It is some of the sorted values, so it does not depend on the direction of the axis. A hub keeps one for each
of its boxes' exports too.
"""

from collections.abc import Iterable

import numpy as np
import sqlalchemy as sa

from specsort.archive_files import digest_of
from specsort.records import Result
from specsort.store import archives
from specsort.store.columns import Text, metadata
from specsort.store.inserts import insert_rows
from specsort.store.instrument_names import all_of
from specsort.store.results import results
from specsort.store.spectra import arrivals, spectra, unpack
from specsort_models.units import Floats

_POINTS = 64
_LARGEST = 1e30
# Of the largest value. Two exports of one measurement agree this well; two measurements do not.
_TOLERANCE = 6e-5

sketches = sa.Table(
    "sketches",
    metadata,
    # No foreign key: a sketch is written before its result, so that one commit's arrivals see each other.
    sa.Column("result_id", Text, primary_key=True),
    sa.Column("level", sa.Double, nullable=False, index=True),
    sa.Column("quantiles", sa.LargeBinary, nullable=False),
)


def note(connection: sa.Connection, measured: Iterable[tuple[Result, bytes]]) -> None:
    """Each result comes with its packed values. A camera's object has no file that could come again."""
    rows = [
        {
            "result_id": result["id"],
            "level": float(sketch.mean()),
            "quantiles": sketch.astype("<f4").tobytes(),
        }
        for result, y in measured
        if "object" not in result and (sketch := _sketch(y)) is not None
    ]
    insert_rows(connection, sketches, rows, skip_known=True)


def alike(connection: sa.Connection, y: bytes) -> list[str]:
    """The ids of the results that were noted with these values."""
    if (sketch := _sketch(y)) is None:
        return []
    level, margin = float(sketch.mean()), _TOLERANCE * float(np.abs(sketch).max())
    near = sketches.select().where(sketches.c.level.between(level - margin, level + margin))
    return [
        row.result_id
        for row in connection.execute(near)
        if np.abs(np.frombuffer(row.quantiles, "<f4") - sketch).max() <= margin
    ]


def from_file(connection: sa.Connection, instrument: str, name: str, ys: Iterable[bytes]) -> dict[bytes, str]:
    """The id of a noted result for each of these that the instrument has brought in a file of this name."""
    wanted = list(ys)
    levels = {float(sketch.mean()) for y in wanted if (sketch := _sketch(y)) is not None}
    noted = sketches.join(results, sketches.c.result_id == results.c.id).join(spectra).join(arrivals)
    query = sa.select(spectra.c.id, spectra.c.y, sketches.c.result_id).select_from(noted)
    query = query.where(sketches.c.level.in_(levels))
    query = query.where(spectra.c.instrument.in_(all_of(instrument)), arrivals.c.file_name == name)
    rows = connection.execute(query).all()
    # Archived values are known by their digests, so that their file need not be there.
    gone = archives.find(connection, "spectra", (row.id for row in rows if not row.y))
    by_digest = {digest_of(y): y for y in wanted} if gone else {}
    found = ((by_digest.get(gone[row.id].digest) if row.id in gone else row.y, row.result_id) for row in rows)
    return {y: result_id for y, result_id in found if y}


def _sketch(packed: bytes) -> Floats | None:
    """None for a flat line, which any number of failed scans can give."""
    y = unpack(packed)
    y = np.sort(y[np.abs(y) < _LARGEST])
    return y[np.linspace(0, len(y) - 1, _POINTS).astype(int)] if len(y) and y[0] < y[-1] else None
