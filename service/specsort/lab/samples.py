"""What people do to a sample: open, close, cancel and override it."""

from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from specsort.errors import ConflictError, ForbiddenError
from specsort.roles import Role
from specsort.store import audit, logs, samples
from specsort.store.keys import Caller
from specsort.store.models import ModelVersion
from specsort.store.samples import Sample
from specsort.store.search_keys import text_key
from specsort_models.errors import DataError


@dataclass(frozen=True)
class Order:
    sample: str
    claimed: str
    lot: str | None
    planned: int
    instrument: str | None
    is_check: bool


def begin(
    connection: sa.Connection, order: Order, version: ModelVersion, actor: str, key: str | None
) -> Sample:
    """Open a sample. A repeat with the same key gets the sample that the first request opened."""
    wanted: dict[str, Any] = vars(order) | {
        "model": version.name,
        "claimed": _class_named(order.claimed, version),
    }
    if key and (earlier := samples.find(connection, request_key=key)):
        if any(getattr(earlier.row, name) != value for name, value in wanted.items()):
            raise ConflictError("This Idempotency-Key was already used for a different request.")
        return earlier
    if order.instrument and (other := samples.open_on(connection, order.instrument)):
        raise ConflictError(
            f"{other.row.sample} is still open on {order.instrument}; finish or cancel it first."
        )
    keys = {"sample_key": text_key(order.sample), "lot_key": text_key(order.lot), "request_key": key}
    return Sample(logs.append(connection, samples.samples, actor, **wanted, **keys), [])


def require_open(sample: Sample) -> None:
    if (state := sample.state()) != "open":
        raise ConflictError(f"{sample.row.sample} is {state}; open a new sample to measure it again.")


def _require_own(sample: Sample) -> None:
    """Records travel only from a box to its hub, so a change here would leave the two at odds."""
    box, slash, _ = (sample.row.instrument or "").partition("/")
    if slash:
        raise ConflictError(f"{sample.row.sample} belongs to the box {box}; change it there.")


def close(connection: sa.Connection, sample: Sample, actor: str) -> None:
    """Settle for the replicates that there are."""
    _require_own(sample)
    if sample.state() not in ("open", "expired"):
        return
    if sample.row.is_check:
        raise ConflictError("A check counts only with all its replicates; measure the rest, or cancel it.")
    sample.add(connection, "closed", actor)
    _audit(connection, sample, actor, "sample closed early", None, missing=sample.missing)


def cancel(connection: sa.Connection, sample: Sample, caller: Caller, reason: str) -> None:
    _require_own(sample)
    if sample.state() == "cancelled":
        return
    if sample.state() in ("complete", "closed"):
        if sample.row.is_check:
            raise ConflictError("A finished check stands; run another.")
        if not caller.role.covers(Role.MANAGER):
            raise ForbiddenError("Only a manager may cancel a sample that has its verdict.")
    sample.add(connection, "cancelled", caller.name, reason=reason)
    _audit(connection, sample, caller.name, "sample cancelled", reason)


def override(connection: sa.Connection, sample: Sample, verdict: str, actor: str, reason: str) -> None:
    _require_own(sample)
    if sample.row.is_check:
        raise ConflictError("A check cannot be overridden; run another.")
    if (state := sample.state()) in ("open", "cancelled"):
        raise ConflictError(f"{sample.row.sample} is {state}, so it has no verdict to override.")
    sample.add(connection, "override", actor, verdict=verdict, reason=reason)
    _audit(connection, sample, actor, "verdict overridden", reason, verdict=verdict)


def _audit(
    connection: sa.Connection, sample: Sample, actor: str, action: str, reason: str | None, **details: Any
) -> None:
    audit.record(connection, actor, action, sample.row.sample, reason, sample_id=sample.row.id, **details)


def _class_named(claimed: str, version: ModelVersion) -> str:
    classes = version.model.classes
    alike = (
        [claimed] if claimed in classes else [name for name in classes if text_key(name) == text_key(claimed)]
    )
    if len(alike) != 1:
        raise DataError(f"The model {version.name} has no class {claimed!r}. It knows: {', '.join(classes)}.")
    return alike[0]
