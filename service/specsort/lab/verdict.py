"""A sample as people see it: its verdict, replicates and warnings."""

import itertools
import math
import statistics
from collections.abc import Iterator, Sequence
from typing import Annotated, cast

from pydantic import BaseModel, Field

from specsort.lab.findings import Quantity, quantities, weigh
from specsort.lab.names import readings
from specsort.records import Conformance, Known, Limits, Result, SampleVerdict, withheld
from specsort.store import awaited, checks, logs, results, samples
from specsort.store.database import Connection, Row, reads
from specsort.store.samples import Sample, State

# Two exports of one measurement agree this well; two measurements do not.
_SAME_MEASUREMENT = 1e-5


class Replicate(Result):
    file_name: str | None
    named: Annotated[str | None, Field(description="The sample id that the file gave.")]
    attached_by: Annotated[str | None, Field(description="Who attached it, unless it counted by itself.")]


class Spread(BaseModel):
    mean: float
    sd: float | None
    min: float
    max: float


class Override(BaseModel):
    verdict: Conformance
    reason: str
    by: str
    at: str


class Skipped(BaseModel):
    result_id: str
    file_name: str | None
    reason: str
    attachable: bool = Field(description="Whether the sample has room for it, and no other counts it.")


class Detached(Skipped):
    by: str
    at: str


class SampleView(BaseModel):
    id: str
    sample: str
    lot: str | None
    reference: str | None = Field(description="The LIMS's own.")
    claimed: str | None
    limits: dict[str, Limits]
    known: dict[str, Known]
    check: bool
    instrument: str | None
    box: str | None = Field(default=None, description="On a hub, the box that has it, and can change it.")
    model: str
    created_at: str
    actor: str
    simulated: bool
    planned: int
    state: State
    open_until: str | None
    verdict: SampleVerdict = Field(description="The answer to act on: it heeds holds and overrides.")
    measured: Conformance | None = Field(description="What the replicates so far say by themselves.")
    reason: str
    held: bool
    override: Override | None
    replicates: list[Replicate]
    quantities: dict[str, Quantity]
    spread: dict[str, Spread | None] = Field(description="Memberships and fits are to the claimed class.")
    skipped: list[Skipped] = Field(description="What arrived while it was open, and was not attached.")
    detached: list[Detached]
    warnings: list[str]
    classes: list[str] = Field(description="The classes that the model can tell apart.")


@reads
def view(connection: Connection, sample_id: str) -> SampleView:
    return views(connection, [samples.get(connection, sample_id)])[0]


@reads
def page(
    connection: Connection, /, before: int | None, limit: int, **wanted: str | None
) -> tuple[list[SampleView], int | None]:
    """Samples and checks, newest first, and the cursor of the older ones."""
    rows, more = logs.page(connection, samples.samples, before, limit, **wanted)
    return views(connection, samples.with_events(connection, rows)), more


def views(connection: Connection, wanted: Sequence[Sample]) -> list[SampleView]:
    wanted = awaited.marked(connection, wanted)
    ids = [event.details["result_id"] for sample in wanted for event in sample.replicates]
    ids += [id_ for sample in wanted if sample.has_room for id_ in _left_out(sample)]
    found = {result["id"]: result for result in results.as_judged(connection, ids)}
    held = {result.get("sample_id") for result in found.values() if result["held"]}
    waiting = {sample.row.instrument for sample in wanted if sample.row.id in held}
    releasable = {name for name in waiting if name and checks.status(connection, name).releasable}
    return [_view(connection, sample, found, sample.row.instrument in releasable) for sample in wanted]


def twins_of(connection: Connection, sample: Sample) -> list[Sample]:
    """The other samples that answer its order."""
    if not sample.twins:
        return []
    # A box starts an entry again only once the earlier sample has expired there.
    box = samples.box_of(connection, sample.row)
    found = [
        twin
        for twin in samples.with_ids(connection, sample.twins)
        if not (twin.given_up and samples.box_of(connection, twin.row) == box)
    ]
    return [twin for twin in awaited.marked(connection, found) if not twin.given_up]


def doubt_of(connection: Connection, sample: Sample) -> str | None:
    """Why a hub does not take it for the answer to its order."""
    if sample.given_up:
        return None
    if sample.last("outdated"):
        return "Its box had a worklist entry that has been corrected. Cancel it there, and measure again."
    if twins := twins_of(connection, sample):
        places = " and ".join(twin.row.instrument or twin.row.actor for twin in twins)
        return f"Its worklist entry was also started on {places}. Cancel the wrong one where it was measured."
    return None


def _left_out(sample: Sample) -> dict[str, Row]:
    """The last event of each result that it knows of and does not count."""
    last = {event.details["result_id"]: event for event in sample.events if "result_id" in event.details}
    counted = {event.details["result_id"] for event in sample.replicates}
    corrected = {event.details.get("corrects") for event in sample.events}
    return {
        id_: event
        for id_, event in last.items()
        if id_ not in counted and not (id_ in corrected and event.kind == "skipped")
    }


def _view(connection: Connection, sample: Sample, found: dict[str, Result], releasable: bool) -> SampleView:
    row, state, overridden = sample.row, sample.state(), sample.last("override")
    judged: list[Replicate] = [
        {
            **result,
            "file_name": event.details["file_name"],
            "named": event.details["named"],
            "measured_by": event.actor,
            "attached_by": event.details.get("attached_by"),
        }
        for event in sample.replicates
        if (result := found.get(event.details["result_id"]))
    ]
    verdict, reason = _verdict(sample, judged, releasable, doubt_of(connection, sample))
    replicates = [cast(Replicate, withheld(result)) for result in judged]
    room, amounts = sample.has_room, quantities(sample, judged)
    left_out = [
        (event, room and id_ in found and not found[id_].keys() & {"error", "sample_id"})
        for id_, event in _left_out(sample).items()
    ]
    return SampleView(
        **row._asdict() | {"claimed": sample.claimed},
        box=samples.box_of(connection, row),
        reference=sample.reference,
        limits=sample.limits,
        known=sample.known,
        check=row.is_check,
        simulated=any(result["simulated"] for result in replicates),
        state=state,
        open_until=sample.open_until if state == "open" else None,
        verdict=verdict,
        measured=_measured(sample, judged)[0] if judged else None,
        reason=reason,
        held=not row.is_check and any(result["held"] for result in replicates),
        override=Override(**overridden.details, by=overridden.actor, at=overridden.created_at)
        if overridden
        else None,
        replicates=replicates,
        quantities=amounts,
        spread={
            "membership": _spread([result["membership"].get(row.claimed) for result in replicates]),
            "conformity": _spread([result.get("conformity", {}).get(row.claimed) for result in replicates]),
            "confidence": _spread([result["confidence"] for result in replicates]),
            "gate_score": _spread([result["gate_score"] for result in replicates]),
        },
        skipped=[
            Skipped(**event.details, attachable=free) for event, free in left_out if event.kind == "skipped"
        ],
        detached=[
            Detached(**event.details, attachable=free, by=event.actor, at=event.created_at)
            for event, free in left_out
            if event.kind == "detached"
        ],
        warnings=list(_warnings(sample, replicates, amounts)),
        classes=list(dict.fromkeys(name for result in replicates for name in result["membership"])),
    )


def _verdict(
    sample: Sample, replicates: list[Replicate], releasable: bool, doubt: str | None
) -> tuple[SampleVerdict, str]:
    state, progress = sample.state(), f"{len(replicates)} of {sample.row.planned} replicates"
    if cancelled := sample.last("cancelled"):
        return "cancelled", f"Cancelled by {cancelled.actor}: {cancelled.details['reason']}"
    # A hub can have a sample's events before it has the results.
    if state == "open" or sample.refused or len(replicates) < len(sample.replicates):
        return "pending", f"{progress} are in."
    if doubt:
        return "on_hold", doubt
    if not sample.row.is_check and (held := next((each for each in replicates if each["held"]), None)):
        cause = "had failed" if held["hold"]["cause"] == "failed_check" else "was overdue"
        way_out = (
            "A check has passed since, so a manager can release the hold."
            if releasable
            else "A check must pass, and a manager release the hold."
        )
        return "on_hold", f"The instrument's check {cause}. {way_out}"
    if override := sample.last("override"):
        return override.details["verdict"], f"Overridden by {override.actor}: {override.details['reason']}"
    if state == "expired" and sample.last("interrupted"):
        return "inconclusive", f"It was restored from a backup with {progress}. Measure it again."
    if state == "expired":
        return "inconclusive", f"It was left open with {progress}."
    outcome, reason = _measured(sample, replicates)
    early = replicates and sample.missing and not sample.row.is_check
    return outcome, f"{reason} It was finished early, with {progress}." if early else reason


def _measured(sample: Sample, replicates: list[Replicate]) -> tuple[Conformance, str]:
    outcome, reason = weigh(sample, replicates)
    if outcome == "conforms" and len(replicates) < sample.row.planned:
        return "inconclusive", "A sample conforms only with all its planned replicates."
    return outcome, reason


def _spread(values: list[float | None]) -> Spread | None:
    if not (known := [value for value in values if value is not None]):
        return None
    deviation = statistics.stdev(known) if len(known) > 1 else None
    return Spread(mean=statistics.fmean(known), sd=deviation, min=min(known), max=max(known))


def _warnings(sample: Sample, replicates: list[Replicate], amounts: dict[str, Quantity]) -> Iterator[str]:
    if sample.refused:
        yield "The hub refused one of its records, so its verdict waits. The Boxes page says why."
    for name, quantity in amounts.items():
        if quantity.mean and not quantity.mean["in_range"]:
            yield f"A value of {name} lies outside the trained range, where its interval is untested."
    # Release 0.1 attached exports whatever they were named, and its events lack `attached_by`.
    named = dict.fromkeys(e.details["named"] for e in sample.replicates if "attached_by" not in e.details)
    if others := [name for name in named if name and sample.row.sample.casefold() not in readings(name)]:
        yield f"Attached files are named {', '.join(others)}. Make sure that they are of this sample."
    if len({result["model_version"] for result in replicates}) > 1:
        yield "The active model version changed between replicates."
    scores = sorted(result["gate_score"] for result in replicates if result["gate_score"] is not None)
    if any(math.isclose(a, b, rel_tol=_SAME_MEASUREMENT) for a, b in itertools.pairwise(scores)):
        yield "Two replicates score alike to five digits; they may be one measurement, saved twice."
