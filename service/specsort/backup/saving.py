"""Make a backup, while the service runs or not."""

import logging
import os
import sys
import time
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import IO, Any

import msgspec

from specsort.archive_files import BLOCK_BYTES
from specsort.backup import archive
from specsort.backup.archive import Manifest
from specsort.errors import ConfigError, UnavailableError
from specsort.settings import SQLITE_FILE, Settings
from specsort.store import backups, bulk, results, schema
from specsort.store.columns import timestamp
from specsort.store.database import Connection, Database, Table
from specsort_models.atomic_write import atomic_write
from specsort_models.errors import DataError
from specsort_models.progress import Progress

if sys.platform != "win32":
    import fcntl

_SQLITE_SUFFIXES = ("", "-wal", "-shm", "-journal")


def back_up(
    settings: Settings, target: Path, *, with_files: bool = True, progress: Progress = lambda *_: None
) -> tuple[Path, Manifest]:
    """`target` is a new file, or a folder to make one in. An older database is saved as it is."""
    if target.is_dir():
        target /= f"specsort-{datetime.now(UTC):%Y%m%d-%H%M%S}.zip"
    if target.exists():
        raise DataError(f"{target} exists, and a backup replaces nothing. Give a new name, or a folder.")
    if not target.parent.is_dir():
        raise DataError(f"There is no folder {target.parent}.")
    with closing(Database(settings.database)) as database:
        if database.file and not database.file.exists():
            raise ConfigError(f"There is no database at {database.file}. Check --data-dir and --config.")
        _remove_dead_drafts(target)
        with atomic_write(target) as file, zipfile.ZipFile(file, "w") as backup:
            with suppress(OSError):  # some shares have no locks
                _lock(file)
            backup.writestr(archive.MARK, str(archive.FORMAT))
            file.flush()  # so that the next backup knows it for a draft of one
            manifest, of_boxes = _add_tables(backup, database, progress)
            # After the tables, so that every capture among their rows has its files.
            if with_files and settings.data_dir.is_dir():
                _add_files(backup, manifest, settings.data_dir, progress, database.file)
            backup.writestr(archive.MANIFEST, msgspec.json.format(msgspec.json.encode(manifest)))
        if of_boxes:
            _tell_boxes(database, of_boxes, target)
    return target, manifest


def _tell_boxes(database: Database, extents: backups.Extents, target: Path) -> None:
    """With no right or room to write, the backup is still good."""
    try:
        with schema.usable(database):
            backups.note(database, extents, target.name)
    except (ConfigError, UnavailableError) as error:
        logging.getLogger(__name__).warning("No box can drop records on account of this backup: %s", error)


def _remove_dead_drafts(target: Path) -> None:
    """Those that killed backups left in its folder. A backup under way has its own locked."""
    for draft in target.parent.glob(".*.partial"):
        with suppress(OSError):  # another user's, or just finished
            if not archive.is_backup(draft):
                continue
            with draft.open("r+b") as file:
                is_dead = _lock(file)
            if is_dead:
                draft.unlink()
            elif draft.name == f".{target.name}.partial":
                raise DataError(f"Another backup is being written to {target}. Give a new name.")


def _lock(file: IO[bytes]) -> bool:
    """False if another process has it. Windows needs no lock, as it deletes no file that is open."""
    if sys.platform != "win32":
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True


def _add_tables(
    backup: zipfile.ZipFile, database: Database, progress: Progress
) -> tuple[Manifest, backups.Extents]:
    with schema.usable(database), database.read() as connection:
        bulk.begin_snapshot(connection)
        if (revision := schema.revision_of(database, connection)) is None:
            raise ConfigError(f"{database} is empty. Check --data-dir, --config and SPECSORT_DATABASE_URL.")
        manifest = Manifest(metadata.version("specsort"), revision, timestamp(), results.last_seq(connection))
        tables = schema.tables_at(revision)
        for done, table in enumerate(tables):
            progress(done, len(tables), f"Saving {table.name}")
            manifest.tables[str(table.name)] = _add_table(backup, connection, table)
        return manifest, backups.extents(connection) if revision == schema.revisions()[0] else {}


def _add_table(backup: zipfile.ZipFile, connection: Connection, table: Table) -> archive.Table:
    saved = archive.Table(list(map(str, table.c.keys())))
    # A failed write must end the query while its connection is still open.
    with closing(bulk.read(connection, table)) as stored:
        for block in _blocks(stored):
            backup.writestr(archive.block_name(table.name, saved.blocks), msgspec.msgpack.encode(block))
            saved.rows, saved.blocks = saved.rows + len(block), saved.blocks + 1
    return saved


def _blocks(stored: Iterable[tuple[Any, ...]]) -> Iterator[list[msgspec.Raw]]:
    encode, block, size = msgspec.msgpack.Encoder().encode, [], 0
    for packed in map(encode, stored):
        block.append(msgspec.Raw(packed))
        size += len(packed)
        if size >= BLOCK_BYTES:
            yield block
            block, size = [], 0
    if block:
        yield block


def _add_files(
    backup: zipfile.ZipFile, manifest: Manifest, folder: Path, progress: Progress, sqlite_file: Path | None
) -> None:
    live = sqlite_file or folder / SQLITE_FILE  # which a move to Postgres leaves behind
    left_out = {Path(f"{live.resolve()}{suffix}") for suffix in _SQLITE_SUFFIXES}
    paths = [path for path in _walk(folder, set()) if path.resolve() not in left_out]
    for done, path in enumerate(paths):
        progress(done, len(paths), "Saving files")
        with suppress(FileNotFoundError):  # deleted since it was listed
            if not archive.is_backup(path):
                name = path.relative_to(folder).as_posix()
                manifest.files[name] = _add_file(backup, path, archive.file_name(name))


def _add_file(backup: zipfile.ZipFile, path: Path, name: str) -> int:
    """A recording that is growing is taken as far as it has come. Returns the modification time."""
    with path.open("rb") as source:
        status, member = os.fstat(source.fileno()), zipfile.ZipInfo(name, time.localtime()[:6])
        member.file_size = left = status.st_size
        with backup.open(member, "w") as copy:
            while block := source.read(min(left, BLOCK_BYTES)):
                left -= copy.write(block)
    return status.st_mtime_ns


def _walk(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """In order of name, so a header comes before its data and never claims more lines than are taken.

    Links are followed, as recordings are often kept on a larger disk. Hidden names are drafts.
    """
    seen.add(folder.resolve())
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.name == "lost+found":
            continue
        if path.is_dir() and path.resolve() not in seen:
            yield from _walk(path, seen)
        elif path.is_file():
            yield path
