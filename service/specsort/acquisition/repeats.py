"""Set a file's spectra against those that its twins, its copies and its earlier states have brought."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from specsort.errors import ArchiveError
from specsort.records import Result
from specsort.store import archives, arrivals, ledger, spectra
from specsort.store.database import Connection, Row, reads
from specsort_drivers.exports import twins
from specsort_models.spectra import Spectra

# Enough history to find a twin, while a name that is used for every measurement stays cheap.
RECENT_UNDER_ONE_STEM = 20
_RECENT_ALIKE = 3


class NewId(NamedTuple):
    result: Result
    sample: str


class _Group(NamedTuple):
    rows: list[Row]
    stored: Spectra
    # The only points that are known, where the values were dropped or their archive file is away.
    points: twins.Indices | None


@dataclass
class Repeats:
    # The spectra to store. Those whose pieces have already counted come first.
    new: list[Spectra] = field(default_factory=list)
    pieces: list[Result] = field(default_factory=list)
    new_ids: list[NewId] = field(default_factory=list)
    # The ids of rows that are copies of another row.
    copies: list[str] = field(default_factory=list)
    # The lineage of each arrival that holds one of the file's spectra.
    holders: dict[str, str] = field(default_factory=dict)
    # Whether a related file holds spectra that this one may yet gain.
    is_behind: bool = False


@reads
def find(connection: Connection, entry: ledger.Entry, parts: list[Spectra], twin_tolerance: float) -> Repeats:
    related = _related(connection, entry)
    lineages = {noted.arrival_id: noted.lineage for noted in related}
    of_twins = _of_twins(entry, related)
    # A copy that is taken late must not undo what was typed since.
    newer = {
        each.lineage for each in related if each.path != entry.path and each.modified_ns > entry.modified_ns
    }
    rows = spectra.of_arrivals(connection, lineages, ArchiveError)
    groups = [_Group(*group, None) for group in spectra.regroup(row for row in rows if row.y)]
    for own, stored in spectra.regroup(archives.outlined(connection, [row for row in rows if not row.y])):
        groups.append(_Group(own, stored, archives.outline_points(len(stored.x))))
    repeats, seen = Repeats(), set[str]()
    for part in parts:
        is_new = np.ones(len(part), np.bool_)
        for index, row, stored in _matches(part, groups, of_twins, twin_tolerance):
            is_wider = len(part.x) > len(stored.x) and row.arrival_id not in of_twins
            if is_wider and row.id not in seen:
                # A piece that no model could judge has not counted, so the whole one does.
                if "error" in (piece := arrivals.own_result(connection, row.id)):
                    continue
                repeats.new.insert(len(repeats.pieces), part[index])
                repeats.pieces.append(piece)
            elif row.id in seen:
                repeats.copies += _id_in_cells(part, index, row)
            elif row.arrival_id not in of_twins and lineages[row.arrival_id] not in newer:
                repeats.new_ids += _new_id(connection, part, index, row)
            is_new[index] = False
            seen.add(row.id)
            repeats.holders[row.arrival_id] = lineages[row.arrival_id]
        if is_new.any():
            repeats.new.append(part if is_new.all() else part[is_new])
    repeats.is_behind = any(row.id not in seen and row.arrival_id in of_twins for row in rows)
    return repeats


def _related(connection: Connection, entry: ledger.Entry) -> list[ledger.Noted]:
    recent = ledger.latest(connection, entry.instrument, RECENT_UNDER_ONE_STEM, stem=entry.stem)
    if entry.first_row is None or entry.first_cells is None:
        return recent
    same = ledger.any_with(connection, entry.instrument, first_row=entry.first_row)
    # With other decimals only the ids are the same, and those may begin every table.
    alike = ledger.latest(connection, entry.instrument, _RECENT_ALIKE, first_cells=entry.first_cells)
    related = []
    for lineage in {noted.lineage for noted in [*recent, *([same] if same else alike)]}:
        related += ledger.latest(connection, entry.instrument, None, lineage=lineage)
    return related


def _of_twins(entry: ledger.Entry, related: list[ledger.Noted]) -> set[str]:
    """The arrivals of other files with the same stem.

    A file is no twin of what it has stood for before, however alike: its name was used again. But a table
    may so far have had only some of its twin's rows.
    """
    brought = (noted for noted in related if noted.stem == entry.stem and noted.path == noted.file_name)
    others = {noted.arrival_id for noted in brought if noted.path != entry.path}
    before = {noted.arrival_id for noted in related if noted.path == entry.path}
    return others if entry.first_row else others - before


def _matches(
    part: Spectra, groups: list[_Group], of_twins: set[str], tolerance: float
) -> Iterator[tuple[int, Row, Spectra]]:
    """Each repeated spectrum's index, with its stored row and that row's group. The widest is preferred."""
    left = np.arange(len(part))
    for rows, stored, points in sorted(groups, key=lambda group: -len(group.stored.x)):
        if len(left):
            tolerances = np.array([tolerance * (row.arrival_id in of_twins) for row in rows], np.float64)
            found = twins.matches(part[left], stored, tolerances, points)
            yield from ((int(left[at]), rows[found[at]], stored) for at in np.flatnonzero(found >= 0))
            left = left[found < 0]


def _new_id(connection: Connection, part: Spectra, index: int, row: Row) -> list[NewId]:
    """Only an id that somebody typed counts: one that the reader infers can change as a table grows."""
    if part.samples is None or not _cells(row.metadata):
        return []
    sample, is_typed = str(part.samples[index]), _id_in_cells(part, index, row)
    if not is_typed and sample not in _cells(row.metadata).values():
        return []
    latest = arrivals.own_result(connection, row.id)
    return (
        [NewId(latest, sample)] if latest["sample"] != sample and (is_typed or "corrects" in latest) else []
    )


def _id_in_cells(part: Spectra, index: int, row: Row) -> list[str]:
    """The spectrum's id, if it stands in a cell that differs from the stored row's."""
    before = set(_cells(row.metadata).values())
    changed = [text.casefold() for text in _cells(part.metadata[index]).values() if text not in before]
    sample = "" if part.samples is None else str(part.samples[index])
    return [sample] if sample and any(sample.casefold() in text for text in changed) else []


def _cells(metadata: Mapping[str, Any]) -> dict[str, str]:
    cells: dict[str, str] = metadata.get("columns", {})
    return cells
