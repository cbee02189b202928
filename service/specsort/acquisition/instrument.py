"""What the service asks of every kind of instrument."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Generic, Literal, TextIO, TypeVar

from pydantic import BaseModel, ConfigDict

from specsort.errors import ConflictError, NotFoundError, UnusableModelError
from specsort.findings import Finding
from specsort.ingest import Arrival, Ingest
from specsort.records import Result
from specsort.settings import Name
from specsort.store.database import Database
from specsort.store.models import Models, ModelVersion
from specsort_models.spectra import Spectra


@dataclass(frozen=True)
class Host:
    """What an instrument gets of the service, as `self.service`."""

    ingest: Ingest
    models: Models
    database: Database
    data_dir: Path
    stopping: threading.Event


class InstrumentSettings(BaseModel):
    """An `[instruments.NAME]` table. Each kind adds its own fields."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    kind: str
    model: Name | None = None
    simulated: bool = False


class UnreadableFile(BaseModel):
    path: str
    reason: str


class State(BaseModel):
    status: Literal["connected", "busy", "fault"]
    # What is wrong, and how to mend it.
    message: str | None = None
    reference_at: str | None = None
    unreadable: list[UnreadableFile] = []
    # Whatever else this kind has to say.
    details: dict[str, Any] = {}


@dataclass(frozen=True)
class ScanRequest:
    actor: str | None = None
    sample: str | None = None
    # From the Idempotency-Key; pass both on to `Arrival`.
    key: str | None = None
    fingerprint: str | None = None
    # The class that a simulator should put in the beam.
    simulate: str | None = None


KindSettings = TypeVar("KindSettings", bound=InstrumentSettings)


class Instrument(ABC, Generic[KindSettings]):
    """Constructing one must not touch the hardware. Its methods block, and any thread may call them."""

    Settings: ClassVar[type[InstrumentSettings]]
    # The classes that `ScanRequest.simulate` may name.
    simulates: tuple[str, ...] = ()

    def __init__(self, name: str, settings: KindSettings, service: Host) -> None:
        self.name, self.settings, self.service = name, settings, service
        # Set when the service stops, or another replica has taken the instrument over.
        self.stopping = threading.Event()

    @cached_property
    def can_scan(self) -> bool:
        return type(self).scan is not Instrument.scan

    @abstractmethod
    def run(self) -> None:
        """Work on a thread of its own until `self.stopping` is set. After an exception it is run again."""

    @abstractmethod
    def state(self) -> State:
        """Answer at once, from memory."""

    def view(self) -> BaseModel | None:
        """What the kind's own routes show. Other replicas get it along with the state."""
        return None

    @classmethod
    def examine(cls, settings: KindSettings, traffic: TextIO | None) -> Iterator[Finding]:
        """Checks for `specsort doctor`, without a service. An error that is raised is shown as a problem.

        Where `traffic` is given, a kind that talks to a device logs a trial measurement's bytes there.
        """
        yield Finding("ok", "The settings are valid.")

    def scan(self, request: ScanRequest) -> list[Result]:
        raise ConflictError(f"{self.name} cannot be told to scan; start the measurement in its own software.")

    def take_reference(self, request: ScanRequest) -> None:
        raise ConflictError(f"{self.name} takes its references in its own software.")

    def model_version(self, number: int | None = None) -> ModelVersion | None:
        """A version of its model, by default the one that judges it, if there is one that can be loaded."""
        if (name := self.settings.model) is None:
            return None
        try:
            if number:
                return self.service.models.get(name, number)
            return self.service.ingest.judges.choose(self.name, name).version
        except (NotFoundError, UnusableModelError):
            return None

    def arrival(self, parts: list[Spectra], request: ScanRequest | None = None, **more: Any) -> Arrival:
        """Spectra of this instrument, ready for `service.ingest`."""
        if self.settings.simulated:
            parts = [part.replace(simulated=True) for part in parts]
        if request:
            more = {name: getattr(request, name) for name in ("actor", "sample", "key", "fingerprint")} | more
        return Arrival(parts, self.settings.model, self.name, **more)
