"""Whether an export is of the open sample. Where that is in doubt, a person decides."""

from functools import cache, cached_property

from specsort.lab.names import ExportName, Learnt, readings, shape
from specsort.lab.standards import may_be_late
from specsort.store import samples
from specsort.store.database import Connection
from specsort.store.samples import Sample

# How many of an instrument's samples show its habits.
_REMEMBERED = 20


class Matcher:
    def __init__(self, connection: Connection, sample: Sample, written_at: str) -> None:
        self._connection, self._sample = connection, sample
        self._id = sample.row.sample.casefold()
        self._written_at = written_at
        self._early = written_at < sample.row.created_at
        self._was_used = cache(lambda name: samples.was_used(connection, name, sample))

    def _names_it(self, name: ExportName) -> bool:
        return self._id in name.ids or (name.is_stock and self._id in name.folders)

    def objection(self, name: ExportName) -> str | None:
        """Why the export does not count by itself."""
        named = self._names_it(name)
        # A name settles it whatever the PC's clock says, unless an earlier sample had that name too.
        if self._early and (not named or self._was_used(self._id)):
            return "It was written before the sample was opened."
        if may_be_late(self._connection, self._sample.row.instrument, name, self._written_at):
            return "It may be a late export of a standard."
        if name.is_at_odds:
            return f"The id inside it, {name.given}, is not that of its name."
        if not named and not self._names_nothing(name):
            return f"It does not name {self._sample.row.sample}."
        if not named and self._exports_name_samples:
            return "It names no sample, and this instrument's other exports do."
        return (
            "It is named after another sample."
            if any(map(self._was_used, self._rivals(name, named)))
            else None
        )

    def _rivals(self, name: ExportName, named: bool) -> list[str]:
        """Other ids that it may stand for. With 2_3 open, a file 2_3 is no replicate of the sample 2."""
        rivals = [] if named else name.folders
        for ids in (name.ids, name.file_ids):
            rivals += ids[: ids.index(self._id)] if self._id in ids else ids
        return [rival for rival in rivals if " #" not in rival]  # the reader's numbers for unnamed rows

    def _names_nothing(self, name: ExportName) -> bool:
        if not self._id_shapes.isdisjoint(map(shape, name.folders)):
            return False
        # Where samples are called 17 or "Sample 17", 18 and "Sample 18" are no counter.
        if name.is_stock and self._id_shapes.isdisjoint(map(shape, readings(name.given))):
            return True
        return self._learnt.names_nothing(name.given)

    @cached_property
    def _recent(self) -> list[Sample]:
        return samples.latest_on(self._connection, self._sample.row.instrument, _REMEMBERED)

    @cached_property
    def _id_shapes(self) -> set[str]:
        return {shape(sample.row.sample) for sample in self._recent}

    @cached_property
    def _learnt(self) -> Learnt:
        return Learnt(
            (sample.row.sample_key, event.details["named"])
            for sample in self._recent
            for event in sample.replicates
            if event.details.get("attached_by") and event.details["named"]
        )

    @cached_property
    def _exports_name_samples(self) -> bool:
        """Going by the last two samples that had exports, so that a change of habit is soon followed."""
        named = [
            [sample.row.sample.casefold() in readings(name) for name in names]
            for sample in self._recent
            if (names := [name for event in sample.replicates if (name := event.details["named"])])
        ]
        return any(map(any, named[:2]))
