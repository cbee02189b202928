"""Captures of line-scan cameras."""

import sqlalchemy as sa
from alembic import op

from specsort_migrations.operations import text

revision = "004"
down_revision = "003"


def upgrade() -> None:
    counts = ("lines", "samples", "bands", "dropped", "incomplete", "objects")
    op.create_table(
        "captures",
        text("id", primary_key=True),
        *(text(name) for name in ("instrument", "name", "path", "created_at", "state")),
        *(text(name, optional=True) for name in ("message", "signature", "first_line", "digest")),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in counts),
        sa.Column("simulated", sa.Boolean, nullable=False),
        sa.Column("model_version", sa.Integer),
        sa.Column("options", sa.JSON, nullable=False),
    )
    op.create_index("ix_captures_instrument_id", "captures", ["instrument", "id"])
