"""The service's stored captures: finding and opening one."""

from pathlib import Path
from typing import NamedTuple

from specsort.errors import ArchiveError, ConflictError, NotFoundError
from specsort.imaging.options import SortingOptions
from specsort.imaging.radiometry import Radiometry
from specsort.store import archives, captures
from specsort.store.database import Database, Row
from specsort_drivers.specim import Cube


class StoredCapture(NamedTuple):
    row: Row
    cube: Cube
    radiometry: Radiometry


def finished_capture(database: Database, capture_id: str) -> Row:
    if (row := captures.get(database, capture_id)).state == "recording":
        raise ConflictError(f"{row.name} is still being recorded.")
    return row


def present_capture(database: Database, capture_id: str) -> Row:
    row = finished_capture(database, capture_id)
    if name := archives.recordings_away(database, [capture_id]).get(capture_id):
        raise ArchiveError(f"{row.name} is in the archive file {name}. Bring it back first.")
    return row


def open_stored(database: Database, data_dir: Path, capture_id: str) -> StoredCapture:
    row = present_capture(database, capture_id)
    options, path = SortingOptions.given(**row.options), data_dir / row.path
    if not path.is_file():
        raise NotFoundError(f"The files of {row.name} are no longer where they were recorded.")
    capture = options.open(path)
    return StoredCapture(row, capture.cube, Radiometry.of(capture.cube, capture.references, options))
