"""White references of NIRscan units."""

import sqlalchemy as sa
from alembic import op

from specsort_migrations.operations import Serial, make_append_only, text

revision = "002"
down_revision = "001"


def upgrade() -> None:
    op.create_table(
        "white_references",
        sa.Column("seq", Serial, primary_key=True),
        text("serial", index=True),
        text("created_at"),
        text("content", optional=True),
    )
    make_append_only("white_references")
