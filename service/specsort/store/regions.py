"""Where regions were drawn on captures. Their classes are those of their spectra in the data set."""

from collections import Counter
from typing import Any

import sqlalchemy as sa

from specsort.store import members
from specsort.store.captures import captures
from specsort.store.columns import Text, metadata
from specsort.store.database import reads, upsert

regions = sa.Table(
    "capture_regions",
    metadata,
    sa.Column("id", Text, primary_key=True),
    sa.Column("capture_id", Text, sa.ForeignKey(captures.c.id), nullable=False, index=True),
    sa.Column("dataset", Text, nullable=False),
    sa.Column("points", sa.JSON, nullable=False),
    sa.Column("spectrum_ids", sa.JSON, nullable=False),
)


def put(connection: sa.Connection, /, **row: Any) -> None:
    upsert(connection, regions, **row)


@reads
def on_capture(connection: sa.Connection, capture_id: str) -> list[dict[str, Any]]:
    """Oldest first, each with the spectra that its data set still holds. One with none is left out."""
    found = []
    for row in connection.execute(regions.select().filter_by(capture_id=capture_id)).all():
        own = members.having(connection, row.dataset, "spectrum_id", row.spectrum_ids)
        if held := [member for member in own if member["label"]]:
            [(label, _)] = Counter(member["label"] for member in held).most_common(1)
            ids, excluded = [each["spectrum_id"] for each in held], all(each["excluded"] for each in held)
            found.append(row._asdict() | {"label": label, "spectrum_ids": ids, "excluded": excluded})
    return sorted(found, key=lambda region: region["spectrum_ids"][0])
