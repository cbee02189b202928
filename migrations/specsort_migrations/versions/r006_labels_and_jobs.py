"""Labels of stored spectra, jobs, and training reports."""

import sqlalchemy as sa
from alembic import op

from specsort_migrations.operations import Serial, make_append_only, text

revision = "006"
down_revision = "005"


def upgrade() -> None:
    op.create_table(
        "labels",
        sa.Column("seq", Serial, primary_key=True),
        text("id", unique=True),
        text("created_at"),
        text("actor"),
        text("dataset"),
        text("spectrum_id", sa.ForeignKey("spectra.id")),
        text("label", optional=True),
        text("sample", optional=True),
        text("reason", optional=True),
        sa.Index("ix_labels_dataset_spectrum_id", "dataset", "spectrum_id"),
    )
    make_append_only("labels")
    op.create_table(
        "jobs",
        text("id", primary_key=True),
        text("kind"),
        text("subject"),
        text("state", index=True),
        text("created_at"),
        text("created_by"),
        text("started_at", optional=True),
        text("finished_at", optional=True),
        sa.Column("progress", sa.JSON),
        sa.Column("result", sa.JSON),
        text("error", optional=True),
        sa.Column("lease", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "reports",
        text("name", primary_key=True),
        sa.Column("version", sa.Integer, primary_key=True, autoincrement=False),
        text("html"),
        sa.ForeignKeyConstraint(["name", "version"], ["model_versions.name", "model_versions.version"]),
    )
