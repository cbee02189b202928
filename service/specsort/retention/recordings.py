"""Move a camera's old recordings into archive files, one each, and bring one back."""

import os
from contextlib import suppress
from pathlib import Path, PurePosixPath

import filelock

from specsort import archive_files
from specsort.archive_files import Entry, Writer
from specsort.errors import ArchiveError
from specsort.retention.rule import usable_folder
from specsort.retention.run import Run, name_part, require_room
from specsort.settings import Settings
from specsort.store import ageing, archives, audit, captures, protection
from specsort.store.columns import timestamp
from specsort.store.database import Database, Row
from specsort_models.atomic_write import atomic_write


def files_of(data_dir: Path, row: Row) -> list[Path]:
    return sorted(path for path in _folder(data_dir, row).rglob("*") if path.is_file())


def move(run: Run, cutoff: str) -> None:
    shelved = sorted(usable_folder(run.settings).glob("specsort-*-recordings-*.zip"), key=os.path.getmtime)
    for row in ageing.old_recordings(run.database, cutoff):
        run.pace()
        files = files_of(run.settings.data_dir, row)
        if not files or not _is_protected(run, row):
            part = name_part("recordings", [row])
            _move(run, row, files, [path for path in reversed(shelved) if part in path.name])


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
        with database.write() as connection:
            archives.note_recording(connection, row.id, noted.archive, timestamp())
            audit.record(
                connection, actor, "recording brought back", "retention", name=row.name, file=noted.name
            )


def _move(run: Run, row: Row, files: list[Path], earlier: list[Path]) -> None:
    folder, noted = _folder(run.settings.data_dir, row), _noted(run.database, row)
    if noted and not noted.back_at:
        if not files:
            return
        # What a killed removal or bringing back has left is only a part, and must not replace the whole.
        archive, entries = noted.archive, _checked(run, row, archives.path_of(run.database, noted.name))
    elif found := _found(run, row, files, earlier) or (files and _written(run, row, files)):
        archive, entries = found
    else:
        return
    if files and _is_protected(run, row):  # copying may have taken minutes
        return
    with suppress(filelock.Timeout), _lock(run.settings).acquire(blocking=False):
        with run.write() as connection:
            if archives.find(connection, "recordings", [row.id]).get(row.id) != noted:
                return
            if files and protection.has_regions(connection, row.id):
                return
            archives.note_recording(connection, row.id, archive, None)
        run.moved["recordings"] += not noted or bool(noted.back_at)
        _remove(folder, _unchanged(folder, entries))


def _found(run: Run, row: Row, files: list[Path], earlier: list[Path]) -> tuple[int, list[Entry]] | None:
    """An archive file that holds them all. A restored database may know neither it nor that files left."""
    for path in earlier:
        entries = _checked(run, row, path)
        if entries and _unchanged(_folder(run.settings.data_dir, row), entries) == files:
            return run.list_file("recordings", [row], path), entries
    return None


def _written(run: Run, row: Row, files: list[Path]) -> tuple[int, list[Entry]]:
    folder, entries = _folder(run.settings.data_dir, row), []

    def fill(writer: Writer) -> None:
        for file in files:
            facts = {"created_at": row.created_at, "instrument": row.instrument, "file_name": file.name}
            member = f"recordings/{row.id}/{file.relative_to(folder).as_posix()}"
            writer.add_file(row.id, member, file, **facts, modified_ns=file.stat().st_mtime_ns)
        entries.extend(writer.entries)

    return run.archive("recordings", [row], sum(file.stat().st_size for file in files), fill), entries


def _checked(run: Run, row: Row, path: Path) -> list[Entry]:
    """Nothing, unless the file is whole and of this recording."""
    with suppress(ArchiveError):
        return [entry for entry in archive_files.check(path, run.pace) if entry.id == row.id]
    return []


def _is_protected(run: Run, row: Row) -> bool:
    with run.database.read() as connection:
        return bool(run.protection(connection, "recordings").of_capture(connection, row.id, row.next_id))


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
