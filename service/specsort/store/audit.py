"""The audit trail: who did what, when and why. The database refuses to change or delete its rows."""

from typing import Any

import sqlalchemy as sa

from specsort.store.columns import Serial, Text, metadata, new_id, timestamp

audit = sa.Table(
    "audit",
    metadata,
    sa.Column("seq", Serial, primary_key=True),
    sa.Column("id", Text, nullable=False, unique=True),
    sa.Column("created_at", Text, nullable=False),
    sa.Column("actor", Text, nullable=False),
    sa.Column("action", Text, nullable=False),
    sa.Column("subject", Text, nullable=False, index=True),
    sa.Column("reason", Text),
    sa.Column("details", sa.JSON, nullable=False),
)


def record(
    connection: sa.Connection,
    actor: str,
    action: str,
    subject: str,
    reason: str | None = None,
    **details: Any,
) -> None:
    """Call it in the transaction that makes the change, so that neither exists without the other."""
    entry = {"actor": actor, "action": action, "subject": subject, "reason": reason, "details": details}
    connection.execute(audit.insert(), {"id": new_id(), "created_at": timestamp(), **entry})
