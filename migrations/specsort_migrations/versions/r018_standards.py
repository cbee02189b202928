"""Standards, and the models moved with them."""

import sqlalchemy as sa
from alembic import op

from specsort_migrations.operations import text

revision = "018"
down_revision = "017"


def upgrade() -> None:
    op.add_column("model_versions", sa.Column("moved_from", sa.Integer))
    op.add_column("model_versions", text("moved_to", optional=True))
    op.create_table(
        "standardisations",
        text("id", primary_key=True),
        *(text(name) for name in ("instrument", "state", "created_at", "created_by")),
        sa.Column("paired", sa.Boolean, nullable=False),
        sa.Column("standards", sa.JSON, nullable=False),
        sa.Column("rank", sa.Integer),
        *(sa.Column(name, sa.JSON) for name in ("accepted", "undone")),
    )
    op.create_table(
        "standard_spectra",
        text("standardisation_id", sa.ForeignKey("standardisations.id"), primary_key=True),
        text("spectrum_id", primary_key=True, index=True),
        text("standard"),
        # None for a spectrum of the first instrument.
        text("result_id", optional=True),
    )
    op.create_table(
        "standard_turns",
        text("id", primary_key=True),
        text("standardisation_id", sa.ForeignKey("standardisations.id")),
        *(text(name) for name in ("instrument", "actor", "began_at", "ends_at")),
        text("standard", optional=True),
        sa.Index("ix_standard_turns_instrument_ends_at", "instrument", "ends_at"),
    )
    op.create_table(
        "moves",
        text("standardisation_id", sa.ForeignKey("standardisations.id"), primary_key=True),
        text("model", primary_key=True),
        sa.Column("parent", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("version", sa.Integer),
        text("failure", optional=True),
    )
