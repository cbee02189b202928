"""What has left the database under a retention rule: where it lies, and reading it back from there."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from specsort import archive_files
from specsort.archive_files import Kind, Place
from specsort.errors import ArchiveError, DroppedError
from specsort.store import compression
from specsort.store.columns import Serial, Text, metadata, timestamp
from specsort.store.database import reads, upsert, writes
from specsort.store.inserts import insert_rows

# The errors for which a reader would rather do without.
Spared = type[ArchiveError] | tuple[()]

_OUTLINE_POINTS = 64
_AT_ONCE = 10_000

archives = sa.Table(
    "archives",
    metadata,
    sa.Column("seq", Serial, primary_key=True),
    *(sa.Column(name, Text, nullable=False) for name in ("name", "kind", "created_at", "oldest", "newest")),
    *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("count", "size")),
)
archived = sa.Table(
    "archived",
    metadata,
    sa.Column("kind", Text, primary_key=True),
    # An arrival's, a spectrum's or a capture's.
    sa.Column("id", Text, primary_key=True),
    # None for what a box dropped.
    sa.Column("archive", sa.BigInteger, sa.ForeignKey("archives.seq")),
    # As in `Place`.
    *(sa.Column(name, sa.BigInteger) for name in ("start", "length", "size")),
    sa.Column("digest", sa.LargeBinary),
    # An export's values at `outline_points`, which tell it again in another format without the archive.
    sa.Column("outline", sa.LargeBinary),
    # A compressed copy of values that have since entered a data set, which then needs no archive.
    sa.Column("kept", sa.LargeBinary),
    # When a recording's files were put back in the data folder.
    sa.Column("back_at", Text),
)
_WITH_NAMES = sa.select(archived, archives.c.name).outerjoin_from(archived, archives)


def add_file(connection: sa.Connection, **row: Any) -> int:
    added = archives.insert().values(created_at=timestamp(), **row).returning(archives.c.seq)
    return int(connection.execute(added).scalar_one())


def number_of(connection: sa.Connection, name: str) -> int | None:
    number: int | None = connection.scalar(sa.select(archives.c.seq).filter_by(name=name))
    return number


@reads
def names(connection: sa.Connection) -> set[str]:
    return set(connection.scalars(sa.select(archives.c.name)))


@reads
def files(connection: sa.Connection, before: int | None, limit: int) -> list[sa.Row[Any]]:
    query = archives.select().order_by(archives.c.seq.desc()).limit(limit)
    return list(connection.execute(query if before is None else query.where(archives.c.seq < before)))


def note(connection: sa.Connection, kind: Kind, archive: int | None, rows: Sequence[dict[str, Any]]) -> None:
    insert_rows(
        connection, archived, [{"kind": kind, "archive": archive, **row} for row in rows], skip_known=True
    )


@writes
def note_recording(connection: sa.Connection, capture_id: str, archive: int, back_at: str | None) -> None:
    upsert(connection, archived, kind="recordings", id=capture_id, archive=archive, back_at=back_at)


@reads
def find(connection: sa.Connection, kind: Kind, ids: Iterable[str]) -> dict[str, sa.Row[Any]]:
    """Rows of `archived`, each with the `name` of its file."""
    wanted, query = list(ids), _WITH_NAMES.where(archived.c.kind == kind)
    batches = (wanted[start : start + _AT_ONCE] for start in range(0, len(wanted), _AT_ONCE))
    found = (connection.execute(query.where(archived.c.id.in_(some))).all() for some in batches)
    return {row.id: row for rows in found for row in rows}


@reads
def recordings_away(connection: sa.Connection, capture_ids: Iterable[str]) -> dict[str, str]:
    """For each of those whose files are not in the data folder, the name of its archive file."""
    return {
        id_: row.name for id_, row in find(connection, "recordings", capture_ids).items() if not row.back_at
    }


@reads
def path_of(connection: sa.Connection, name: str) -> Path:
    if (folder := connection.get_execution_options().get("archive_folder")) is None:
        raise ArchiveError(
            f"The archive file {name} is needed. Set archive_folder to the folder that has it."
        )
    return Path(folder, name)


def read(connection: sa.Connection, kind: Kind, ids: Iterable[str], spare: Spared = ()) -> dict[str, bytes]:
    """The content of those that have left the database. Where it cannot be had, `spare` leaves one out."""
    contents: dict[str, bytes] = {}
    by_file: dict[str | None, list[sa.Row[Any]]] = defaultdict(list)
    for row in find(connection, kind, ids).values():
        if row.kept is None:
            by_file[row.name].append(row)
        else:
            contents[row.id] = compression.decompress(row.kept)
    for name, rows in by_file.items():
        try:
            if name is None:
                raise DroppedError("This box dropped the data once its hub had confirmed it. Get it there.")
            places = (Place(row.start, row.length, row.size, row.digest) for row in rows)
            found = archive_files.read(path_of(connection, name), places)
            contents.update(zip((row.id for row in rows), found, strict=True))
        except spare:
            continue
    return contents


def keep_values(connection: sa.Connection, spectrum_ids: Iterable[str]) -> None:
    """Copy into the database, for good, the values of those that are archived."""
    for id_, y in read(connection, "spectra", spectrum_ids).items():
        its_row = archived.update().filter_by(kind="spectra", id=id_, kept=None)
        connection.execute(its_row.values(kept=compression.compress(y)))


def filled(connection: sa.Connection, rows: list[sa.Row[Any]], spare: Spared = ()) -> list[sa.Row[Any]]:
    """Rows of spectra, with the values that have left read back. What is spared keeps its empty `y`."""
    if not (empty := {row.id for row in rows if not row.y}):
        return rows
    values = read(connection, "spectra", empty, spare)
    if not spare and len(values) < len(empty):
        raise DroppedError(
            "The values of this spectrum are lost: its box had dropped them when it sent the result again."
        )
    return [with_values(row, values[row.id]) if row.id in values else row for row in rows]


def size_of(kind: Kind, id_: sa.ColumnElement[str]) -> sa.ScalarSelect[int]:
    return sa.select(archived.c.size).where(archived.c.kind == kind, archived.c.id == id_).scalar_subquery()


def outline_points(length: int) -> NDArray[np.intp]:
    return np.linspace(0, length - 1, min(length, _OUTLINE_POINTS)).astype(np.intp)


def outline(packed: bytes) -> bytes:
    y = np.frombuffer(packed, "<f8")
    return y[outline_points(len(y))].tobytes()


def outlined(connection: sa.Connection, rows: Sequence[sa.Row[Any]]) -> list[sa.Row[Any]]:
    """Spectra with their axes, and for `y` what is left of each: its outline, and NaN elsewhere."""
    found, drawn = find(connection, "spectra", (row.id for row in rows)), []
    for row in rows:
        if row.id in found and (values := found[row.id].outline):
            y = np.full(len(row.x) // 8, np.nan, "<f8")
            y[outline_points(len(y))] = np.frombuffer(values, "<f8")
            drawn.append(with_values(row, y.tobytes()))
    return drawn


def with_values(row: sa.Row[Any], y: bytes) -> sa.Row[Any]:
    return sa.result_tuple(row._fields)((row._asdict() | {"y": y}).values())
