"""The audit trail: who did what, when and why. The database refuses to change or delete its rows."""

from typing import Any

import sqlalchemy as sa

from specsort.store import logs
from specsort.store.columns import Text, new_id, timestamp

audit = logs.log_table(
    "audit",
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


def latest(connection: sa.Connection, actor: str, subject: str, *actions: str) -> dict[str, Any]:
    """The details of the newest such entry, or none."""
    query = (
        sa.select(audit.c.details).filter_by(actor=actor, subject=subject).where(audit.c.action.in_(actions))
    )
    return connection.scalar(query.order_by(audit.c.seq.desc()).limit(1)) or {}
