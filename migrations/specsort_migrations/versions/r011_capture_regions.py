"""Regions that were drawn on captures, and captures that waited for their model."""

import sqlalchemy as sa
from alembic import op

from specsort_migrations.operations import text

revision = "011"
down_revision = "010"


def upgrade() -> None:
    op.add_column("captures", sa.Column("judged_late", sa.Boolean))
    op.create_table(
        "capture_regions",
        text("id", primary_key=True),
        text("capture_id", sa.ForeignKey("captures.id")),
        text("dataset"),
        sa.Column("points", sa.JSON, nullable=False),
        sa.Column("spectrum_ids", sa.JSON, nullable=False),
    )
    op.create_index("ix_capture_regions_capture_id", "capture_regions", ["capture_id"])
