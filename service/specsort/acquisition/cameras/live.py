"""A camera that the service drives. A plug-in for another make supplies `open_camera` and nothing else."""

import threading
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import TypeVar

from pydantic import Field

from specsort.acquisition.cameras.base import CameraInstrument, CameraSettings, CameraView
from specsort.acquisition.cameras.recording import Recording, close_interrupted
from specsort.acquisition.cameras.run import Run
from specsort.acquisition.cameras.worker import Worker
from specsort.acquisition.instrument import Host, ScanRequest
from specsort.errors import ConflictError, UnavailableError
from specsort.imaging.radiometry import Radiometry
from specsort.records import Result
from specsort.store import captures
from specsort.store.columns import new_id
from specsort_drivers.specim import Camera, FrameInfo
from specsort_drivers.specim.recording import Recorder
from specsort_drivers.specim.reference_files import Kind, ReferenceFiles
from specsort_drivers.specim.references import REFERENCE_LINES, take_dark, take_frames
from specsort_drivers.specim.stage import Stage, StageSettings
from specsort_models.errors import InstrumentError, SpecsortError

_PING_SECONDS = 2.0
_PATIENCE_SECONDS = 60.0


class LiveSettings(CameraSettings):
    autostart: bool = False
    record: bool = True
    record_lines: int | None = Field(default=None, ge=1)
    keep_free_gb: float = Field(default=2.0, ge=0)
    reference_lines: int = Field(default=REFERENCE_LINES, ge=1, le=400)
    stage: StageSettings | None = None


@dataclass(frozen=True)
class _PreparedRun:
    run: Run
    recording: Recording | None


Settings = TypeVar("Settings", bound=LiveSettings)


class LiveCamera(CameraInstrument[Settings]):
    """Its own thread only receives lines; one worker classifies them and another records them."""

    def __init__(self, name: str, settings: Settings, service: Host) -> None:
        super().__init__(name, settings, service)
        self.can_scan = settings.stage is not None
        self._folder = service.data_dir / "cameras" / name
        self._references = ReferenceFiles(self._folder)
        self._camera: Camera | None = None
        self._recording: Recording | None = None
        self._prepared: _PreparedRun | None = None
        self._notes: list[str] = []
        # Held while the camera is used or a run is prepared, but not during a run.
        self._turn = threading.RLock()
        # Whether to record in the run that starts by itself on connecting; None if none does.
        self._resume = settings.record if settings.autostart and not settings.stage else None

    @abstractmethod
    def open_camera(self) -> Camera:
        """Connect and set up, or raise InstrumentError. It is tried again every few seconds."""

    def run(self) -> None:
        try:
            close_interrupted(self.service, self.name)
            with self._connected() as camera:
                self._start_by_itself()
                self._serve(camera)
        except SpecsortError as error:
            self._fault = str(error)
            raise

    def start(self, *, record: bool | None = None) -> None:
        self._begin(self.settings.record if record is None else record)

    def stop(self) -> None:
        self._resume = None
        with self._turn:
            run = self.latest
        if run:
            run.stopping.set()
            run.ended.wait(_PATIENCE_SECONDS)

    def scan(self, request: ScanRequest) -> list[Result]:
        if not self.settings.stage:
            raise ConflictError(
                f"{self.name} has no stage to scan with; start it, and it runs until stopped."
            )
        if self.model_version() is None:
            raise ConflictError(f"{self.name} has no model to use; start it instead, to record a capture.")
        run = self._begin(self.settings.record, held=True)
        run.ended.wait()
        if self._fault or run.stopping.is_set() or self.stopping.is_set():
            raise InstrumentError(self._fault or "The scan was stopped.")
        if not run.held:
            raise InstrumentError(
                "The scan found no object. Check the sample's place, the lamp and the threshold."
            )
        results = self.service.ingest(run.arrival(run.held, request=request))
        with suppress(UnavailableError):  # the results are stored, and must be answered
            captures.update(self.service.database, run.id, objects=len(results))
        return results

    def take_reference(self, request: ScanRequest) -> None:
        self.take_camera_reference("dark")
        self.take_camera_reference("white")

    def take_camera_reference(self, kind: Kind) -> None:
        with self._idle_camera() as camera:
            take = take_dark if kind == "dark" else take_frames
            reference = take(camera, self.settings.reference_lines)
            self._references.put(kind, replace(reference, info=self._described(camera)))
            self._notes = list(camera.warnings)

    def view(self) -> CameraView:
        view, recording = super().view(), self._recording
        shown = {
            "live": True,
            "references": dict(self._references.times),
            "warnings": self._notes + view.warnings,
        }
        if recording:
            shown |= {"recording": recording.state, "recording_message": recording.message}
        return view.model_copy(update=shown)

    @contextmanager
    def _connected(self) -> Iterator[Camera]:
        with ExitStack() as connection:
            with self._turn:
                camera = connection.enter_context(closing(self.open_camera()))
                self._info = self._described(camera)
                self._notes = camera.warnings + self._references.load(
                    camera.info, self.settings.reference_files()
                )
                self._camera, self._fault = camera, None
            try:
                yield camera
            finally:
                with self._turn:
                    self._camera, prepared, self._prepared = None, self._prepared, None
                if prepared:
                    self._end(prepared, "The camera was lost before its first line.")

    def _described(self, camera: Camera) -> FrameInfo:
        return replace(camera.info, simulated=camera.info.simulated or self.settings.simulated)

    @contextmanager
    def _idle_camera(self) -> Iterator[Camera]:
        if not self._turn.acquire(timeout=_PATIENCE_SECONDS):
            raise ConflictError(f"{self.name} is busy. Try again.")
        try:
            if self._camera is None:
                raise InstrumentError(self._fault or f"{self.name} is not connected yet.")
            if self.running:
                raise ConflictError(f"{self.name} is running; stop it first.")
            yield self._camera
        finally:
            self._turn.release()

    def _start_by_itself(self) -> None:
        try:
            with self._turn:
                # Somebody may have started it since it connected.
                if self._resume is not None and not self.running:
                    self._begin(self._resume, insist=True)
        except SpecsortError as error:
            self._fault = f"It could not start: {error}"

    def _begin(self, record: bool, *, held: bool = False, insist: bool = False) -> Run:
        """Prepare a run and hand it to the camera's thread. `insist` does without a recording that fails."""
        with self._idle_camera() as camera:
            info, run_id, version = self._described(camera), new_id(), self.model_version()
            if version is None and self.settings.model and self.service.models.active(self.settings.model):
                # Raises why it cannot be loaded or moved.
                version = self.service.ingest.judges.get(self.name, self.settings.model)
            name = f"{self.name}_{datetime.now(UTC):%Y-%m-%d_%H-%M-%S}_{run_id[-4:]}"
            references = self._references.references.checked(info)
            radiometry = Radiometry(info, references, self.settings)
            sorting = self._sorting(version, radiometry, name) if version else None
            if sorting and info.rate and (managed := sorting[1].lines_per_second()) < info.rate:
                raise ConflictError(
                    f"The model {self.settings.model} manages {managed:,.0f} lines/s here, but the "
                    f"camera sends {info.rate:,.0f}. Lower the rate, bin the pixels, or use a lighter recipe."
                )
            run, recording = Run(self, run_id, info, sorting), None
            run.warnings, run.held = list(references.warnings), [] if held else None
            try:
                if record:
                    recorder = Recorder(
                        self._folder / name, info, references, int(self.settings.keep_free_gb * 1e9)
                    )
                    recording = Recording(
                        self.service, self.name, run, recorder, self.settings, self.settings.record_lines
                    )
            except SpecsortError as error:
                if not insist:
                    raise
                run.warnings.append(f"This run is not recorded. {error}")
            self._resume = None if self.settings.stage else record
            self.latest, self._recording, self._fault = run, recording, None
            self._prepared = _PreparedRun(run, recording)
            return run

    def _serve(self, camera: Camera) -> None:
        waited = 0.0
        while not self.stopping.wait(0.05):
            with self._turn:
                prepared, self._prepared = self._prepared, None
                if (waited := waited + 0.05) > _PING_SECONDS and not prepared:
                    waited = 0
                    camera.ping()
            if prepared:
                self._acquire(camera, prepared)

    def _acquire(self, camera: Camera, prepared: _PreparedRun) -> None:
        run, failure = prepared.run, None
        try:
            with ExitStack() as parts:
                parts.callback(run.finish)
                worker = parts.enter_context(closing(Worker(f"{self.name} classifier", run.classify)))
                stage = self.settings.stage and parts.enter_context(closing(Stage(self.settings.stage)))
                for block in parts.enter_context(closing(stage.scan(camera) if stage else camera.blocks())):
                    run.counts.add(block)
                    run.counts.unclassified += worker.offer(block)
                    if prepared.recording:
                        prepared.recording.offer(block)
                    if worker.error or run.stopping.is_set() or self.stopping.is_set():
                        break
            if worker.error:
                raise worker.error
        except Exception as error:
            failure = self._fault = str(error)
            raise
        finally:
            self._end(prepared, failure)

    def _end(self, prepared: _PreparedRun, failure: str | None) -> None:
        try:
            if prepared.recording:
                prepared.recording.close(failure)
        finally:
            prepared.run.ended.set()
