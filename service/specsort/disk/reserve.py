"""A file that keeps some room beside SQLite's, since a retention rule has to write before it frees any."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from specsort.store.database import FULL_BYTES, Database
from specsort_models.atomic_write import atomic_write

# SQLite's log can take half of it, and what is left must not count as full.
_BYTES = 4 * FULL_BYTES
# Hidden, so that no backup holds it.
_NAME = ".reserve"


def keep(database: Database, while_under: float) -> None:
    """Make it if fewer bytes than that are free, and yet enough to spare."""
    with suppress(OSError):
        if (path := _path(database)) and not path.exists() and 3 * _BYTES <= _free(path) < while_under:
            with atomic_write(path) as file:
                file.write(os.urandom(_BYTES))  # zeros take no room on a disk that compresses


def spend(database: Database) -> None:
    """Give its room to the database, if the disk is full."""
    with suppress(OSError):
        if (path := _path(database)) and _free(path) < FULL_BYTES:
            path.unlink()


def _path(database: Database) -> Path | None:
    return database.file and database.file.resolve().with_name(_NAME)


def _free(path: Path) -> int:
    return shutil.disk_usage(path.parent).free
