"""Replicates that a person attaches or detaches. One measurement counts once, for one sample."""

from specsort.errors import ArchiveError, ConflictError, NotFoundError
from specsort.lab import announcing, checks
from specsort.lab.samples import note_in_audit, own, require_manager_if_decided
from specsort.lab.verdict import SampleView, view
from specsort.store import results, samples, sketches, spectra, standards
from specsort.store.database import Connection, writes
from specsort.store.keys import Caller


def in_use(connection: Connection, y: bytes, stored_as: str | None = None) -> str | None:
    """Why a spectrum with these values can be no new replicate. `stored_as` is its id, if it has one."""
    ids = sketches.alike(connection, y)
    found = results.with_ids(connection, ids) if ids else []
    if len(found) < len(ids):  # those of this commit are not stored yet
        return "The same measurement came twice."
    for result in found:
        sample = samples.find(connection, id=result["sample_id"]) if "sample_id" in result else None
        if sample and sample.keeps_replicates:
            return f"This measurement is already a replicate of {sample.row.sample}."
        if "standard" in result or standards.is_measured_standard(connection, result["spectrum_id"]):
            return f"This measurement is of a standard on {result['instrument']}."
        if result["held"] and result["spectrum_id"] != stored_as:
            return f"This measurement is on hold on {result['instrument']}."
        if "corrects" in result:  # a whole file counts as its piece does
            found += results.with_ids(connection, [result["corrects"]])
    return None


@writes
def attach(connection: Connection, sample_id: str, result_id: str, caller: Caller) -> SampleView:
    """Count a result that the sample lists as skipped or detached. A repeat changes nothing."""
    sample = own(connection, sample_id)
    if sample.replicate(result_id):
        return view(connection, sample_id)
    listed = [event for event in sample.events if event.details.get("result_id") == result_id]
    if not listed:
        raise NotFoundError(f"{sample.row.sample} lists no result {result_id!r} that could be attached.")
    if not sample.has_room:
        raise ConflictError(f"{sample.row.sample} is {sample.state()}, and takes no more replicates.")
    require_manager_if_decided(sample, caller, "attach a replicate to")
    [result] = results.as_judged(connection, [result_id])
    if "error" in result:
        raise ConflictError(f"No model could judge it. {result['reason']}")
    other = samples.get(connection, result["sample_id"]) if "sample_id" in result else None
    if other and other.state() != "cancelled":
        raise ConflictError(f"It is a replicate of {other.row.sample}; detach it there first.")
    if reason := in_use(connection, spectra.get(connection, result["spectrum_id"]).y, result["spectrum_id"]):
        raise ConflictError(reason)
    first = listed[0].details
    facts = {"result_id": result_id, "file_name": first["file_name"], **checks.to_chart(sample, result)}
    named = first.get("named", result["sample"])
    sample.add(connection, "replicate", listed[0].actor, named=named, attached_by=caller.name, **facts)
    follow(connection, sample, result_id)
    note_in_audit(connection, sample, caller.name, "replicate attached", None, result_id=result_id)
    if sample.row.is_check:
        checks.conclude(connection, sample, [result])
    return announcing.verdict(connection, sample_id)


@writes
def detach(connection: Connection, sample_id: str, result_id: str, caller: Caller, reason: str) -> SampleView:
    """Stop counting a replicate. A repeat changes nothing."""
    sample = own(connection, sample_id)
    if not (replicate := sample.replicate(result_id)):
        if any(event.details["result_id"] == result_id for event in sample.all("detached")):
            return view(connection, sample_id)
        raise NotFoundError(f"{sample.row.sample} has no replicate {result_id!r}.")
    if sample.state() == "cancelled":
        raise ConflictError(f"{sample.row.sample} is cancelled, so none of its replicates counts.")
    if sample.row.is_check and sample.state() != "open":
        raise ConflictError("A finished check stands; run another.")
    require_manager_if_decided(sample, caller, "detach a replicate from")
    stays_ended = not sample.last("closed") and not _may_reopen(connection, sample)
    facts = {"result_id": result_id, "file_name": replicate.details["file_name"], "reason": reason}
    if sample.row.is_check:  # it escaped the hold only as a part of the check
        facts["hold"] = checks.hold_on(connection, sample.row.instrument)
    sample.add(connection, "detached", caller.name, **facts)
    if stays_ended and sample.state() == "open":
        sample.add(connection, "closed", caller.name)
    follow(connection, sample, result_id)
    note_in_audit(connection, sample, caller.name, "replicate detached", reason, result_id=result_id)
    return announcing.verdict(connection, sample_id)


def follow(connection: Connection, sample: samples.Sample, result_id: str) -> None:
    """Make the result read as the sample's record now has it."""
    if replicate := sample.replicate(result_id):
        results.move(connection, result_id, sample.marks(replicate.actor))
        result = results.get(connection, result_id)
        sketches.note(connection, [(result, spectra.get(connection, result["spectrum_id"], ArchiveError).y)])
        return
    told = [event.details for event in sample.events if event.details.get("result_id") == result_id]
    named = next((details["named"] for details in told if "named" in details), None)
    hold = told[-1].get("hold")
    results.move(connection, result_id, {"sample": named, **({"held": True, "hold": hold} if hold else {})})


def _may_reopen(connection: Connection, sample: samples.Sample) -> bool:
    """Not once the instrument has gone on to another sample, or a manager has set the verdict."""
    if sample.last("override"):
        return False
    instrument = sample.row.instrument
    return not instrument or samples.latest_on(connection, instrument, 1)[0].row.id == sample.row.id
