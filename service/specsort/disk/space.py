"""Free space and the days left, as /health, /metrics, the dashboard and `doctor` all give them."""

import shutil
import time
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field

from specsort.disk import trend
from specsort.store import sizes
from specsort.store.database import FULL_BYTES, Database

LOW_BYTES = 2**30
_FEW_DAYS = 30
_MOST_DAYS_SHOWN = 3650
_CURE = "Free some space, enlarge the disk, or archive old records to another with a retention rule."

Status = Literal["ok", "low", "full"]


class Space(BaseModel):
    """Of the data folder's disk, or that of SQLite's file if it will be full sooner."""

    status: Status
    message: str
    free_bytes: int = Field(description="With the space in SQLite's file that new records will use.")
    total_bytes: int
    bytes_a_day: int | None = Field(description="How fast the disk has filled in the last 30 days.")
    days_left: float | None = Field(description="null while the disk is not filling.")
    database_bytes: int | None


class _Disk(NamedTuple):
    free: int
    total: int
    is_full: bool


def measure(data_dir: Path, database: Database | None) -> Space:
    """Without a database, only of the data folder, which need not exist yet."""
    size, now = sizes.of(database) if database else None, time.time()
    notes = trend.read(data_dir, now)
    elsewhere = database is not None and not database.is_sqlite
    server_is_full = database is not None and sizes.is_still_full(database)
    found = []
    for name, disk in _disks(data_dir, database, size).items():
        rate = trend.bytes_a_day(notes.get(name, []), (now, disk.free))
        days = 0 if disk.is_full or server_is_full else round(disk.free / rate, 1) if rate else None
        status, message = _judge(disk, days, server_is_full)
        if elsewhere and not server_is_full:
            message += " This is the data folder's disk; watch the Postgres server's too."
        found.append(
            Space(
                status=status,
                message=message,
                free_bytes=disk.free,
                total_bytes=disk.total,
                bytes_a_day=rate,
                days_left=days,
                database_bytes=size.used if size else None,
            )
        )
    return min(found, key=_urgency)


def is_full(data_dir: Path, database: Database) -> bool:
    """Whether `measure` would say so, with less work."""
    return any(disk.is_full for disk in _disks(data_dir, database).values()) or sizes.is_still_full(database)


def note(data_dir: Path, database: Database) -> None:
    if size := sizes.of(database):
        free = {name: disk.free for name, disk in _disks(data_dir, database, size).items()}
        trend.note(data_dir, free, time.time())


def _disks(data_dir: Path, database: Database | None, size: sizes.Size | None = None) -> dict[str, _Disk]:
    folder = next(path for path in (data_dir, *data_dir.absolute().parents) if path.exists())
    if database is None or database.file is None:
        return {"data": _disk(folder, 0)}
    home, reusable = database.file.resolve().parent, size.reusable if size else 0
    if home.stat().st_dev == folder.stat().st_dev:
        return {"data": _disk(folder, reusable)}
    return {"data": _disk(folder, 0), "database": _disk(home, reusable)}


def _disk(folder: Path, reusable: int) -> _Disk:
    """Free pages do not help a disk that is full: a commit goes to SQLite's log first."""
    usage = shutil.disk_usage(folder)
    return _Disk(usage.free + reusable, usage.total, usage.free < FULL_BYTES)


def _judge(disk: _Disk, days: float | None, server_is_full: bool) -> tuple[Status, str]:
    if server_is_full or disk.is_full:
        whose = "The Postgres server's" if server_is_full else "The"
        cure = "Free some space there; even a retention rule needs a little." if server_is_full else _CURE
        return "full", (
            f"{whose} disk is full, so measurements cannot be stored. {cure} "
            "The service then goes on by itself, and takes the files that wait in watched folders."
        )
    free = f"{disk.free / 1e9:,.1f} GB" if disk.free >= 1e9 else f"{disk.free / 1e6:.0f} MB"
    text = f"{free} are free{'' if days is None else f', enough for {_duration(days)}'}."
    if disk.free < LOW_BYTES or (days is not None and days < _FEW_DAYS):
        return "low", f"Only {text} A full disk stops all measuring. {_CURE}"
    return "ok", text


def _duration(days: float) -> str:
    if days > _MOST_DAYS_SHOWN:
        return "over 10 years"
    return "a day or less" if days < 2 else f"about {int(days):,} days"


def _urgency(space: Space) -> tuple[int, float, int]:
    days = float("inf") if space.days_left is None else space.days_left
    return ("full", "low", "ok").index(space.status), days, space.free_bytes
