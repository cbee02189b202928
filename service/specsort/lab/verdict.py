"""A sample as people see it: its verdict, replicates and warnings."""

import itertools
import math
import statistics
from collections.abc import Iterator, Sequence
from typing import Annotated

from pydantic import BaseModel, Field

from specsort.lab.conformance import combine
from specsort.lab.names import mentions
from specsort.records import Conformance, Result, SampleVerdict
from specsort.store import logs, results, samples
from specsort.store.database import Connection, reads
from specsort.store.samples import Sample, State

# Two exports of one measurement agree this well; two measurements do not.
_SAME_MEASUREMENT = 1e-5


class Replicate(Result):
    file_name: str | None
    named: Annotated[str | None, Field(description="The sample id that the file gave.")]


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


class SampleView(BaseModel):
    id: str
    sample: str
    lot: str | None
    claimed: str
    check: bool
    instrument: str | None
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
    spread: dict[str, Spread | None] = Field(description="`membership` is that of the claimed class.")
    skipped: list[Skipped] = Field(description="What arrived while it was open, and was not attached.")
    warnings: list[str]
    classes: list[str] = Field(description="The classes that the model can tell apart.")


@reads
def view(connection: Connection, sample_id: str) -> SampleView:
    return _views(connection, [samples.get(connection, sample_id)])[0]


@reads
def page(
    connection: Connection, /, before: int | None, limit: int, **wanted: str | None
) -> tuple[list[SampleView], int | None]:
    """Samples and checks, newest first, and the cursor of the older ones."""
    rows, more = logs.page(connection, samples.samples, before, limit, **wanted)
    return _views(connection, samples.with_events(connection, rows)), more


def _views(connection: Connection, wanted: Sequence[Sample]) -> list[SampleView]:
    ids = [event.details["result_id"] for sample in wanted for event in sample.all("replicate")]
    found = {result["id"]: result for result in results.with_ids(connection, ids)}
    return [_view(sample, found) for sample in wanted]


def _view(sample: Sample, found: dict[str, Result]) -> SampleView:
    row, state, overridden = sample.row, sample.state(), sample.last("override")
    replicates: list[Replicate] = [
        {**result, "file_name": event.details["file_name"], "named": event.details["named"]}
        for event in sample.all("replicate")
        if (result := found.get(event.details["result_id"]))
    ]
    verdict, reason = _verdict(sample, replicates)
    return SampleView(
        **row._asdict(),
        check=row.is_check,
        simulated=any(result["simulated"] for result in replicates),
        state=state,
        open_until=sample.open_until if state == "open" else None,
        verdict=verdict,
        measured=combine(replicates, row.claimed)[0] if replicates else None,
        reason=reason,
        held=any(result["held"] for result in replicates),
        override=Override(**overridden.details, by=overridden.actor, at=overridden.created_at)
        if overridden
        else None,
        replicates=replicates,
        spread={
            "membership": _spread([result["membership"].get(row.claimed) for result in replicates]),
            "confidence": _spread([result["confidence"] for result in replicates]),
            "gate_score": _spread([result["gate_score"] for result in replicates]),
        },
        skipped=[Skipped(**event.details) for event in sample.all("skipped")],
        warnings=list(_warnings(row.sample, replicates)),
        classes=list(dict.fromkeys(name for result in replicates for name in result["membership"])),
    )


def _verdict(sample: Sample, replicates: list[Replicate]) -> tuple[SampleVerdict, str]:
    state, progress = sample.state(), f"{len(replicates)} of {sample.row.planned} replicates"
    if cancelled := sample.last("cancelled"):
        return "cancelled", f"Cancelled by {cancelled.actor}: {cancelled.details['reason']}"
    # A hub can have a sample's events before it has the results.
    if state == "open" or len(replicates) < len(sample.all("replicate")):
        return "pending", f"{progress} are in."
    if held := next((result for result in replicates if result["held"]), None):
        cause = "had failed" if held["hold"]["cause"] == "failed_check" else "was overdue"
        return (
            "on_hold",
            f"The instrument's check {cause}. A check must pass, and a manager release the hold.",
        )
    if override := sample.last("override"):
        return override.details["verdict"], f"Overridden by {override.actor}: {override.details['reason']}"
    if state == "expired":
        return "inconclusive", f"It was left open with {progress}."
    outcome, reason = combine(replicates, sample.row.claimed)
    early = replicates and sample.missing and not sample.row.is_check
    return outcome, f"{reason} It was finished early, with {progress}." if early else reason


def _spread(values: list[float | None]) -> Spread | None:
    if not (known := [value for value in values if value is not None]):
        return None
    deviation = statistics.stdev(known) if len(known) > 1 else None
    return Spread(mean=statistics.fmean(known), sd=deviation, min=min(known), max=max(known))


def _warnings(name: str, replicates: list[Replicate]) -> Iterator[str]:
    named = dict.fromkeys(result["named"] for result in replicates if result["named"])
    if others := [other for other in named if not mentions(other, name)]:
        yield f"Attached files are named {', '.join(others)}. Make sure that they are of this sample."
    if len({result["model_version"] for result in replicates}) > 1:
        yield "The active model version changed between replicates."
    scores = sorted(result["gate_score"] for result in replicates if result["gate_score"] is not None)
    if any(math.isclose(a, b, rel_tol=_SAME_MEASUREMENT) for a, b in itertools.pairwise(scores)):
        yield "Two replicates score alike to five digits; they may be one measurement, saved twice."
