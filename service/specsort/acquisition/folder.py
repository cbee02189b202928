"""Instruments that export to a folder. Each measurement is taken from it exactly once."""

import hashlib
import itertools
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Annotated, ClassVar, TextIO

import numpy as np
import structlog
from pydantic import AfterValidator, Field

from specsort.acquisition.instrument import Host, Instrument, InstrumentSettings, State, UnreadableFile
from specsort.findings import Finding
from specsort.records import Result
from specsort.settings import FilePath
from specsort.store import ledger, spectra
from specsort.store.columns import timestamp
from specsort_drivers.exports import twins
from specsort_drivers.exports.nirscan_gui import NirscanGui
from specsort_drivers.exports.scanner import Export, FolderScanner, signature_of
from specsort_drivers.exports.software import ExportSoftware, MicroLab, ThermoResult
from specsort_drivers.exports.wholeness import looks_whole
from specsort_drivers.formats import ReadOptions, read_all, read_bytes
from specsort_models.errors import DataError, LimitError
from specsort_models.spectra import Spectra
from specsort_models.units import parse_x_unit, parse_y_unit

MAX_FILE_BYTES = 64 * 2**20
_UNREADABLE_SHOWN = 200
# A text file that may still be growing must stay unchanged for this many times the settling time.
_DOUBTFUL_WAIT = 10
# Enough history to find a twin, while a name that is used for every measurement stays cheap.
_RECENT_UNDER_ONE_STEM = 20
# File times come from a coarser clock than ours, and lag it by up to this many seconds.
_CLOCK_TICK = 0.01

log = structlog.get_logger(__name__)


class FolderSettings(InstrumentSettings):
    folder: FilePath
    x_unit: Annotated[str, AfterValidator(parse_x_unit)] | None = None
    y_unit: Annotated[str, AfterValidator(parse_y_unit)] | None = None
    pattern: str | None = None
    # How long a file must stay unchanged before it is read. The folder is polled twice in this time.
    settle_seconds: float = Field(default=1.0, ge=0.02, le=600)


class FolderInstrument(Instrument[FolderSettings]):
    Settings = FolderSettings
    software: ClassVar[ExportSoftware] = ExportSoftware()

    def __init__(self, name: str, settings: FolderSettings, service: Host) -> None:
        super().__init__(name, settings, service)
        self._options = self._read_options(settings)
        self._unreadable: dict[str, tuple[Export, str]] = {}
        self._state = State(status="connected")

    @classmethod
    def examine(cls, settings: FolderSettings, traffic: TextIO | None) -> Iterator[Finding]:
        scanner = FolderScanner(settings.folder, cls.software.ignores, {})
        exports = scanner.poll()
        yield Finding("ok", f"{settings.folder} holds {len(exports):,} files to take.")
        for path, reason in scanner.closed_folders.items():
            yield Finding("problem", f"{path}: {reason} Let this user read it.")
        if latest := max(exports, key=lambda export: export.signature[1], default=None):
            try:
                read_all(latest.location, cls._read_options(settings))
            except DataError as error:
                yield Finding("warning", f"The latest file cannot be used. {error}")
            else:
                yield Finding("ok", f"The latest, {latest.path}, can be read.")

    @classmethod
    def _read_options(cls, settings: FolderSettings) -> ReadOptions:
        x_unit = settings.x_unit or cls.software.x_unit
        return ReadOptions(x_unit=x_unit, y_unit=settings.y_unit, pattern=settings.pattern)

    def state(self) -> State:
        return self._state

    def run(self) -> None:
        known = ledger.signatures(self.service.database, self.name)
        scanner = FolderScanner(self.settings.folder, self.software.ignores, known)
        while not self.stopping.is_set():
            try:
                exports = scanner.poll()
            except OSError as error:
                advice = "Check that the share is connected; files are taken when it returns."
                self._state = State(
                    status="fault", message=f"{self.settings.folder}: {error.strerror}. {advice}"
                )
            else:
                self._take_all(scanner, exports)
                self._state = self._report(scanner)
            self.stopping.wait(self.settings.settle_seconds / 2)

    def on_taken(self, path: str, results: list[Result]) -> None:
        log.info("file taken", instrument=self.name, path=path, spectra=len(results))

    def _take_all(self, scanner: FolderScanner, exports: list[Export]) -> None:
        steady_by = time.monotonic() - self.settings.settle_seconds
        measurements: dict[str, list[Export]] = {}
        for export in sorted(exports, key=lambda export: (export.signature[1], export.path)):
            if export.steady_since <= steady_by:
                measurements.setdefault(self.software.stem(export.path), []).append(export)
        for files in measurements.values():
            for export in sorted(files, key=lambda export: self.software.preference(export.path)):
                if self.stopping.is_set():
                    return
                try:
                    if self._take(export):
                        self._unreadable.pop(export.path, None)
                        scanner.mark_handled(export)
                except DataError as error:
                    self._list_unreadable(export, str(error))
                    scanner.mark_handled(export)
                except OSError as error:  # a lock or a permission can end without the file changing
                    self._list_unreadable(export, f"The file cannot be opened: {error.strerror}.")

    def _take(self, export: Export) -> bool:
        """Store what is new in a file. False where it must wait."""
        if export.signature[0] > MAX_FILE_BYTES:
            raise LimitError(f"The file is larger than {MAX_FILE_BYTES >> 20} MiB.")
        content = export.location.read_bytes()
        if signature_of(export.location) != export.signature:
            return False
        sha256 = hashlib.sha256(content).hexdigest()
        entry = ledger.Entry(
            self.name, sha256, export.path, self.software.stem(export.path), *export.signature
        )
        earlier = ledger.arrival_with_content(self.service.database, entry)
        if earlier is None:
            name = export.path.rpartition("/")[2]
            parts = read_bytes(content, name, self._options)
            in_doubt = time.monotonic() - export.steady_since < _DOUBTFUL_WAIT * self.settings.settle_seconds
            version = self.model_version()
            if not looks_whole(name, content, parts, version.model.x if version else None) and in_doubt:
                return False
            parts, earlier = self._without_stored(parts, entry)
            if earlier is None:
                self._store(parts, content, entry, _written_at(export))
                return True
        ledger.note(self.service.database, entry, earlier)
        return True

    def _store(self, parts: list[Spectra], content: bytes, entry: ledger.Entry, written_at: str) -> None:
        arrival = self.arrival(
            parts,
            original=content,
            file_name=entry.path,
            written_at=written_at,
            key=f"export\n{self.name}\n{entry.sha256}",
            export=entry,
        )
        self.on_taken(entry.path, self.service.ingest(arrival))

    def _without_stored(self, parts: list[Spectra], entry: ledger.Entry) -> tuple[list[Spectra], str | None]:
        """The spectra that no file of this stem brought before; with none left, who has them."""
        may_have_grown = sum(map(len, parts)) > 1
        with self.service.database.read() as connection:
            history = ledger.under_stem(connection, entry, None if may_have_grown else _RECENT_UNDER_ONE_STEM)
            rows = spectra.of_arrivals(connection, {arrival_id for arrival_id, _ in history})
        # A file is no twin of its own earlier content, however alike: its name was used again.
        own = {arrival_id for arrival_id, path in history if path == entry.path}
        for arrival_id, its_rows in itertools.groupby(reversed(rows), lambda row: row.arrival_id):
            for _, stored in spectra.regroup(its_rows):
                parts = [rest for part in parts if (rest := self._rest(part, stored, arrival_id in own))]
            if not parts:
                return [], arrival_id
        return parts, None

    def _rest(self, part: Spectra, stored: Spectra, same_file: bool) -> Spectra | None:
        seen = (
            twins.repeated(part, stored)
            if same_file
            else twins.twinned(part, stored, self.software.twin_tolerance)
        )
        return None if seen.all() else part[np.flatnonzero(~seen)] if seen.any() else part

    def _list_unreadable(self, export: Export, reason: str) -> None:
        if self._unreadable.get(export.path) != (export, reason):
            log.warning("file not taken", instrument=self.name, path=export.path, reason=reason)
        self._unreadable[export.path] = export, reason

    def _report(self, scanner: FolderScanner) -> State:
        shown = []
        for path, (export, reason) in list(self._unreadable.items())[-_UNREADABLE_SHOWN:]:
            if export.location.exists():
                shown.append(UnreadableFile(path=path, reason=reason))
            else:
                del self._unreadable[path]
        shown += [UnreadableFile(path=path, reason=reason) for path, reason in scanner.closed_folders.items()]
        count = len(self._unreadable) + len(scanner.closed_folders)
        return State(status="connected", unreadable=shown, details={"unreadable_count": count})


def _written_at(export: Export) -> str:
    """The file's own time or, where its PC's clock is ahead, when it was first seen as it is."""
    seen = time.time() - (time.monotonic() - export.steady_since)
    return timestamp(datetime.fromtimestamp(max(min(export.signature[1] / 1e9 + _CLOCK_TICK, seen), 0), UTC))


class Cary630(FolderInstrument):
    software = MicroLab()


class Antaris2(FolderInstrument):
    software = ThermoResult()


class NirscanFolder(FolderInstrument):
    software = NirscanGui()
