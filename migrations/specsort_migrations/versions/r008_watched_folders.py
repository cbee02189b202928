"""Originals that build on earlier ones, the lineage of exports, and the names that an instrument has had."""

import sqlalchemy as sa
from alembic import op

from specsort_migrations.operations import text

revision = "008"
down_revision = "007"


def upgrade() -> None:
    for name in ("digest", "base"):
        op.add_column("arrivals", text(name, optional=True))
    given = sa.text("digest IS NOT NULL")
    op.create_index("ix_arrivals_digest", "arrivals", ["digest"], sqlite_where=given, postgresql_where=given)

    for name in ("lineage", "first_row", "first_cells"):
        op.add_column("folder_ledger", text(name, optional=True))
    op.execute("UPDATE folder_ledger SET lineage = stem")
    for columns in (
        ["instrument", "lineage", "seen_at"],
        ["instrument", "first_row"],
        ["instrument", "first_cells", "seen_at"],
    ):
        op.create_index("_".join(["ix_folder_ledger", *columns]), "folder_ledger", columns)

    op.add_column("captures", sa.Column("cut_objects", sa.JSON))
    op.create_table(
        "instrument_names",
        text("name", primary_key=True),
        text("identity"),
        *(text(name, optional=True) for name in ("place", "volume")),
    )
