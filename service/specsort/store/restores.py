"""Whether a restored database may send and archive. It may be a trial copy, whose original is at work.

The audit trail is the only record of it.
"""

from typing import Literal, get_args

import sqlalchemy as sa

from specsort.store import audit, retention
from specsort.store.database import reads, writes

# A restore pauses sending, and a person resumes it. Meanwhile a box asks its hub about the original.
Step = Literal["sending paused", "original is running", "original is gone", "sending resumed"]
HOW_TO_RESUME = "If it replaces the original, run `specsort resume`."
_SUBJECT = "restored database"


@writes
def note(connection: sa.Connection, step: Step, actor: str, reason: str | None = None) -> None:
    audit.record(connection, actor, step, _SUBJECT, reason)


@reads
def pause(connection: sa.Connection) -> Step | None:
    """The last step of a pause that has not ended."""
    query = sa.select(audit.audit.c.action).filter_by(subject=_SUBJECT).order_by(audit.audit.c.seq.desc())
    step: Step | None = connection.scalar(query.where(audit.audit.c.action.in_(get_args(Step))).limit(1))
    return None if step == "sending resumed" else step


@writes
def advance(connection: sa.Connection, step: Step, actor: str, reason: str | None = None) -> bool:
    """False, and nothing is noted, unless sending is paused."""
    if is_paused := bool(pause(connection)):
        note(connection, step, actor, reason)
        if step == "sending resumed":
            retention.ask(connection)
    return is_paused
