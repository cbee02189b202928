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

    def protection(self, connection: Connection) -> Protection:
        return Protection(connection, self.confirmation() or Confirmed(0), self._open_samples)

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
        folder, times = usable_folder(self.settings), [row.created_at for row in rows]
        name = f"specsort-{self._state.id}-{kind}-{min(times)[:10]}-{secrets.token_hex(4)}.zip"
        archive_files.remove_drafts(folder, self._state.id)
        require_room(folder, size, self.settings)
        with archive_files.writing(path := folder / name, self.pace) as writer:
            fill(writer)
        facts = {"kind": kind, "count": len(rows), "oldest": min(times), "newest": max(times)}
        try:
            with self.write() as connection:
                audit.record(connection, ACTOR, "archive written", "retention", file=name, **facts)
                return archives.add_file(connection, name=name, size=path.stat().st_size, **facts)
        except Exception:
            path.unlink(missing_ok=True)  # nothing rests on it yet, and each new try would add another
            raise

    def _beat(self, source: Database | Connection) -> None:
        if not retention.beat(source, self._holder, self._state.set_at):
            raise CalledOffError
        self._beaten = time.monotonic()


def require_room(folder: Path, size: int, settings: Settings) -> None:
    """Measurements come first on a disk that they share."""
    needed = size + _RESERVE_BYTES * (folder.stat().st_dev == settings.data_dir.stat().st_dev)
    if (free := shutil.disk_usage(folder).free) < needed:
        raise ConflictError(
            f"{folder} has {free / 1e6:,.0f} MB free, and needs {needed / 1e6:,.0f} MB. Make room."
        )
