"""How each output is doing, for the dashboard, `doctor` and /metrics. Any replica can tell."""

from datetime import datetime
from typing import Literal

from prometheus_client import Gauge
from pydantic import BaseModel, Field

from specsort.outputs.sender import OutputSettings
from specsort.records import EventType
from specsort.store import feed, outputs, restores
from specsort.store.database import Connection, reads

PAUSED = f"Nothing is sent, as this restored database may be a trial copy. {restores.HOW_TO_RESUME}"

_BACKLOG = Gauge("specsort_output_backlog", "Events that the output has yet to deliver", ["output"])
_OK = Gauge("specsort_output_ok", "1 unless the output is failing or paused", ["output"])
_LAST_ERROR = Gauge(
    "specsort_output_last_error_timestamp_seconds", "When the output last failed", ["output", "error"]
)


class Waiting(BaseModel):
    id: str
    type: EventType
    created_at: str


class OutputState(BaseModel):
    name: str
    kind: str
    target: str
    types: list[EventType]
    status: Literal["ok", "failing", "paused"] = Field(description="paused: until `specsort resume`.")
    backlog: int
    next_event: Waiting | None = Field(description="The oldest event that is not yet delivered.")
    last_sent_at: str | None
    failing_since: str | None
    last_error: str | None = Field(description="It stays after the output works again.")
    last_error_at: str | None


@reads
def state(connection: Connection, name: str, settings: OutputSettings) -> OutputState:
    progress = outputs.get(connection, name).progress
    waiting = feed.after(connection, progress.cursor, 1, settings.types).entries
    is_paused = restores.pause(connection)
    return OutputState(
        name=name,
        kind=settings.kind,
        target=settings.target,
        types=settings.types,
        status="paused" if is_paused else "failing" if progress.failing_since else "ok",
        backlog=feed.backlog(connection, progress.cursor, settings.types),
        next_event=Waiting.model_validate(waiting[0][1]) if waiting else None,
        last_sent_at=progress.sent_at,
        failing_since=progress.failing_since,
        last_error=PAUSED if is_paused else progress.error,
        last_error_at=None if is_paused else progress.error_at,
    )


def set_gauges(states: list[OutputState]) -> None:
    _LAST_ERROR.clear()
    for each in states:
        _BACKLOG.labels(each.name).set(each.backlog)
        _OK.labels(each.name).set(each.status == "ok")
        if each.last_error_at:
            at = datetime.fromisoformat(each.last_error_at).timestamp()
            _LAST_ERROR.labels(each.name, each.last_error).set(at)
