"""Whether an export is of the open sample. Where that is in doubt, a person decides."""

from functools import cached_property

from specsort.lab.names import ExportName, readings, shape, shown_to_name_nothing
from specsort.store import samples
from specsort.store.database import Connection
from specsort.store.samples import Sample

# How many of an instrument's samples show its habits.
_REMEMBERED = 20


class Matcher:
    def __init__(self, connection: Connection, sample: Sample, written_at: str) -> None:
        self._connection, self._sample = connection, sample
        self._id = sample.row.sample.casefold()
        self._early = written_at < sample.row.created_at

    def names_it(self, name: ExportName) -> bool:
        return self._id in name.ids or (name.is_stock and self._id in name.folders)

    def objection(self, name: ExportName) -> str | None:
        """Why the export does not count by itself."""
        named = self.names_it(name)
        # A name settles it whatever the PC's clock says, unless an earlier sample had that name too.
        if self._early and (not named or samples.was_used(self._connection, self._id, self._sample)):
            return "It was written before the sample was opened."
        if not named and not self._names_nothing(name):
            return f"It does not name {self._sample.row.sample}."
        if not named and self._exports_name_samples:
            return "It names no sample, and this instrument's other exports do."
        for other in self._rivals(name, named):
            if samples.was_used(self._connection, other, self._sample):
                return "It is named after another sample."
        return None

    def _rivals(self, name: ExportName, named: bool) -> list[str]:
        """Other ids that it may stand for. With 2_3 open, a file 2_3 is no replicate of the sample 2."""
        rivals = [] if named else name.folders
        for ids in (name.ids, name.file_ids):
            rivals += ids[: ids.index(self._id)] if self._id in ids else ids
        return list(dict.fromkeys(rivals))

    def _names_nothing(self, name: ExportName) -> bool:
        if not self._id_shapes.isdisjoint(map(shape, name.folders)):
            return False
        # Where samples are called 17 or "Sample 17", 18 and "Sample 18" are no counter.
        if name.is_stock and self._id_shapes.isdisjoint(map(shape, readings(name.given))):
            return True
        return shown_to_name_nothing(name.given, self._attached_by_hand)

    @cached_property
    def _recent(self) -> list[Sample]:
        return samples.latest_on(self._connection, self._sample.row.instrument, _REMEMBERED)

    @cached_property
    def _id_shapes(self) -> set[str]:
        return {shape(sample.row.sample) for sample in self._recent}

    @cached_property
    def _attached_by_hand(self) -> list[tuple[str, str]]:
        return [
            (sample.row.sample_key, event.details["named"])
            for sample in self._recent
            for event in sample.replicates
            if event.details.get("attached_by") and event.details["named"]
        ]

    @cached_property
    def _exports_name_samples(self) -> bool:
        """Going by the last two samples that had exports, so that a change of habit is soon followed."""
        named = [
            [sample.row.sample.casefold() in readings(name) for name in names]
            for sample in self._recent
            if (names := [name for event in sample.replicates if (name := event.details["named"])])
        ]
        return any(map(any, named[:2]))
