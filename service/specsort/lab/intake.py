"""What a measurement meets as it is stored: the instrument's hold, and the sample that is open there.

Both are written into its results, in the same transaction, so no reader can see a result without them.
"""

from dataclasses import dataclass, replace

from specsort.errors import ConflictError
from specsort.lab import checks
from specsort.lab.names import mentions
from specsort.records import LabFields
from specsort.store import samples
from specsort.store.arrivals import ArrivalRows
from specsort.store.database import Connection
from specsort.store.samples import Sample
from specsort.store.search_keys import text_key

# An archive that is copied into the folder must not bury the sample's record.
_MOST_SKIPPED = 50


@dataclass(frozen=True, slots=True)
class Intake:
    instrument: str | None
    # The sample id that the caller gave, as opposed to one that a file gives.
    named: str | None
    # When an export was written, which can be long before it is taken.
    written_at: str | None
    # The sample that an upload is for.
    sample_id: str | None

    def admit(self, connection: Connection, rows: ArrivalRows, quiet: set[str | None]) -> ArrivalRows:
        """`quiet` gathers the instruments that have no hold and no open sample during this commit."""
        if not (self.instrument or self.sample_id) or (self.instrument in quiet and self.written_at is None):
            return rows
        marks, results = LabFields(), rows.results
        sample = self._sample(connection, rows)
        if sample and self._attach(connection, sample, rows):
            row = sample.row
            rows = replace(rows, spectra=[spectrum | {"sample": row.sample} for spectrum in rows.spectra])
            results = [{**result, "sample": row.sample, "sample_id": row.id} for result in results]
            marks = LabFields(lot=row.lot, claimed=row.claimed, check=row.is_check)
        # A check is the way out of a hold, so its own results are never held.
        if sample and marks.get("check"):
            checks.conclude(connection, sample, results)
        elif self.instrument and (hold := checks.hold_on(connection, self.instrument)):
            marks["hold"] = hold
        elif not sample and not self.named:
            quiet.add(self.instrument)
        # Copies, since a commit that fails is tried again with the same rows.
        return replace(rows, results=[{**result, **marks, "held": "hold" in marks} for result in results])

    def _sample(self, connection: Connection, rows: ArrivalRows) -> Sample | None:
        if self.sample_id:
            sample = samples.get(connection, self.sample_id)
            if sample.state() != "open" or len(rows.results) > sample.missing:
                raise ConflictError("The sample has no room for these spectra; none of them was stored.")
            return sample
        found = samples.open_on(connection, self.instrument, self.written_at) if self.instrument else None
        return found if found and text_key(self.named) in (None, found.row.sample_key) else None

    def _attach(self, connection: Connection, sample: Sample, rows: ArrivalRows) -> bool:
        """Make all the arrival's spectra replicates, or note in the sample's record why none is."""
        actor, file_name = rows.arrival["actor"] or sample.row.actor, rows.arrival["file_name"]
        if reason := self._objection(connection, sample, rows):
            if len(sample.all("skipped")) < _MOST_SKIPPED:
                result_id = rows.results[0]["id"]
                sample.add(
                    connection, "skipped", actor, result_id=result_id, file_name=file_name, reason=reason
                )
            return False
        for result in rows.results:
            facts = {"result_id": result["id"], "file_name": file_name, "gate_score": result["gate_score"]}
            named = result["sample"] if self.written_at and not self.named else None
            sample.add(connection, "replicate", actor, named=named, **facts)
        return True

    def _objection(self, connection: Connection, sample: Sample, rows: ArrivalRows) -> str | None:
        results, actor = rows.results, rows.arrival["actor"]
        if unjudged := next((result for result in results if "error" in result), None):
            return f"No model could judge it. {unjudged['reason']}"
        if actor not in (None, sample.row.actor) and not (self.named or self.sample_id):
            return f"{actor} scanned it without giving this sample's id."
        if self.written_at is None:
            return None
        if self.written_at < sample.row.created_at:
            return "It was written before the sample was opened, unless the clock of its PC is behind."
        if len(results) > sample.missing:
            return f"It holds {len(results)} spectra, and the sample needs {sample.missing}."
        for name in () if self.named else (result["sample"] for result in results):
            if name and _of_another_sample(connection, sample, name):
                return f"It is named after another sample, {name}."
        return None


def _of_another_sample(connection: Connection, sample: Sample, name: str) -> bool:
    key = text_key(name)
    if not key or key == sample.row.sample_key:
        return False
    if samples.was_measured(connection, key):
        return True
    # Such as S-8_3, saved after S-9 was opened. Older ids would match dates and counters by chance.
    previous = samples.id_before(connection, sample)
    return bool(
        previous and mentions(name, previous, at_start=True) and not mentions(name, sample.row.sample)
    )
