"""The retention rule, its archive files, and where each thing that left the database lies."""

import sqlalchemy as sa
from alembic import op

from specsort_migrations.operations import Serial, text

revision = "017"
down_revision = "016"


def upgrade() -> None:
    op.create_table(
        "retention",
        text("id", primary_key=True),
        sa.Column("rule", sa.JSON, nullable=False),
        *(text(name) for name in ("set_at", "set_by", "reason", "asked")),
        *(text(name, optional=True) for name in ("holder", "beat_at")),
        sa.Column("last_run", sa.JSON),
    )
    op.create_table(
        "archives",
        sa.Column("seq", Serial, primary_key=True),
        *(text(name) for name in ("name", "kind", "created_at", "oldest", "newest")),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("count", "size")),
    )
    op.create_table(
        "archived",
        *(text(name, primary_key=True) for name in ("kind", "id")),
        sa.Column("archive", sa.BigInteger, sa.ForeignKey("archives.seq")),
        *(sa.Column(name, sa.BigInteger) for name in ("start", "length", "size")),
        *(sa.Column(name, sa.LargeBinary) for name in ("digest", "outline", "kept")),
        text("back_at", optional=True),
    )
    op.create_index("ix_dataset_members_spectrum_id", "dataset_members", ["spectrum_id"])
    given = sa.text("base IS NOT NULL")
    op.create_index("ix_arrivals_base", "arrivals", ["base"], sqlite_where=given, postgresql_where=given)
