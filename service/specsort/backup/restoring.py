"""Put a backup into an empty database and its data folder: all of it, or nothing."""

import os
import shutil
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec

from specsort.archive_files import BLOCK_BYTES
from specsort.backup import archive
from specsort.backup.archive import Manifest
from specsort.errors import ConfigError, UnavailableError
from specsort.lab.restores import distrust
from specsort.settings import SQLITE_FILE, Settings
from specsort.store import audit, bulk, feed, keys, owners, restores, results, retention, schema, sessions
from specsort.store.database import Connection, Database, Table
from specsort_models.atomic_write import atomic_write
from specsort_models.errors import DataError
from specsort_models.progress import Progress


def check(source: Path, progress: Progress = lambda *_: None) -> Manifest:
    """Read the whole backup, and raise unless this release can restore it."""
    with _restorable(source, progress) as (_, manifest, _):
        return manifest


def restore(
    settings: Settings, source: Path, actor: str, progress: Progress = lambda *_: None, *, move: bool = False
) -> Manifest:
    """The tables come last and in one transaction, so a run that is killed can simply be repeated.

    With `move`, the actor vouches that nothing happened after the backup.
    """
    with closing(Database(settings.named_database)) as database, schema.usable(database):
        if database.file is None or database.file.exists():
            _require_empty(database, database)
        with _restorable(source, progress) as (backup, manifest, tables), ExitStack() as undo:
            settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            for done, (name, modified) in enumerate(manifest.files.items()):
                progress(done, len(manifest.files), "Restoring files")
                _place(backup, archive.file_name(name), settings.data_dir / name, modified, undo)
            _note_move(settings, manifest, move, undo)
            if database.is_sqlite:
                undo.callback(_give_back_space, database)
                bulk.pause_wal(database)
            with database.write() as connection:
                _require_empty(database, connection)
                schema.upgrade(connection, manifest.schema)
                _load(connection, backup, manifest, tables, progress)
                schema.upgrade(connection)
                feed.jump(connection)
                if not move:
                    _allow_for_lost_time(connection, manifest.created_at, actor)
                facts: dict[str, Any] = {"made_at": manifest.created_at, "move": move}
                audit.record(connection, actor, "backup restored", source.name, **facts)
            undo.pop_all()
    return manifest


def _note_move(settings: Settings, manifest: Manifest, move: bool, undo: ExitStack) -> None:
    """Even without `move`, it is one if it lies beside a SQLite database that has nothing more."""
    old = settings.data_dir / SQLITE_FILE
    if leaves_file := settings.is_on_postgres and old.exists():
        last = manifest.cursor  # a damaged one has nothing more to give
        with suppress(ConfigError, UnavailableError), closing(Database(old)) as file, schema.usable(file):
            last = results.last_seq(file)
        is_in_use = Path(f"{old}-wal").exists()  # the last connection to close deletes that file
        if move and (is_in_use or last > manifest.cursor):
            cure = "Stop the service and make a new backup or, if that file is obsolete, move it out."
            raise ConfigError(f"{old} is in use, or has more results than the backup. {cure}")
        if not move and (is_in_use or last != manifest.cursor):
            return
    note, other = (settings.move_note(to_postgres=settings.is_on_postgres is same) for same in (True, False))
    if other.exists():
        other.replace(note)
        undo.callback(note.replace, other)
    elif (move or leaves_file) and not note.exists():
        note.touch()
        undo.callback(note.unlink)


def _allow_for_lost_time(connection: Connection, made_at: str, actor: str) -> None:
    restores.note(connection, "sending paused", actor, "This may be a trial copy.")
    keys.suspend(connection)
    sessions.end_all(connection)
    distrust(connection, made_at, actor)
    # The rule may have been ended since, and the backup may now be the only copy.
    retention.end_dropping(connection, actor, "A restored box drops nothing until the rule is set again.")
    for lease in owners.every(connection).values():
        owners.release(connection, lease.run)


@contextmanager
def _restorable(source: Path, progress: Progress) -> Iterator[tuple[zipfile.ZipFile, Manifest, list[Table]]]:
    with archive.open_checked(source, progress) as (backup, manifest):
        if manifest.schema not in schema.revisions():
            raise archive.newer(source, f"release {manifest.release}, schema {manifest.schema}")
        tables = schema.tables_at(manifest.schema)
        if {t.name: t.c.keys() for t in tables} != {name: t.columns for name, t in manifest.tables.items()}:
            raise DataError(f"{source} does not hold the tables of its schema, {manifest.schema}.")
        yield backup, manifest, tables


def _require_empty(database: Database, source: Database | Connection) -> None:
    if not schema.is_empty(source):
        raise ConfigError(
            f"{database} is not empty, and a restore overwrites nothing. "
            "Use a new data folder or database, on which the service has not been started."
        )


def _give_back_space(database: Database) -> None:
    """After a full disk, SQLite rolls back only at the next read."""
    with suppress(UnavailableError):
        schema.is_empty(database)


def _place(backup: zipfile.ZipFile, member: str, path: Path, modified: int, undo: ExitStack) -> None:
    """A file that is already there may stay, as when only the database moves."""
    with backup.open(member) as source:
        if path.exists():
            with path.open("rb") as present:
                while block := source.read(BLOCK_BYTES):
                    if block != present.read(len(block)):
                        break
                if block or present.read(1):
                    raise ConfigError(f"{path} differs from the backup's. Restore into a new data folder.")
            return
        for folder in reversed(path.parents):
            if not folder.exists():
                folder.mkdir()
                undo.callback(folder.rmdir)
        with atomic_write(path) as file:
            shutil.copyfileobj(source, file, BLOCK_BYTES)
    undo.callback(path.unlink)
    os.utime(path, ns=(modified, modified))


def _load(
    connection: Connection,
    backup: zipfile.ZipFile,
    manifest: Manifest,
    tables: list[Table],
    progress: Progress,
) -> None:
    done, total = 0, sum(table.rows for table in manifest.tables.values())
    for table in tables:
        for number in range(manifest.tables[table.name].blocks):
            progress(done, total, f"Restoring {table.name}")
            block = msgspec.msgpack.decode(backup.read(archive.block_name(table.name, number)))
            bulk.write(connection, table, block)
            done += len(block)
        bulk.continue_numbering(connection, table)
