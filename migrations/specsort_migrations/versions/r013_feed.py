"""The feed of events. Results are on it without a row, so none is copied."""

from datetime import UTC, datetime, timedelta

import sqlalchemy as sa
from alembic import op

from specsort_migrations.operations import make_append_only, text

revision = "013"
down_revision = "012"

# Those that may still be open are due at once, and the service then sees what became of them.
_OPEN = sa.text(
    "INSERT INTO awaited_samples (sample_id, due_at) SELECT id, '' FROM samples WHERE (created_at >= :since "
    "OR id IN (SELECT sample_id FROM sample_events WHERE created_at >= :since)) AND planned > "
    "(SELECT sum(CASE kind WHEN 'replicate' THEN 1 WHEN 'detached' THEN -1 ELSE 0 END) FROM "
    "(SELECT kind FROM sample_events WHERE sample_id = samples.id UNION ALL SELECT '') AS kinds)"
)
_HELD = sa.text(
    "INSERT INTO awaited_samples (sample_id) SELECT id FROM samples WHERE NOT is_check "
    "AND id NOT IN (SELECT sample_id FROM awaited_samples) "
    "AND id IN (SELECT sample_id FROM sample_events WHERE kind = 'replicate' AND created_at >= "
    "(SELECT min(created_at) FROM check_events WHERE kind = 'hold' "
    "AND id NOT IN (SELECT hold_id FROM check_events WHERE hold_id IS NOT NULL)))"
)


def upgrade() -> None:
    op.create_table(
        "events",
        sa.Column("place", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("result_seq", sa.BigInteger, nullable=False),
        *(text(name) for name in ("id", "created_at", "type", "subject", "gist")),
        sa.Column("data", sa.JSON, nullable=False),
    )
    for columns in (["type", "subject", "place"], ["type", "place"], ["result_seq", "place"]):
        op.create_index("_".join(["ix_events", *columns]), "events", columns)
    make_append_only("events")
    op.create_table(
        "feed_jumps",
        sa.Column("cursor", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("after_seq", sa.BigInteger, nullable=False),
    )
    op.create_table("awaited_samples", text("sample_id", primary_key=True), text("due_at", optional=True))
    since = (datetime.now(UTC) - timedelta(hours=1)).strftime("%Y-%m-%dT%H:%M:%S")
    op.get_bind().execute(_OPEN, {"since": since})
    op.get_bind().execute(_HELD)
