"""Reading data sets, and archiving them."""

from typing import Any

import sqlalchemy as sa

from specsort.store.database import reads
from specsort.store.members import PRESENT, count, datasets, members
from specsort.store.spectra import SPECTRA_WITH_AXES, spectra

WITH_SPECTRA = SPECTRA_WITH_AXES.add_columns(
    *members.c["label", "excluded"], members.c.sample.label("group")
).join(members, members.c.spectrum_id == spectra.c.id)


@reads
def summaries(connection: sa.Connection, dataset: str | None = None) -> list[dict[str, Any]]:
    """Of every data set that holds spectra, or of the one named."""
    query = datasets.select() if dataset is None else datasets.select().filter_by(name=dataset)
    found = [
        {"name": row.name, "archived": bool(row.archived_at), **(row.counts or count(connection, row.name))}
        for row in connection.execute(query.order_by(datasets.c.name)).all()
    ]
    return [each for each in found if each["classes"] or each["excluded"]]


@reads
def whole(connection: sa.Connection, dataset: str) -> list[sa.Row[Any]]:
    """Rows of `WITH_SPECTRA`, the excluded ones too."""
    return list(connection.execute(WITH_SPECTRA.where(members.c.dataset == dataset, PRESENT)))
