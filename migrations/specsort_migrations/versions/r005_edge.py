"""A box's marks of what it has forwarded, and what a hub keeps about its boxes."""

import sqlalchemy as sa
from alembic import op

from specsort_migrations.operations import text

revision = "005"
down_revision = "004"


def upgrade() -> None:
    op.create_table(
        "forwarded", text("stream", primary_key=True), sa.Column("seq", sa.BigInteger, nullable=False)
    )
    op.create_table(
        "box_reports",
        text("box", primary_key=True),
        text("last_contact"),
        sa.Column("report", sa.JSON, nullable=False),
    )
    op.create_table(
        "box_models",
        text("box", primary_key=True),
        text("name", sa.ForeignKey("models.name"), primary_key=True),
        sa.Column("version", sa.Integer),
    )
    op.create_table(
        "box_refusals",
        *(text(name, primary_key=True) for name in ("box", "id")),
        *(text(name) for name in ("stream", "reason", "refused_at", "retry_at")),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("first", "last")),
    )
    op.create_table(
        "box_repeats", *(text(name, primary_key=True) for name in ("box", "id")), text("first_id")
    )
    op.create_table(
        "box_pieces",
        text("box", primary_key=True),
        sa.Column("position", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("content", sa.LargeBinary, nullable=False),
    )
