"""Keys, models, raw spectra, results, the audit trail and the ledger of watched folders."""

import sqlalchemy as sa
from alembic import op

from specsort_migrations.operations import Serial, make_append_only, text

revision = "001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "keys",
        text("digest", primary_key=True),
        text("name"),
        text("role"),
        text("created_at"),
        text("revoked_at", optional=True),
    )
    op.create_table(
        "audit",
        sa.Column("seq", Serial, primary_key=True),
        text("id", unique=True),
        text("created_at"),
        text("actor"),
        text("action"),
        text("subject", index=True),
        text("reason", optional=True),
        sa.Column("details", sa.JSON, nullable=False),
    )
    op.create_table("models", text("name", primary_key=True), sa.Column("activated", sa.JSON, nullable=False))
    op.create_table(
        "model_versions",
        text("name", sa.ForeignKey("models.name"), primary_key=True),
        sa.Column("version", sa.Integer, primary_key=True, autoincrement=False),
        text("created_at"),
        text("created_by"),
        text("sha256"),
        sa.Column("manifest", sa.JSON, nullable=False),
        sa.Column("content", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "arrivals",
        text("id", primary_key=True),
        text("key", optional=True),
        text("fingerprint", optional=True),
        text("created_at"),
        text("actor", optional=True),
        text("file_name", optional=True),
        sa.Column("original", sa.LargeBinary),
    )
    keyed = sa.text('"key" IS NOT NULL')
    op.create_index(
        "ix_arrivals_key", "arrivals", ["key"], unique=True, sqlite_where=keyed, postgresql_where=keyed
    )
    op.create_table("axes", text("id", primary_key=True), sa.Column("x", sa.LargeBinary, nullable=False))
    op.create_table(
        "spectra",
        text("id", primary_key=True),
        text("arrival_id", sa.ForeignKey("arrivals.id"), index=True),
        text("axis_id", sa.ForeignKey("axes.id")),
        text("created_at"),
        *(text(name, optional=True) for name in ("instrument", "sample", "x_unit", "y_unit")),
        sa.Column("simulated", sa.Boolean, nullable=False),
        sa.Column("metadata", sa.JSON, nullable=False),
        sa.Column("y", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "results",
        sa.Column("seq", Serial, primary_key=True),
        text("id", unique=True),
        text("spectrum_id", sa.ForeignKey("spectra.id"), index=True),
        text("created_at"),
        *(text(name, optional=True) for name in ("instrument", "sample", "model")),
        sa.Column("model_version", sa.Integer),
        text("verdict"),
        text("label", optional=True),
        text("nearest", optional=True),
        sa.Column("confidence", sa.Double),
        sa.Column("gate_score", sa.Double),
        sa.Column("simulated", sa.Boolean, nullable=False),
        sa.Column("details", sa.JSON, nullable=False),
    )
    op.create_table(
        "folder_ledger",
        *(text(name, primary_key=True) for name in ("instrument", "sha256", "path")),
        text("stem"),
        sa.Column("size", sa.BigInteger, nullable=False),
        sa.Column("modified_ns", sa.BigInteger, nullable=False),
        text("seen_at"),
        text("arrival_id", sa.ForeignKey("arrivals.id")),
        sa.Index("ix_folder_ledger_instrument_stem_seen_at", "instrument", "stem", "seen_at"),
    )
    for table in ("audit", "model_versions", "arrivals", "spectra", "results"):
        make_append_only(table)
    if op.get_bind().dialect.name == "postgresql":
        # Measured values barely compress, and trying costs more than writing them.
        op.execute("ALTER TABLE spectra ALTER y SET STORAGE EXTERNAL")
        op.execute("ALTER TABLE arrivals ALTER original SET STORAGE EXTERNAL")
