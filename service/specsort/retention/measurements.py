"""Move old originals and spectra out of the database.

A file is whole, checked and listed before anything leaves. Each short transaction then asks again what may
leave, removes it and notes where it lies. So after a kill at any point, each is in one place or in both.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from specsort.archive_files import Place, Writer, digest_of, safe_name
from specsort.ingest.bodies import suffix_of
from specsort.retention.run import ACTOR, Run
from specsort.store import ageing, archives, audit, originals
from specsort.store.ageing import Rows, Stored
from specsort.store.database import Connection, Row

# What one file holds, and what one transaction removes. A single larger item goes alone.
_FILE_ITEMS, _FILE_BYTES = 20_000, 256 * 2**20
_STEP_ITEMS, _STEP_BYTES = 100, 2 * 2**20
_SEARCHED_AT_ONCE = 2000

# By id, the columns of `archives.archived` that tell of its content.
Notes = dict[str, dict[str, Any]]


def move(run: Run, kind: Stored, cutoff: str) -> None:
    for found in _grouped(_old(run, kind, cutoff), _FILE_ITEMS, _FILE_BYTES):
        if kind == "originals":
            with run.database.read() as connection:
                found = ageing.not_built_on(connection, found)
        if found:
            _move(run, kind, cutoff, found)


def _old(run: Run, kind: Stored, cutoff: str) -> Iterator[Row]:
    span = None
    while True:
        run.pace()
        with run.database.read() as connection:
            if (span := ageing.span_before(connection, kind, span, _SEARCHED_AT_ONCE)) is None:
                return
            found = ageing.free_to_leave(connection, kind, run.protection(connection, kind), cutoff, span)
        yield from found


def _move(run: Run, kind: Stored, cutoff: str, found: Rows) -> None:
    notes: Notes = {}
    steps = [[row.id for row in some] for some in _grouped(found, _STEP_ITEMS, _STEP_BYTES)]
    copy = partial(_copy_originals if kind == "originals" else _copy_spectra, run, steps, notes)
    if run.rule.drops(kind):
        archive = None
        copy(None)
    else:
        archive = run.archive(kind, found, sum(row.size for row in found), copy)
    for ids in steps:
        with run.write() as connection:
            leaving = _still_free(run, connection, kind, cutoff, ids)
            ageing.remove(connection, kind, leaving)
            archives.note(connection, kind, archive, [{"id": id_, **notes[id_]} for id_ in leaving])
            if archive is None and leaving and not run.moved[kind]:
                audit.record(connection, ACTOR, f"{kind} dropped", "retention", stored_before=cutoff)
        run.moved[kind] += len(leaving)


def _still_free(run: Run, connection: Connection, kind: Stored, cutoff: str, ids: list[str]) -> list[str]:
    found = ageing.free_to_leave(connection, kind, run.protection(connection, kind), cutoff, ids)
    return [row.id for row in (ageing.not_built_on(connection, found) if kind == "originals" else found)]


def _copy_originals(run: Run, steps: list[list[str]], notes: Notes, writer: Writer | None) -> None:
    if writer is None:
        notes.update((id_, {}) for ids in steps for id_ in ids)
        return
    for ids in steps:
        with run.database.read() as connection:
            rows, contents = ageing.describe_originals(connection, ids), originals.read(connection, ids)
        for row in rows:
            name = safe_name(row.file_name or "request" + suffix_of(contents[row.id]))
            name += ".changes" if row.base else ""
            facts = _facts(row, "digest", "base")
            notes[row.id] = writer.add(
                row.id, f"originals/{row.id}/{name}", contents[row.id], **facts
            )._asdict()


def _copy_spectra(run: Run, steps: list[list[str]], notes: Notes, writer: Writer | None) -> None:
    axes = set()
    for ids in steps:
        run.pace()
        with run.database.read() as connection:
            rows = ageing.describe_spectra(connection, ids)
        for row in rows:
            if writer is None:
                place = Place(0, 0, len(row.y), digest_of(row.y))
            else:
                if row.axis_id not in axes:
                    axes.add(row.axis_id)
                    writer.add(row.axis_id, f"axes/{row.axis_id}.f64", row.x)
                facts = _facts(row, "arrival_id", "axis_id", "x_unit", "y_unit", "simulated")
                place = writer.add(row.id, f"spectra/{row.id}.f64", row.y, **facts)
            is_export = row.instrument and row.file_name
            notes[row.id] = place._asdict() | {"outline": archives.outline(row.y) if is_export else None}


def _facts(row: Row, *more: str) -> dict[str, Any]:
    return {name: getattr(row, name) for name in ("created_at", "instrument", "sample", "file_name", *more)}


def _grouped(rows: Iterable[Row], most: int, most_bytes: int) -> Iterator[Rows]:
    group: Rows = []
    size = 0
    for row in rows:
        if group and (len(group) == most or size + row.size > most_bytes):
            yield group
            group, size = [], 0
        group.append(row)
        size += row.size
    if group:
        yield group
