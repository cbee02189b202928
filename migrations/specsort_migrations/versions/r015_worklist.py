"""The samples that a LIMS has announced."""

import sqlalchemy as sa
from alembic import op

from specsort_migrations.operations import Serial, text

revision = "015"
down_revision = "014"


def upgrade() -> None:
    op.create_table(
        "worklist",
        sa.Column("seq", Serial, primary_key=True),
        text("order_key", unique=True),
        text("digest", index=True),
        text("sample_key", index=True),
        *(text(name) for name in ("created_at", "actor")),
        sa.Column("entry", sa.JSON, nullable=False),
        *(text(name, optional=True) for name in ("box", "sample_id")),
        *(sa.Column(name, sa.Boolean, nullable=False) for name in ("withdrawn", "from_hub")),
        sa.Index("ix_worklist_sample_id_withdrawn_seq", "sample_id", "withdrawn", "seq"),
    )
