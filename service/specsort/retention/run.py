"""One run of the rule: what its steps share, and how they give way to measurements."""

import secrets
import shutil
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from specsort import archive_files
from specsort.archive_files import Kind, Writer
from specsort.errors import ConflictError
from specsort.retention.rule import Rule, usable_folder
from specsort.settings import Settings
from specsort.store import archives, audit, retention
from specsort.store.database import Connection, Database, Row
from specsort.store.protection import Confirmed, OpenSamples, Protection

ACTOR = "retention rule"
# What must stay free on the data folder's disk.
_RESERVE_BYTES = 256 * 2**20
_BEAT_SECONDS = 10.0
_WORK_SECONDS = 0.005
_REST_PER_WORK = 3
_LONGEST_REST_SECONDS = 0.2

# None while a box does not know what its hub has.
Confirmation = Callable[[], Confirmed | None]


class CalledOffError(Exception):
    """The service is stopping, the rule has changed, or another service has taken over."""


class Run:
    def __init__(
        self,
        settings: Settings,
        database: Database,
        stopping: threading.Event,
        confirmation: Confirmation,
        holder: str,
        state: Row,
    ) -> None:
        self.settings, self.database, self.rule = settings, database, Rule(**state.rule)
        self._stopping, self.confirmation, self._holder, self._state = stopping, confirmation, holder, state
        self._beaten = self._rested = time.monotonic()
        self.moved = Counter[Kind]()
        with database.read() as connection:
            self._open_samples = OpenSamples(connection)

    def protection(self, connection: Connection, kind: Kind) -> Protection:
        confirmed = self.confirmation() or Confirmed(0)
        return Protection(connection, confirmed, self._open_samples, dropping=self.rule.drops(kind))

    def pace(self) -> None:
        """Call it often, and outside any transaction. The run rests for most of the time."""
        if (worked := time.monotonic() - self._rested) >= _WORK_SECONDS:
            self._stopping.wait(min(_REST_PER_WORK * worked, _LONGEST_REST_SECONDS))
            self._rested = time.monotonic()
        if self._stopping.is_set():
            raise CalledOffError
        if time.monotonic() - self._beaten >= _BEAT_SECONDS:
            self._beat(self.database)

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction, if the rule still stands and this service still carries it out."""
        self.pace()
        with self.database.write() as connection:
            self._beat(connection)
            yield connection

    def archive(self, kind: Kind, rows: Sequence[Row], size: int, fill: Callable[[Writer], None]) -> int:
        """Write, check and list a file of about `size` bytes for these rows. Returns its serial number."""
        folder = self._connected_folder()
        name = f"specsort-{self._state.id}{name_part(kind, rows)}{secrets.token_hex(3)}.zip"
        archive_files.remove_drafts(folder, self._state.id)
        require_room(folder, size, self.settings)
        with archive_files.writing(path := folder / name, self.pace) as writer:
            fill(writer)
        try:
            return self.list_file(kind, rows, path)
        except Exception:
            path.unlink(missing_ok=True)  # nothing rests on it yet, and each new try would add another
            raise

    def list_file(self, kind: Kind, rows: Sequence[Row], path: Path) -> int:
        """The serial number of a checked file, which is listed if it is new."""
        times, size = [row.created_at for row in rows], path.stat().st_size
        facts = {"kind": kind, "count": len(rows), "oldest": min(times), "newest": max(times)}
        with self.write() as connection:
            if known := archives.number_of(connection, path.name):
                return known
            audit.record(connection, ACTOR, "archive written", "retention", file=path.name, **facts)
            return archives.add_file(connection, name=path.name, size=size, **facts)

    def _connected_folder(self) -> Path:
        """A share or volume that is not connected leaves an empty folder, whose files may not last."""
        folder = usable_folder(self.settings)
        if not is_asked_for(self._state):
            earlier = archives.names(self.database)
            if earlier and earlier.isdisjoint(path.name for path in folder.iterdir()):
                raise ConflictError(
                    f"{folder} has none of the earlier archive files. Connect its drive or share; "
                    "if it is the right folder, a manager can choose Run now."
                )
        return folder

    def _beat(self, source: Database | Connection) -> None:
        if not retention.beat(source, self._holder, self._state.set_at):
            raise CalledOffError
        self._beaten = time.monotonic()


def is_asked_for(state: Row) -> bool:
    """Whether a manager has set the rule, or asked for a run, since the last one."""
    return bool(not state.last_run or state.last_run["asked"] != state.asked)


def name_part(kind: Kind, rows: Sequence[Row]) -> str:
    """What every archive file of these rows has in its name."""
    return f"-{kind}-{min(row.created_at for row in rows)[:10]}-{rows[0].id[-4:]}"


def require_room(folder: Path, size: int, settings: Settings) -> None:
    """Measurements come first on a disk that they share."""
    needed = size + _RESERVE_BYTES * (folder.stat().st_dev == settings.data_dir.stat().st_dev)
    if (free := shutil.disk_usage(folder).free) < needed:
        raise ConflictError(
            f"{folder} has {free / 1e6:,.0f} MB free, and needs {needed / 1e6:,.0f} MB. Make room."
        )
