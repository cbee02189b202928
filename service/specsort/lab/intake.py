"""What a measurement meets as it is stored: the instrument's hold, and the sample that is open there.

Both are written into its results, in the same transaction, so no reader can see a result without them.
"""

from dataclasses import dataclass, replace
from typing import cast

from specsort.errors import ConflictError
from specsort.lab import checks, standards
from specsort.lab.matching import Matcher
from specsort.lab.names import ExportName
from specsort.lab.orders import MAX_REPLICATES
from specsort.lab.replicates import in_use
from specsort.lab.samples import own
from specsort.records import Result
from specsort.store import samples, sketches
from specsort.store.arrivals import ArrivalRows
from specsort.store.database import Connection
from specsort.store.samples import Sample
from specsort.store.search_keys import text_key

# For each reason, so that an archive which is copied into the folder buries nothing else.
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
    of_standards: bool = False
    posted: bool = False

    def admit(self, connection: Connection, rows: ArrivalRows, quiet: set[str | None]) -> ArrivalRows:
        """`quiet` gathers the instruments that have no hold and no open sample during this commit."""
        is_quiet = self.instrument in quiet and self.written_at is None and not self.of_standards
        if is_quiet or not (self.instrument or self.sample_id):
            return rows
        # Copies, since a commit that fails is tried again with the same rows.
        rows = replace(
            rows,
            spectra=list(rows.spectra),
            results=[{**result, "held": "hold" in result} for result in rows.results],
        )
        is_apart = self.posted or self._take_standards(connection, rows)
        sample = None if is_apart else self._sample(connection, rows)
        attached = self._attach(connection, sample, rows) if sample else []
        if sample and sample.row.is_check and attached:
            checks.conclude(connection, sample, attached)
        if self._is_export and len(rows.results) <= MAX_REPLICATES:
            self._offer_to_ended(connection, rows, sample)
        # A check is the way out of a hold, so its own results are never held.
        others = [at for at, result in enumerate(rows.results) if not result.get("check")]
        if self.instrument and others and (hold := checks.hold_on(connection, self.instrument)):
            for at in others:
                rows.results[at]["held"], rows.results[at]["hold"] = True, hold
            sketches.note(connection, ((rows.results[at], rows.spectra[at]["y"]) for at in others))
        elif not (sample or self.named or is_apart):
            quiet.add(self.instrument)
        return rows

    @property
    def _is_export(self) -> bool:
        return self.written_at is not None and not self.named

    def _take_standards(self, connection: Connection, rows: ArrivalRows) -> bool:
        if self.of_standards:
            standards.take_upload(connection, rows)
            return True
        return self.instrument is not None and standards.take(
            connection, rows, self.instrument, self.written_at
        )

    def _sample(self, connection: Connection, rows: ArrivalRows) -> Sample | None:
        if self.sample_id:
            sample = own(connection, self.sample_id)
            if sample.state() != "open" or len(rows.results) > sample.missing:
                raise ConflictError("The sample has no room for these spectra; none of them was stored.")
            return sample
        found = samples.open_on(connection, self.instrument, self.written_at) if self.instrument else None
        return found if found and text_key(self.named) in (None, found.row.sample_key) else None

    def _attach(self, connection: Connection, sample: Sample, rows: ArrivalRows) -> list[Result]:
        """Make each spectrum a replicate, or note in the sample's record why it is none."""
        actor, file_name = rows.arrival["actor"] or sample.row.actor, rows.arrival["file_name"]
        attached = []
        for at, objection in enumerate(self._objections(connection, sample, rows)):
            result, spectrum = rows.results[at], rows.spectra[at]
            if reason := objection or self._second_use(connection, file_name, spectrum["y"]):
                _skip(connection, sample, rows, result, reason)
                continue
            facts = {"result_id": result["id"], "file_name": file_name, **checks.to_chart(sample, result)}
            named = result["sample"] if self._is_export else None
            sample.add(connection, "replicate", actor, named=named, attached_by=None, **facts)
            sketches.note(connection, [(result, spectrum["y"])])
            rows.spectra[at] = spectrum | {"sample": sample.row.sample}
            result.update(cast(Result, sample.marks(actor)))
            attached.append(result)
        return attached

    def _objections(self, connection: Connection, sample: Sample, rows: ArrivalRows) -> list[str | None]:
        results, actor = rows.results, rows.arrival["actor"]
        if unjudged := next((result for result in results if "error" in result), None):
            return [f"No model could judge it. {unjudged['reason']}"] * len(results)
        if actor not in (None, sample.row.actor) and not (self.named or self.sample_id):
            return [f"{actor} scanned it without giving this sample's id."] * len(results)
        found: list[str | None] = [None] * len(results)
        if self.written_at is None:
            return found
        if self._is_export:
            matcher, names = Matcher(connection, sample, self.written_at), _names(rows)
            reasons = {name: matcher.objection(name) for name in set(names)}
            found = [reasons[name] for name in names]
        if (count := found.count(None)) > sample.missing:
            surplus = f"Its file holds {count} spectra, and the sample needs {sample.missing}."
            return [reason or surplus for reason in found]
        return found

    def _second_use(self, connection: Connection, file_name: str | None, y: bytes) -> str | None:
        """Only a file can bring a measurement again."""
        reason = in_use(connection, y) if self.sample_id or self.written_at else None
        if reason and self.sample_id:
            raise ConflictError(f"{file_name}: {reason} Nothing was stored.")
        return reason

    def _offer_to_ended(self, connection: Connection, rows: ArrivalRows, current: Sample | None) -> None:
        """List a late export with the sample that it names, if that one lacks a replicate."""
        for result, name in zip(rows.results, _names(rows), strict=True):
            if "sample_id" not in result and "error" not in result and self.instrument:
                late = samples.last_named(connection, self.instrument, name.ids)
                if late and late.takes_late and not (current and current.row.id == late.row.id):
                    _skip(connection, late, rows, result, "It came after the sample had ended.")


def _names(rows: ArrivalRows) -> list[ExportName]:
    names = (result["sample"] or "" for result in rows.results)
    return [
        ExportName(name, rows.arrival["file_name"] or "", name == spectrum["metadata"].get("sample_id"))
        for name, spectrum in zip(names, rows.spectra, strict=True)
    ]


def _skip(connection: Connection, sample: Sample, rows: ArrivalRows, result: Result, reason: str) -> None:
    if sum(event.details["reason"] == reason for event in sample.all("skipped")) < _MOST_SKIPPED:
        facts = {"result_id": result["id"], "file_name": rows.arrival["file_name"], "reason": reason}
        sample.add(connection, "skipped", rows.arrival["actor"] or sample.row.actor, **facts)
