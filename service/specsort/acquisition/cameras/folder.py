"""A folder that a camera's own software records into. Each capture is classified once, as it grows."""

import hashlib
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from pydantic import Field

from specsort.acquisition.cameras.base import CameraInstrument, CameraSettings
from specsort.acquisition.cameras.capture_run import CaptureRun
from specsort.acquisition.instrument import Host, State, UnreadableFile
from specsort.acquisition.volume import Volume
from specsort.findings import Finding
from specsort.imaging.options import SortingOptions
from specsort.imaging.radiometry import Radiometry
from specsort.imaging.sorter import needed_references
from specsort.settings import FilePath
from specsort.store import captures, instrument_names
from specsort.store.columns import new_id
from specsort.store.database import Connection, Row
from specsort.store.models import ModelVersion
from specsort_drivers.specim import Cube, find_captures
from specsort_drivers.specim.capture import dropped_frames, header_warnings
from specsort_drivers.specim.growing import GrowingCapture, files_of, signature_of
from specsort_models.errors import DataError, InstrumentError

# So many captures are looked at in one round, the oldest first.
_AT_A_TIME = 32
_UNSTORED_OBJECTS = 2000


class CaptureFolderSettings(CameraSettings):
    folder: FilePath
    # How long a capture must rest to count as finished, and how long its header or references may take.
    settle_seconds: float = Field(default=2.0, ge=0.02, le=600)
    patience_seconds: float = Field(default=60.0, ge=0.02)


class _Refusal(NamedTuple):
    """A capture that failed is tried again when its files or the model change."""

    reason: str
    files: list[Path]
    circumstances: object


class SpecimFolder(CameraInstrument[CaptureFolderSettings]):
    Settings = CaptureFolderSettings

    def __init__(self, name: str, settings: CaptureFolderSettings, service: Host) -> None:
        super().__init__(name, settings, service)
        self._watching = True
        self._taken: dict[Path, str] = {}
        self._waiting: dict[Path, GrowingCapture] = {}
        self._refused: dict[Path, _Refusal] = {}

    @classmethod
    def examine(cls, settings: CaptureFolderSettings, traffic: TextIO | None) -> Iterator[Finding]:
        found = _captures_in(settings.folder)
        yield Finding("ok", f"{settings.folder} holds {len(found):,} captures.")
        if found:
            try:
                latest = settings.open(found[-1])
            except DataError as error:
                yield Finding("warning", f"The latest capture cannot be used. {error}")
            else:
                yield Finding("ok", f"The latest, {latest.name}, can be read.")
                yield from (Finding("warning", warning) for warning in latest.warnings)

    @property
    def running(self) -> bool:
        return self._watching

    def start(self, *, record: bool | None = None) -> None:
        self._watching = True

    def stop(self) -> None:
        self._watching = False

    def state(self) -> State:
        unreadable = [
            UnreadableFile(path=path.relative_to(self.settings.folder).as_posix(), reason=refusal.reason)
            for path, refusal in list(self._refused.items())[-200:]
        ]
        return super().state().model_copy(update={"unreadable": unreadable})

    def run(self) -> None:
        had_model = None
        volume = Volume(self.service.database, self.name, self.settings.folder)
        while not self.stopping.is_set():
            if (has_model := self._active_version() is not None) != had_model:
                self._taken, had_model = self._done_with(has_model), has_model
            began = time.monotonic()
            try:
                new = self._new_captures(volume) if self._watching else []
                self._fault = None
            except InstrumentError as error:
                new, self._fault = [], str(error)
            # A large folder is looked through less often, so that watching it stays cheap.
            pause = max(self.settings.settle_seconds / 4, 0 if new else 20 * (time.monotonic() - began))
            for path in new[:_AT_A_TIME]:
                self._try(path)
            self.stopping.wait(pause)

    def _done_with(self, has_model: bool) -> dict[Path, str]:
        """Each capture's signature. One that came before its model is taken again once that is there."""
        rows = captures.newest(self.service.database, instrument=self.name)
        latest = {Path(row.path): row for row in reversed(rows)}
        return {path: row.signature for path, row in latest.items() if row.model_version or not has_model}

    def _new_captures(self, volume: Volume) -> list[Path]:
        present = _captures_in(self.settings.folder)
        volume.check(lambda: bool(present))
        new = [path for path in present if self._taken.get(path) != signature_of(path)]
        self._waiting = {path: self._waiting[path] for path in new if path in self._waiting}
        self._refused = {
            path: refusal
            for path in new
            if (refusal := self._refused.get(path))
            and refusal.circumstances == self._circumstances(refusal.files)
        }
        return [path for path in new if path not in self._refused]

    def _circumstances(self, files: list[Path]) -> object:
        return [*map(signature_of, files), self._active_version()]

    def _active_version(self) -> int | None:
        return self.service.models.active(self.settings.model) if self.settings.model else None

    def _try(self, path: Path) -> None:
        settings, files = self.settings, files_of(path, self.settings.reference_files())
        circumstances, version = self._circumstances(files), self.model_version()
        try:
            if version is None and self._active_version():
                raise DataError(f"It waits for a version of {settings.model} that can be loaded.")
            if path not in self._waiting:
                timing = {"settle": settings.settle_seconds, "patience": settings.patience_seconds}
                self._waiting[path] = GrowingCapture(
                    path, settings.mounting(), settings.reference_files(), **timing
                )
            wanted = needed_references(version.model) if version else frozenset()
            if self._going and self._waiting[path].ready(wanted):
                self._take(self._waiting.pop(path), version)
        except DataError as error:
            self._waiting.pop(path, None)
            self._refused[path] = _Refusal(str(error), files, circumstances)

    @property
    def _going(self) -> bool:
        return self._watching and not self.stopping.is_set()

    def _take(self, capture: GrowingCapture, version: ModelVersion | None) -> None:
        cube = capture.cube
        first_line, digest = _hash(cube, 1), _hash(cube, 16)
        alike = captures.newest(self.service.database, instrument=self.name, first_line=first_line)
        original = next((row for row in alike if row.digest == digest), None)
        if original and (original.model_version or not version or _is_copy(original, cube.path)):
            self._note_again(original, cube.path)
            return
        # One that was interrupted, or has grown since, keeps its id and model, so no object is stored twice.
        begun = original or next(
            (r for r in alike if r.path == str(cube.path) and (not r.digest or r.lines < cube.lines)), None
        )
        if begun and begun.model_version:
            version = self.model_version(begun.model_version) or version
        radiometry = version and Radiometry.of(cube, capture.references, self.settings)
        sorting = self._sorting(version, radiometry, cube.path.stem) if version and radiometry else None
        run = CaptureRun(self, begun.id if begun else new_id(), cube.info, sorting)
        run.capture_id, run.warnings = run.id, list(capture.references.warnings)
        run.source = instrument_names.identity(self.service.database, self.name)
        run.cut = list(begun.cut_objects or []) if begun else []
        run.ended_before = original is not None
        if begun and (begun.judged_late or (version and not begun.model_version)):
            run.measured_at = begun.created_at
        with self.service.database.write() as connection:
            if not begun:
                self._add_row(connection, run, cube, first_line)
            captures.update(
                connection,
                run.id,
                path=str(cube.path),
                state="recording",
                message=None,
                signature=None,
                digest=None,
                model_version=version and version.version,
                judged_late=run.measured_at is not None,
            )
        self.latest, self._info = run, cube.info
        self._follow(capture, run)

    def _follow(self, capture: GrowingCapture, run: CaptureRun) -> None:
        path, outcome = (
            capture.path,
            dict[str, Any](state="stopped", message="It was not read to its end yet."),
        )
        try:
            with closing(capture.blocks(run.shows_object)) as blocks:
                for block in blocks:
                    if not self._going:
                        return
                    run.counts.add(block)
                    run.classify(block)
                    run.delivery.drain(self.service.stopping, down_to=_UNSTORED_OBJECTS)
            run.finish()
            run.counts.dropped = dropped_frames(path)
            run.warnings += header_warnings(Cube.open(path), run.counts.dropped)
            # It is kept, so it must stay true should a model come that cannot judge this capture.
            waits = self.settings.model and not run.version
            about = (
                [f"It waits for a model {self.settings.model} that suits it."]
                if waits
                else self._model_warnings()
            )
            message = " ".join([*run.warnings, *about]) or None
            outcome = {
                "state": "complete",
                "message": message,
                "signature": capture.signature,
                "digest": _hash(capture.cube, 16),
            }
        except DataError as error:
            outcome = {"state": "failed", "message": str(error)}
            raise
        finally:
            run.ended.set()
            counts = {
                "lines": run.counts.lines,
                "dropped": run.counts.dropped,
                "objects": run.delivery.stored.total() + run.passed_over,
            }
            captures.update(self.service.database, run.id, cut_objects=run.cut, **outcome, **counts)
        self._taken[path] = capture.signature

    def _add_row(self, connection: Connection, run: CaptureRun, cube: Cube, first_line: str) -> None:
        captures.add(
            connection,
            id=run.id,
            instrument=self.name,
            name=cube.path.stem,
            path=str(cube.path),
            first_line=first_line,
            samples=cube.info.columns,
            bands=cube.info.bands,
            simulated=cube.info.simulated or self.settings.simulated,
            options=self.settings.model_dump(mode="json", include=set(SortingOptions.model_fields)),
        )

    def _note_again(self, original: Row, path: Path) -> None:
        """The same capture, touched, moved or copied. A copy is looked at again after a restart."""
        if not _is_copy(original, path):
            captures.update(self.service.database, original.id, path=str(path), signature=signature_of(path))
        self._taken[path] = signature_of(path)


def _is_copy(original: Row, path: Path) -> bool:
    return original.path != str(path) and Path(original.path).exists()


def _captures_in(folder: Path) -> list[Path]:
    """Oldest first."""
    if not folder.is_dir():
        raise InstrumentError(f"{folder} is not there. Check that the share is connected.")
    return sorted(find_captures(folder), key=signature_of)


def _hash(cube: Cube, lines: int) -> str:
    """Of so many lines spread over the cube, and of its length unless that is one. Noise makes it unique."""
    return hashlib.sha256(cube.spread(lines).data).hexdigest()[:32] + (f" {cube.lines}" if lines > 1 else "")
