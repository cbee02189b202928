"""One commit's arrivals: repeats are set aside, the lab's rules are applied, and the rest is inserted."""

from collections.abc import Sequence
from dataclasses import dataclass

from specsort.ingest.arrival import Arrival
from specsort.ingest.corrections import completing
from specsort.lab import announcing
from specsort.lab.intake import Intake
from specsort.records import Result, withheld
from specsort.store import arrivals, ledger, results
from specsort.store.arrivals import ArrivalRows
from specsort.store.columns import new_id
from specsort.store.database import Connection
from specsort_models.results import Answer

Prepared = tuple[Arrival, ArrivalRows]


@dataclass(slots=True)
class Receipt:
    results: list[Result]
    # The id of the earlier arrival with the same key, whose results these are.
    repeat_of: str | None = None


def new_result(
    answer: Answer,
    now: str,
    spectrum_id: str,
    instrument: str | None,
    sample: str | None,
    model: str | None,
    version: int | None,
) -> Result:
    return {
        "id": new_id(),
        "spectrum_id": spectrum_id,
        "created_at": now,
        "instrument": instrument,
        **answer,  # type: ignore[typeddict-item]
        "model": model,
        "model_version": version,
        "sample": sample,
        "held": False,
    }


def store(connection: Connection, prepared: Sequence[Prepared]) -> list[Receipt]:
    firsts = arrivals.first_arrivals(connection, [rows.arrival for _, rows in prepared])
    new, quiet = [], set[str | None]()
    for (arrival, rows), first in zip(prepared, firsts, strict=True):
        if first:
            continue
        intake = Intake(
            arrival.instrument,
            arrival.sample,
            arrival.written_at,
            arrival.sample_id,
            arrival.of_standards,
            arrival.posted,
        )
        if arrival.completes:
            new.append((arrival, completing(connection, rows, arrival.completes, intake)))
        else:
            new.append((arrival, intake.admit(connection, rows, quiet)))
    arrivals.insert(connection, [rows for _, rows in new])
    joined = {result["sample_id"] for _, rows in new for result in rows.results if "sample_id" in result}
    announcing.verdicts(connection, joined)
    for arrival, rows in new:
        if arrival.export:
            ledger.note(connection, arrival.export, rows.arrival["id"])
    fresh = (Receipt(list(map(withheld, rows.results))) for _, rows in new)
    return [
        Receipt(results.first_of_arrival(connection, first), first) if first else next(fresh)
        for first in firsts
    ]
