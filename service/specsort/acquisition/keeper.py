"""Store what is new in an export, and note the file in the ledger."""

import hashlib
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from specsort.acquisition import repeats
from specsort.acquisition.editions import Edition
from specsort.acquisition.instrument import Instrument
from specsort.acquisition.repeats import RECENT_UNDER_ONE_STEM, Repeats
from specsort.errors import ArchiveError
from specsort.ingest import fingerprint
from specsort.ingest.corrections import correct_id
from specsort.records import Result
from specsort.store import deltas, ledger, originals, spectra
from specsort.store.database import Connection, reads
from specsort_drivers.exports.software import ExportSoftware
from specsort_drivers.exports.tables import Reading, Table
from specsort_drivers.exports.wholeness import has_text_suffix
from specsort_models.spectra import Spectra
from specsort_models.units import Floats

_TABLES_FOLLOWED = 4


class _Followed(NamedTuple):
    """A table as it was last taken, and the original that its next state builds on."""

    table: Table
    entry: ledger.Entry
    original: deltas.Original | None


class Outcome(NamedTuple):
    results: list[Result]
    # Why some of the file's rows were not stored.
    passed_over: list[str]


class Keeper:
    def __init__(
        self,
        instrument: Instrument[Any],
        identity: str,
        software: ExportSoftware,
        read_whole: Callable[[Edition], Reading],
    ) -> None:
        self._instrument, self._identity, self._software = instrument, identity, software
        self._read_whole, self._database = read_whole, instrument.service.database
        self._followed: dict[str, _Followed] = {}

    def table_at(self, path: str) -> Table | None:
        return self._followed[path].table if path in self._followed else None

    def last_text_axis(self) -> Floats | None:
        with self._database.read() as connection:
            recent = ledger.latest(connection, self._identity, RECENT_UNDER_ONE_STEM)
            texts = [noted.arrival_id for noted in recent if has_text_suffix(noted.path)]
            rows = spectra.of_arrivals(connection, texts[:1], ArchiveError)
        return spectra.unpack(rows[0].x) if rows else None

    def keep(self, edition: Edition) -> Outcome:
        export, reading = edition.export, edition.reading
        sha256, stem = hashlib.sha256(edition.content).hexdigest(), self._software.stem(export.path)
        entry = ledger.Entry(self._identity, sha256, export.path, stem, *export.signature, lineage=sha256)
        followed, base = self._followed.pop(export.path, None), None
        if known := _known(self._database, entry):
            ledger.note(self._database, _akin(entry, known), known.arrival_id)
            return Outcome([], list(reading.damaged.values()))
        if followed and reading.after is followed.table and (last := _last(self._database, followed.entry)):
            entry = _akin(entry, last)
            base = followed.original if originals.is_stored(self._database, last.arrival_id) else None
            found = Repeats(reading.parts, holders={last.arrival_id: last.lineage})
        else:
            reading = self._read_whole(edition) if reading.after else reading
            entry, found = self._compare(entry, reading)
        results = []
        if found.new:
            if base is None and found.holders:
                base = originals.export_of(self._database, max(found.holders))
            packed = deltas.pack(edition.content, base)
            results, base = (
                self._store(edition, entry, found, packed),
                deltas.Original(packed.digest, edition.content),
            )
        else:
            ledger.note(self._database, entry, max(found.holders))
        if reading.table and not found.is_behind:
            self._followed[export.path] = _Followed(reading.table, entry, base)
            self._followed = dict(list(self._followed.items())[-_TABLES_FOLLOWED:])
        copies = [f"{sample} has exactly the values of an earlier row." for sample in found.copies]
        return Outcome(results, [*reading.damaged.values(), *copies])

    def _compare(self, entry: ledger.Entry, reading: Reading) -> tuple[ledger.Entry, Repeats]:
        if reading.table or sum(map(len, reading.parts)) > 1:
            entry = _with_first_row(entry, reading.parts[0])
        found = repeats.find(self._database, entry, reading.parts, self._software.twin_tolerance)
        lineage, *others = sorted(set(found.holders.values())) or [entry.lineage]
        if others:
            ledger.join_lineages(self._database, self._identity, lineage, others)
        for result, sample in found.new_ids:
            correct_id(self._database, result, sample, entry.path)
        return replace(entry, lineage=lineage), found

    def _store(
        self, edition: Edition, entry: ledger.Entry, found: Repeats, packed: deltas.Packed
    ) -> list[Result]:
        arrival = self._instrument.arrival(
            found.new,
            packed=packed,
            file_name=entry.path,
            written_at=edition.written_at,
            key=f"export\n{self._identity}\n{entry.sha256}",
            export=entry,
            completes=found.pieces,
        )
        return self._instrument.service.ingest(arrival)


@reads
def _known(connection: Connection, entry: ledger.Entry) -> ledger.Noted | None:
    """An entry with the same bytes, unless they take back a change to this table, such as a new id."""
    known = ledger.any_with(connection, entry.instrument, sha256=entry.sha256)
    if known and known.first_row:
        recent = ledger.latest(connection, entry.instrument, RECENT_UNDER_ONE_STEM, stem=entry.stem)
        last = next((noted for noted in recent if noted.path == entry.path), known)
        if last.lineage == known.lineage and last.sha256 != known.sha256:
            return None
    return known


@reads
def _last(connection: Connection, entry: ledger.Entry) -> ledger.Noted | None:
    """The entry, if no twin or copy has been taken since."""
    latest = [
        *ledger.latest(connection, entry.instrument, 1, stem=entry.stem),
        *ledger.latest(connection, entry.instrument, 1, lineage=entry.lineage),
    ]
    is_last = [(noted.sha256, noted.path) for noted in latest] == [(entry.sha256, entry.path)] * 2
    return latest[0] if is_last else None


def _akin(entry: ledger.Entry, other: ledger.Noted) -> ledger.Entry:
    return replace(entry, lineage=other.lineage, first_row=other.first_row, first_cells=other.first_cells)


def _with_first_row(entry: ledger.Entry, part: Spectra) -> ledger.Entry:
    cells = fingerprint(len(part.x), list(part.metadata[0].get("columns", {}).values()))
    return replace(entry, first_row=fingerprint(part.y[0].tobytes())[:32], first_cells=cells[:32])
