"""Each output's place in the feed."""

import sqlalchemy as sa
from alembic import op

from specsort_migrations.operations import text

revision = "014"
down_revision = "013"


def upgrade() -> None:
    op.create_table(
        "outputs",
        text("name", primary_key=True),
        text("identity"),
        sa.Column("in_use", sa.Boolean, nullable=False),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("revision", "cursor")),
        *(sa.Column(name, sa.Text) for name in ("sent_at", "failing_since", "error", "error_at")),
    )
