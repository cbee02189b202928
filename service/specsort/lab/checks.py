"""Checks and holds. A hold begins with a failed check, or with the first result while a check is overdue."""

import statistics
from typing import Any

from pydantic import BaseModel, Field

from specsort.errors import ConflictError
from specsort.lab import announcing
from specsort.lab.findings import weigh
from specsort.lab.limits import against_known, amounts_of
from specsort.records import Hold, HoldCause, Known, Result, withheld
from specsort.store import audit, checks, samples
from specsort.store.database import Connection, reads, writes
from specsort.store.samples import Sample

_DOUBTS = {
    "restored": "A backup was restored, and a check may have failed after it was made.",
    "clock": "The last check or the schedule is dated in the future, so the clock was wrong, or is now.",
}


class Check(BaseModel):
    sample_id: str
    at: str
    by: str
    claimed: str | None
    passed: bool
    gate_score: float | None = Field(description="The mean of the replicates.")
    model: str
    model_version: int
    simulated: bool
    known: dict[str, Known] = {}
    values: dict[str, float] = Field(default={}, description="The replicates' mean of each known quantity.")

    @classmethod
    def of(cls, event: checks.Event) -> "Check":
        return cls(at=event.created_at, by=event.actor, **event.details)


class OpenHold(BaseModel):
    id: str
    cause: HoldCause
    since: str
    releasable: bool = Field(description="Whether a check has passed since, so that a manager may release.")
    unproven: list[str] = Field(description="Quantities that failed, and must first pass on a known value.")


class Checks(BaseModel):
    every_hours: float | None
    due_at: str | None
    overdue: bool
    overdue_reason: str | None = Field(description="Set where it is not the schedule that calls for a check.")
    last_check: Check | None
    hold: OpenHold | None
    open_sample: str | None


@reads
def status(connection: Connection, instrument: str) -> Checks:
    now, sample = checks.status(connection, instrument), samples.open_on(connection, instrument)
    return Checks(
        every_hours=now.every_hours,
        due_at=now.due_at,
        overdue=now.overdue,
        overdue_reason=now.doubt and _DOUBTS[now.doubt],
        last_check=Check.of(now.check) if now.check else None,
        hold=OpenHold.model_validate(
            {**checks.describe(now.open_hold), "releasable": now.releasable, "unproven": now.unproven}
        )
        if now.open_hold
        else None,
        open_sample=sample.row.id if sample else None,
    )


@writes
def set_schedule(
    connection: Connection, instrument: str, every_hours: float | None, actor: str, reason: str | None
) -> Checks:
    checks.add(connection, instrument, "schedule", actor, every_hours=every_hours)
    audit.record(connection, actor, "check schedule set", instrument, reason, every_hours=every_hours)
    return status(connection, instrument)


def to_chart(sample: Sample, result: Result) -> dict[str, Any]:
    """What a replicate's event keeps for the control chart, as its result may not be stored yet."""
    values = {
        name: amount["value"]
        for name, known in sample.known.items()
        for amount in amounts_of([withheld(result)], name, known["unit"])
    }
    return {"gate_score": result["gate_score"], **({"values": values} if values else {})}


def conclude(connection: Connection, sample: Sample, newest: list[Result]) -> None:
    """Record a check once its outcome is certain: at the first wrong replicate, or after the last one."""
    row = sample.row
    passed = weigh(sample, newest)[0] == "conforms"
    if passed and sample.missing:
        return
    if sample.missing:
        sample.add(connection, "closed", row.actor)
    scores = [score for event in sample.replicates if (score := event.details["gate_score"]) is not None]
    facts: dict[str, Any] = {
        "model": newest[-1]["model"],
        "model_version": newest[-1]["model_version"],
        "simulated": newest[-1]["simulated"],
        "sample_id": row.id,
        "claimed": sample.claimed,
        "gate_score": statistics.fmean(scores) if scores else None,
    }
    if sample.known:
        facts |= {"known": sample.known, "values": _mean_values(sample)}
    before = checks.status(connection, row.instrument)
    if unproven := _unproven(before.unproven, sample, newest, passed):
        facts["unproven"] = unproven
    checks.add(connection, row.instrument, "check", row.actor, passed=passed, **facts)
    audit.record(connection, row.actor, "check passed" if passed else "check failed", row.instrument, **facts)
    if not passed and not before.open_hold:
        _begin_hold(
            connection, row.instrument, "failed_check", **({"unproven": unproven} if unproven else {})
        )


def _unproven(before: list[str], sample: Sample, newest: list[Result], passed: bool) -> list[str]:
    """A quantity that the model no longer gives cannot be checked, and so must not hold for ever."""
    failed = {
        name for name, known in sample.known.items() if against_known(newest, name, known)[0] != "conforms"
    }
    given = newest[-1].get("quantities", {})
    return sorted(
        failed | {name for name in before if name in given and not (passed and name in sample.known)}
    )


def _mean_values(sample: Sample) -> dict[str, float]:
    measured = [event.details.get("values", {}) for event in sample.replicates]
    by_name = {name: [each[name] for each in measured if name in each] for name in sample.known}
    return {name: statistics.fmean(values) for name, values in by_name.items() if values}


def hold_on(connection: Connection, instrument: str) -> Hold | None:
    """The hold that a result of this moment falls under."""
    now = checks.status(connection, instrument)
    hold = now.open_hold or (_begin_hold(connection, instrument, "overdue_check") if now.overdue else None)
    return checks.describe(hold) if hold else None


@writes
def release(connection: Connection, instrument: str, actor: str, reason: str) -> Checks:
    now = checks.status(connection, instrument)
    if now.open_hold is None:
        raise ConflictError(f"Nothing of {instrument} is on hold.")
    if now.unproven:
        names = " and ".join(now.unproven)
        raise ConflictError(f"{instrument} failed on {names}, so a check with known {names} must pass first.")
    if not now.releasable:
        raise ConflictError(f"Run a check on {instrument} first: the hold ends only after one that passes.")
    for hold in checks.open_holds(connection, instrument):
        checks.add(connection, instrument, "release", actor, hold.id, reason=reason)
        audit.record(connection, actor, "hold released", instrument, reason, hold=hold.id)
        announcing.hold_released(connection, hold.id)
    return status(connection, instrument)


def _begin_hold(connection: Connection, instrument: str, cause: HoldCause, **more: Any) -> checks.Event:
    hold = checks.add(connection, instrument, "hold", "specsort", cause=cause, **more)
    audit.record(connection, "specsort", "hold began", instrument, cause.replace("_", " "), hold=hold.id)
    announcing.hold_began(connection, hold.id)
    return hold
