"""Which service drives each instrument."""

import sqlalchemy as sa
from alembic import op

from specsort_migrations.operations import text

revision = "007"
down_revision = "006"


def upgrade() -> None:
    op.create_table(
        "instrument_owners",
        text("instrument", primary_key=True),
        *(text(name) for name in ("seat", "run", "name")),
        sa.Column("asked", sa.Boolean, nullable=False),
        sa.Column("beat", sa.BigInteger, nullable=False),
        sa.Column("report", sa.JSON, nullable=False),
    )
