"""What people do to a sample: open, close, cancel and override it."""

import itertools
from typing import Any

from specsort.errors import ConflictError, ForbiddenError
from specsort.lab import announcing
from specsort.lab.limits import known_for, limits_for
from specsort.lab.orders import Entry, NewCheck, NewSample
from specsort.lab.standards import require_no_sample, require_no_turn
from specsort.lab.verdict import SampleView, view
from specsort.records import Conformance
from specsort.roles import Role
from specsort.store import audit, awaited, logs, samples, worklist
from specsort.store.database import Connection, writes
from specsort.store.keys import Caller
from specsort.store.models import ModelVersion
from specsort.store.samples import Sample
from specsort.store.search_keys import text_key
from specsort_models.errors import DataError


@writes
def begin(
    connection: Connection,
    new: NewCheck | NewSample,
    instrument: str | None,
    version: ModelVersion,
    actor: str,
    key: str | None,
) -> SampleView:
    """Open a sample or a check. A repeat with the same key gets the one that the first request opened."""
    earlier = samples.find(connection, request_key=key) if key else None
    if instrument and not earlier:
        require_no_sample(connection, instrument)
        require_no_turn(connection, instrument)
    announcing.verdicts(connection, awaited.due(connection))  # one that has just expired frees its entry
    listed, reference = None, None
    if isinstance(new, NewSample):
        listed = _listed(connection, new.sample, earlier)
        new = Entry(**listed.entry).complete(new) if listed else new
        reference = new.reference
    wanted: dict[str, Any] = {
        **({"sample": new.sample} if new.sample else {}),
        "claimed": _class_named(new.claimed, version),
        "lot": new.lot or None,
        "planned": new.replicates,
        "instrument": instrument,
        "model": version.name,
        "is_check": not isinstance(new, NewSample),
    }
    limits = limits_for(version, new.limits) if isinstance(new, NewSample) else {}
    known = known_for(version, new.known) if isinstance(new, NewCheck) else {}
    if not (wanted["claimed"] or limits or known):
        needed = "a known value" if wanted["is_check"] else "limits"
        names = " or ".join(version.model.quantities)
        raise DataError(f"The model {version.name} has no classes, so give {needed} for {names}.")
    if earlier:
        same = all(getattr(earlier.row, name) == value for name, value in wanted.items())
        if not same or (earlier.limits, earlier.known, earlier.reference) != (limits, known, reference):
            raise ConflictError("This Idempotency-Key was already used for a different request.")
        return view(connection, earlier.row.id)
    wanted["sample"] = new.sample or _check_id(connection)
    keys = {"sample_key": text_key(wanted["sample"]), "lot_key": text_key(new.lot), "request_key": key}
    sample = Sample(logs.append(connection, samples.samples, actor, **wanted, **keys), [])
    if limits or known:
        sample.add(connection, "limits" if limits else "known", actor, quantities=limits or known)
    if listed or reference:
        sample.add(connection, "ordered", actor, reference=reference, entry=listed and listed.digest)
    return announcing.verdict(connection, sample.row.id)


def _listed(connection: Connection, name: str, earlier: Sample | None) -> worklist.Row | None:
    """The entry that waits or, for a repeat, the one that the first request took."""
    if earlier is None:
        return worklist.waiting_for(connection, name)
    taken = worklist.having(connection, "digest", [earlier.entry])
    return next((row for row in taken if row.sample_key == text_key(name)), None)


def _check_id(connection: Connection) -> str:
    names = (f"CHECK-{number}" for number in itertools.count(samples.count_checks(connection) + 1))
    return next(name for name in names if not samples.was_used(connection, name))


def require_manager_if_decided(sample: Sample, caller: Caller, action: str) -> None:
    decided = sample.state() in ("complete", "closed") or sample.last("override")
    if decided and not caller.role.covers(Role.MANAGER):
        raise ForbiddenError(f"Only a manager may {action} a sample that has its verdict.")


def require_open(sample: Sample) -> None:
    if (state := sample.state()) != "open":
        raise ConflictError(f"{sample.row.sample} is {state}; open a new sample to measure it again.")


def own(connection: Connection, sample_id: str) -> Sample:
    """Records travel only from a box to its hub, so a change here would leave the two at odds."""
    sample = samples.get(connection, sample_id)
    if box := samples.box_of(connection, sample.row):
        raise ConflictError(f"{sample.row.sample} belongs to the box {box}; change it there.")
    return sample


@writes
def close(connection: Connection, sample_id: str, actor: str) -> SampleView:
    """End it with the replicates that there are, which are too few to conform."""
    if (sample := own(connection, sample_id)).state() in ("open", "expired"):
        if sample.row.is_check:
            raise ConflictError(
                "A check counts only with all its replicates; measure the rest, or cancel it."
            )
        sample.add(connection, "closed", actor)
        note_in_audit(connection, sample, actor, "sample closed early", None, missing=sample.missing)
    return announcing.verdict(connection, sample_id)


@writes
def cancel(connection: Connection, sample_id: str, caller: Caller, reason: str) -> SampleView:
    if (sample := own(connection, sample_id)).row.is_check and sample.state() in ("complete", "closed"):
        raise ConflictError("A finished check stands; run another.")
    if sample.state() != "cancelled":
        require_manager_if_decided(sample, caller, "cancel")
        sample.add(connection, "cancelled", caller.name, reason=reason)
        note_in_audit(connection, sample, caller.name, "sample cancelled", reason)
    return announcing.verdict(connection, sample_id)


@writes
def override(
    connection: Connection, sample_id: str, verdict: Conformance, actor: str, reason: str
) -> SampleView:
    if (sample := own(connection, sample_id)).row.is_check:
        raise ConflictError("A check cannot be overridden; run another.")
    if (state := sample.state()) in ("open", "cancelled"):
        raise ConflictError(f"{sample.row.sample} is {state}, so it has no verdict to override.")
    sample.add(connection, "override", actor, verdict=verdict, reason=reason)
    note_in_audit(connection, sample, actor, "verdict overridden", reason, verdict=verdict)
    return announcing.verdict(connection, sample_id)


def note_in_audit(
    connection: Connection, sample: Sample, actor: str, action: str, reason: str | None, **details: Any
) -> None:
    audit.record(connection, actor, action, sample.row.sample, reason, sample_id=sample.row.id, **details)


def _class_named(claimed: str | None, version: ModelVersion) -> str:
    classes = version.model.classes
    if not classes:
        if claimed:
            raise DataError(f"The model {version.name} has no classes, so none can be claimed.")
        return ""
    if claimed is None:
        raise DataError(f"Give the claimed class. The model {version.name} knows: {', '.join(classes)}.")
    alike = (
        [claimed] if claimed in classes else [name for name in classes if text_key(name) == text_key(claimed)]
    )
    if len(alike) != 1:
        raise DataError(f"The model {version.name} has no class {claimed!r}. It knows: {', '.join(classes)}.")
    return alike[0]
