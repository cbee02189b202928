"""What the service asks of a line-scan instrument, live or not."""

from abc import abstractmethod
from dataclasses import replace
from typing import Literal, TypeVar

from pydantic import BaseModel

from specsort.acquisition.cameras.run import Counts, Run
from specsort.acquisition.instrument import Host, Instrument, InstrumentSettings, State
from specsort.errors import ConflictError
from specsort.imaging.options import SortingOptions
from specsort.imaging.radiometry import Radiometry
from specsort.imaging.sorter import Sorter
from specsort.store.models import ModelVersion
from specsort_drivers.specim import FrameInfo


class CameraSettings(InstrumentSettings, SortingOptions):
    pass


class CameraView(BaseModel):
    """Counts and objects are those of the latest run."""

    id: str
    live: bool = False
    simulated: bool
    running: bool
    message: str | None
    warnings: list[str]
    model: str | None
    model_version: int | None
    run: str | None
    capture_id: str | None
    rate: float | None
    samples: int | None
    bands: int | None
    references: dict[Literal["dark", "white"], str | None] = {"dark": None, "white": None}
    recording: Literal["off", "on", "stopped"] = "off"
    recording_message: str | None = None
    counts: Counts
    objects: dict[str, int]


Settings = TypeVar("Settings", bound=CameraSettings)


class CameraInstrument(Instrument[Settings]):
    def __init__(self, name: str, settings: Settings, service: Host) -> None:
        super().__init__(name, settings, service)
        self.latest: Run | None = None
        self._info: FrameInfo | None = None
        self._fault: str | None = None

    @abstractmethod
    def start(self, *, record: bool | None = None) -> None: ...

    @abstractmethod
    def stop(self) -> None: ...

    def take_camera_reference(self, kind: Literal["dark", "white"]) -> None:
        raise ConflictError(f"{self.name} takes its references in its own software.")

    @property
    def running(self) -> bool:
        return self.latest is not None and not self.latest.ended.is_set()

    def view(self) -> CameraView:
        run, info = self.latest, self._info
        return CameraView(
            id=self.name,
            simulated=self.settings.simulated or bool(info and info.simulated),
            running=self.running,
            message=self._fault,
            warnings=[
                *(run.warnings if run else []),
                *self._model_warnings(),
                *(run.sorter.warnings if run and run.sorter else []),
            ],
            model=self.settings.model,
            model_version=run.version.version if run and run.version else None,
            run=run and run.id,
            capture_id=run and run.capture_id,
            rate=info and info.rate,
            samples=info and info.columns,
            bands=info and info.bands,
            counts=replace(run.counts) if run else Counts(),
            objects=run.delivery.stored if run else {},
        )

    def state(self) -> State:
        view = self.view()
        busy = self.latest is not None and not self.latest.ended.is_set()
        details = {"camera": True, **view.model_dump(include={"counts", "recording", "warnings"})}
        return State(
            status="fault" if view.message else "busy" if busy else "connected",
            message=view.message or (view.recording_message if view.recording == "stopped" else None),
            reference_at=view.references["white"] or view.references["dark"],
            details=details | {"version_in_use": view.model_version} if busy else details,
        )

    def _sorting(
        self, version: ModelVersion, radiometry: Radiometry, capture: str
    ) -> tuple[ModelVersion, Sorter]:
        return version, Sorter(version.model, radiometry, self.settings, capture)

    def _model_warnings(self) -> list[str]:
        run, name = self.latest, self.settings.model
        if run is None or run.ended.is_set():
            return []
        if run.version is None:
            return [f"There is no model{f' named {name}' if name else ''} to use, so nothing is classified."]
        active = self.service.models.last_active(run.version.name)
        if active not in (None, run.version.moved_from or run.version.version):
            return [f"This run keeps version {run.version.version}; the next one uses version {active}."]
        return []
