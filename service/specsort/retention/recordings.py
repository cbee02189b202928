"""Move a camera's old recordings into archive files, one each, and bring one back."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import filelock

from specsort import archive_files
from specsort.archive_files import Entry, Writer
from specsort.errors import ArchiveError
from specsort.retention.run import Run, require_room
from specsort.settings import Settings
from specsort.store import ageing, archives, audit, captures, protection
from specsort.store.columns import timestamp
from specsort.store.database import Connection, Database, Row
from specsort_models.atomic_write import atomic_write


def old_ones(source: Database | Connection, data_dir: Path, cutoff: str) -> Iterator[tuple[Row, list[Path]]]:
    """Each that has files in this data folder, with those."""
    for row in ageing.old_recordings(source, cutoff):
        if files := sorted(path for path in _folder(data_dir, row).rglob("*") if path.is_file()):
            yield row, files


def move(run: Run, cutoff: str) -> None:
    for row, files in old_ones(run.database, run.settings.data_dir, cutoff):
        run.pace()
        with run.database.read() as connection:
            if run.protection(connection).of_capture(connection, row.id, row.next_id):
                continue
        _move(run, row, files)


def bring_back(database: Database, settings: Settings, capture_id: str, actor: str) -> None:
    """It then stays for the rule's days again. A repeat changes nothing."""
    row = captures.get(database, capture_id)
    with _lock(settings):
        if (noted := _noted(database, row)) is None or noted.back_at:
            return
        path, folder = archives.path_of(database, noted.name), _folder(settings.data_dir, row)
        with archive_files.opened(path) as (archive, entries):
            if not entries or any(entry.id != row.id for entry in entries):
                raise ArchiveError(
                    f"The archive file {path.name} does not hold {row.name}. Put the right one there."
                )
            folder.parent.mkdir(parents=True, exist_ok=True)
            require_room(folder.parent, sum(entry.size for entry in entries), settings)
            for entry in entries:
                (file := _file_of(folder, entry)).parent.mkdir(parents=True, exist_ok=True)
                with atomic_write(file, 0o666) as copy:
                    copy.writelines(archive_files.blocks(path, archive, entry))
                os.utime(file, ns=(entry.facts["modified_ns"],) * 2)
                archive_files.sync_folder(file.parent)
        with database.write() as connection:
            archives.note_recording(connection, row.id, noted.archive, timestamp())
            audit.record(
                connection, actor, "recording brought back", "retention", name=row.name, file=noted.name
            )


def _move(run: Run, row: Row, files: list[Path]) -> None:
    folder, noted, entries = _folder(run.settings.data_dir, row), _noted(run.database, row), []
    if noted:
        with suppress(ArchiveError):
            entries = archive_files.check(archives.path_of(run.database, noted.name), run.pace)
    # What a killed removal or bringing back has left is only a part, and must not replace the whole.
    if noted and (not noted.back_at or _unchanged(folder, entries) == files):
        archive = noted.archive
    else:
        entries = []

        def fill(writer: Writer) -> None:
            facts = {"created_at": row.created_at, "instrument": row.instrument}
            for file in files:
                member = f"recordings/{row.id}/{file.relative_to(folder).as_posix()}"
                writer.add_file(
                    row.id, member, file, **facts, file_name=file.name, modified_ns=file.stat().st_mtime_ns
                )
            entries.extend(writer.entries)

        archive = run.archive("recordings", [row], sum(file.stat().st_size for file in files), fill)
    with suppress(filelock.Timeout), _lock(run.settings).acquire(blocking=False):
        with run.write() as connection:
            if archives.find(connection, "recordings", [row.id]).get(row.id) != noted:
                return
            if protection.has_regions(connection, row.id):
                return
            archives.note_recording(connection, row.id, archive, None)
        run.moved["recordings"] += not noted or bool(noted.back_at)
        _remove(folder, _unchanged(folder, entries))


def _remove(folder: Path, files: list[Path]) -> None:
    for file in files:
        file.unlink()
    for inner in sorted([folder, *folder.rglob("*")], reverse=True):
        with suppress(OSError):  # unless it is an empty folder
            inner.rmdir()


def _unchanged(folder: Path, entries: list[Entry]) -> list[Path]:
    """The files that are as they were archived."""
    files = {_file_of(folder, entry): (entry.size, entry.facts["modified_ns"]) for entry in entries}
    present = {file: file.stat() for file in files if file.is_file()}
    return sorted(file for file, now in present.items() if (now.st_size, now.st_mtime_ns) == files[file])


def _file_of(folder: Path, entry: Entry) -> Path:
    inner = Path(*PurePosixPath(entry.member).parts[2:])
    if inner.anchor or ".." in inner.parts or "modified_ns" not in entry.facts:
        raise ArchiveError(f"{entry.member} is not a file of a recording.")
    return folder / inner


def _noted(database: Database, row: Row) -> Row | None:
    return archives.find(database, "recordings", [row.id]).get(row.id)


def _folder(data_dir: Path, row: Row) -> Path:
    """The data file lies in its `capture` folder."""
    return Path(data_dir, row.path).parents[1]


def _lock(settings: Settings) -> filelock.BaseFileLock:
    """Held while a recording's files go or come. Hidden, so that a backup does not try to read it."""
    return filelock.FileLock(settings.data_dir / ".recordings.lock")
