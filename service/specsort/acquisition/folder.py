"""Instruments that export to a folder. Each measurement is taken from it exactly once."""

import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated, ClassVar, TextIO

import structlog
from pydantic import AfterValidator, Field

from specsort.acquisition.editions import Edition, Editions
from specsort.acquisition.export_clock import ExportClock
from specsort.acquisition.instrument import Host, Instrument, InstrumentSettings, State, UnreadableFile
from specsort.acquisition.keeper import Keeper
from specsort.acquisition.volume import Volume
from specsort.errors import UnavailableError
from specsort.findings import Finding
from specsort.records import Result
from specsort.settings import FilePath
from specsort.store import instrument_names, ledger
from specsort_drivers.exports.nirscan_gui import NirscanGui
from specsort_drivers.exports.scanner import MAX_FILE_BYTES, Export, FolderScanner, signature_of
from specsort_drivers.exports.software import ExportSoftware, MicroLab, ThermoResult
from specsort_drivers.exports.tables import Reading, Table, read_export
from specsort_drivers.exports.wholeness import Doubt, doubt_about, ends_line, is_text
from specsort_drivers.formats import ReadOptions, read_all
from specsort_models.errors import DataError, IncompleteFileError, InstrumentError, LimitError
from specsort_models.spectra import describe_axis
from specsort_models.units import Floats, parse_x_unit, parse_y_unit

_UNREADABLE_SHOWN = 200
_ROWS_SHOWN = 3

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
        self._clock = ExportClock(settings.settle_seconds / 2)
        self._unreadable: dict[str, tuple[Export, str]] = {}
        self._state = State(status="connected")
        self._editions = Editions(settings.settle_seconds)
        self._model_axis: Floats | None = None
        self._usual_axis: Floats | None = None
        # Why the database takes nothing during this poll.
        self._outage: str | None = None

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
        database, folder = self.service.database, self.settings.folder
        identity = instrument_names.identity(database, self.name)
        scanner = FolderScanner(folder, self.software.ignores, ledger.signatures(database, identity))
        keeper = Keeper(self, identity, self.software, lambda each: self._parse(each.export, each.content))
        volume = Volume(database, self.name, folder)
        self._usual_axis = keeper.last_text_axis()
        self._editions.drop_doubtful()
        while not self.stopping.is_set():
            self._outage = None
            try:
                exports = scanner.poll()
                with suppress(UnavailableError):
                    volume.check(lambda: bool(FolderScanner(folder, self.software.ignores, {}).poll()))
            except OSError as error:
                advice = "Check that the share is connected; files are taken when it returns."
                self._state = State(status="fault", message=f"{folder}: {error.strerror}. {advice}")
            except InstrumentError as error:
                self._state = State(status="fault", message=str(error))
            else:
                self._clock.polled()
                self._take_all(scanner, keeper, exports)
                self._state = self._report(scanner)
            self._store_due(keeper)
            self.stopping.wait(self.settings.settle_seconds / 2)

    def on_taken(self, path: str, results: list[Result]) -> None:
        log.info("file taken", instrument=self.name, path=path, spectra=len(results))

    def _take_all(self, scanner: FolderScanner, keeper: Keeper, exports: list[Export]) -> None:
        for export in self._settled(exports):
            if self.stopping.is_set():
                return
            try:
                if self._read(export, keeper):
                    scanner.mark_handled(export)
            except DataError as error:
                self._list_unreadable(export, str(error))
                scanner.mark_handled(export)
            except OSError as error:  # a lock or a permission can end without the file changing
                self._list_unreadable(export, f"The file cannot be opened: {error.strerror}.")
            self._store_due(keeper)
        for edition in self._editions.release(exports):
            scanner.mark_handled(edition.export)
            self._learn_axis(edition)
        self._store_due(keeper)

    def _settled(self, exports: list[Export]) -> Iterator[Export]:
        """Oldest first, and of twins the preferred one first."""
        steady_by = time.monotonic() - self.settings.settle_seconds
        measurements: dict[str, list[Export]] = {}
        for export in sorted(exports, key=lambda export: (export.signature[1], export.path)):
            if export.steady_since <= steady_by and not self._editions.has_read(export):
                measurements.setdefault(self.software.stem(export.path), []).append(export)
        for files in measurements.values():
            yield from sorted(files, key=lambda export: self.software.preference(export.path))

    def _read(self, export: Export, keeper: Keeper) -> bool:
        """Add the file to the editions. False where it must still be watched."""
        if export.signature[0] > MAX_FILE_BYTES:
            raise LimitError(f"The file is larger than {MAX_FILE_BYTES >> 20} MiB.")
        content = export.location.read_bytes()
        if signature_of(export.location) != export.signature or not self._editions.supersede(export, content):
            return False
        self._store_due(keeper)
        reading = self._parse(export, content, keeper.table_at(export.path))
        edition = Edition(
            export, content, self._clock.written_at(export), reading, self._doubt(content, reading)
        )
        is_added = self._editions.add(edition)
        if edition.doubt is Doubt.CUT_OFF and self._model_axis is not None:
            x, unit = reading.parts[0].x, reading.parts[0].x_unit
            raise IncompleteFileError(
                f"{export.path.rpartition('/')[2]}: the file is cut off. It covers {describe_axis(x, unit)}, "
                f"and the model's spectra cover {describe_axis(self._model_axis, unit)}."
            )
        if is_handled := is_added and not self._editions.has_read(export):
            self._learn_axis(edition)
        return is_handled

    def _parse(self, export: Export, content: bytes, before: Table | None = None) -> Reading:
        return read_export(content, export.path.rpartition("/")[2], self._options, before)

    def _doubt(self, content: bytes, reading: Reading) -> Doubt:
        if reading.table:
            is_whole = ends_line(content) or ends_line(reading.table.text)
            return Doubt.NONE if is_whole else Doubt.UNPROVEN
        if not self._outage:
            with suppress(UnavailableError):
                version = self.model_version()
                self._model_axis = version.model.x if version else None
        return doubt_about(content, reading.parts[0], self._model_axis, self._usual_axis)

    def _learn_axis(self, edition: Edition) -> None:
        if not edition.reading.table and is_text(part := edition.reading.parts[0]):
            self._usual_axis = part.x

    def _store_due(self, keeper: Keeper) -> None:
        """While the database is away the editions stay due, and files are still read."""
        while self._editions.due and not self._outage:
            edition = self._editions.due[0]
            try:
                results, passed_over = keeper.keep(edition)
            except UnavailableError as error:
                self._outage = str(error)
            except DataError as error:
                self._list_unreadable(edition.export, str(error))
            else:
                self._list_rows(edition.export, passed_over)
                if results:
                    self.on_taken(edition.export.path, results)
            finally:
                if not self._outage:  # after any other error too, or one file would block the rest
                    self._editions.stored()

    def _list_rows(self, export: Export, reasons: list[str]) -> None:
        if reasons:
            count = f"All but {len(reasons)} of its rows were stored."
            self._list_unreadable(export, " ".join([count, *reasons[-_ROWS_SHOWN:]]))
        else:
            self._unreadable.pop(export.path, None)

    def _list_unreadable(self, export: Export, reason: str) -> None:
        if self._unreadable.get(export.path, (None, None))[1] != reason:
            log.warning("file not taken", instrument=self.name, path=export.path, reason=reason)
        self._unreadable[export.path] = export, reason

    def _report(self, scanner: FolderScanner) -> State:
        shown = []
        for path, (export, reason) in list(self._unreadable.items())[-_UNREADABLE_SHOWN:]:
            if export.location.exists():
                shown.append(UnreadableFile(path=path, reason=reason))
            else:
                del self._unreadable[path]
                self._editions.drop_cut_off(path)
        shown += [UnreadableFile(path=path, reason=reason) for path, reason in scanner.closed_folders.items()]
        count = len(self._unreadable) + len(scanner.closed_folders)
        return State(
            status="fault" if self._outage else "connected",
            message=self._outage,
            unreadable=shown,
            details={"unreadable_count": count},
        )


class Cary630(FolderInstrument):
    software = MicroLab()


class Antaris2(FolderInstrument):
    software = ThermoResult()


class NirscanFolder(FolderInstrument):
    software = NirscanGui()
