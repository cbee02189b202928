"""Sessions, samples, checks and holds, and the indexes that search the history."""

from typing import Any

import sqlalchemy as sa
from alembic import op

from specsort_migrations.operations import Serial, make_append_only, text

revision = "003"
down_revision = "002"


def upgrade() -> None:
    op.create_table("sessions", text("digest", primary_key=True), text("key_digest"), text("expires_at"))
    _create_log(
        "samples",
        text("instrument", optional=True),
        *(text(name) for name in ("model", "sample", "claimed", "sample_key")),
        *(text(name, optional=True) for name in ("lot", "lot_key")),
        sa.Column("planned", sa.Integer, nullable=False),
        sa.Column("is_check", sa.Boolean, nullable=False),
        text("request_key", optional=True, index=True),
    )
    for name in ("instrument", "sample_key", "lot_key"):
        op.create_index(f"ix_samples_{name}_seq", "samples", [name, "seq"])
    _create_log(
        "sample_events",
        text("sample_id", index=True),
        text("kind"),
        sa.Column("details", sa.JSON, nullable=False),
    )
    _create_log(
        "check_events",
        text("instrument"),
        text("kind"),
        text("hold_id", optional=True, index=True),
        sa.Column("details", sa.JSON, nullable=False),
    )
    op.create_index("ix_check_events_instrument_kind_seq", "check_events", ["instrument", "kind", "seq"])

    for name in ("facet", "sample_key", "lot_key"):
        op.add_column("results", text(name, optional=True))
    for keys in ((), ("sample_key",), ("lot_key",), ("lot_key", "sample_key")):
        given = sa.text(f"{keys[0]} IS NOT NULL") if keys else None
        op.create_index(
            "_".join(["ix_results", *keys, "history"]),
            "results",
            [*keys, "facet", "created_at", "seq"],
            sqlite_where=given,
            postgresql_where=given,
        )


def _create_log(table: str, *columns: sa.Column[Any]) -> None:
    serial = sa.Column("seq", Serial, primary_key=True)
    op.create_table(table, serial, text("id", unique=True), text("created_at"), text("actor"), *columns)
    make_append_only(table)
