"""A NIRscan on USB or a UART, kept connected and shared among requests."""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict
from typing import Any, TextIO

import structlog

from specsort.acquisition.instrument import Host, Instrument, ScanRequest, State
from specsort.acquisition.nirscan.examination import examine_nirscan
from specsort.acquisition.nirscan.settings import NirscanSettings
from specsort.acquisition.nirscan.turns import Turns
from specsort.errors import UnavailableError
from specsort.findings import Finding
from specsort.ingest import Arrival
from specsort.records import Result
from specsort.store import arrivals, audit, references
from specsort.store.columns import new_id, timestamp
from specsort_drivers.nirscan import Device, WhiteReference, connect, find_transports, measure
from specsort_drivers.nirscan.errors import LinkError
from specsort_drivers.nirscan.transports import Transport
from specsort_models.errors import DataError, InstrumentError, SpecsortError

_CHECK_SECONDS = 1.0

log = structlog.get_logger(__name__)


class Nirscan(Instrument[NirscanSettings]):
    Settings = NirscanSettings

    def __init__(self, name: str, settings: NirscanSettings, service: Host) -> None:
        super().__init__(name, settings, service)
        self.interval_seconds = settings.interval_seconds
        self._repeated_by: str | None = None
        self._turns = Turns()
        self._device: Device | None = None
        self._white: WhiteReference | None = None
        self._facts: dict[str, Any] = {}
        self._activity: str | None = "Connecting."
        # The first lasts until the device answers again, the second until a scan succeeds.
        self._unreachable: str | None = None
        self._failure: str | None = None

    @classmethod
    def examine(cls, settings: NirscanSettings, traffic: TextIO | None) -> Iterator[Finding]:
        return examine_nirscan(settings, traffic)

    def transports(self) -> Sequence[Transport]:
        return find_transports(self.settings.port)

    def place(self, label: str | None) -> None:
        """Called in a request's turn, before it scans: a simulator puts its sample on the window."""

    def state(self) -> State:
        white, activity = self._white, self._activity
        fault = self._unreachable or (None if activity else self._failure)
        details = {
            "reference": "white" if white else "factory",
            "reference_age_seconds": round(white.age_seconds) if white else None,
            "interval_seconds": self.interval_seconds,
            "repeated_by": self._repeated_by,
            "waiting": self._turns.waiting,
        }
        return State(
            status="fault" if fault else "busy" if activity else "connected",
            message=fault or activity,
            reference_at=timestamp(white.taken_at) if white else None,
            details=self._facts | details,
        )

    def run(self) -> None:
        last_scan, pause = -float("inf"), 0.0
        try:
            while not self.stopping.wait(pause):
                with suppress(InstrumentError, UnavailableError):  # the state says what is wrong
                    with self._turn(None, however_long=True) as device:
                        self._facts |= asdict(device.health())
                    actor = self._repeated_by
                    if self._until_due(last_scan) == 0 and actor == self._repeated_by:
                        last_scan = time.monotonic()
                        self._scan_unattended(actor)
                pause = _CHECK_SECONDS if self._unreachable else self._until_due(last_scan)
        finally:
            with self._turns.take(however_long=True):
                if self._device:
                    self._device.close()
                self._device = None

    def scan(self, request: ScanRequest) -> list[Result]:
        with self._turn("Scanning.") as device:
            # A repeat can arrive while its first attempt is still measuring.
            if earlier := arrivals.earlier_results(self.service.database, request.key, request.fingerprint):
                return earlier
            return self.service.ingest(self._measure(device, request))

    def repeat(self, seconds: float | None, actor: str) -> None:
        """The scans are the actor's, so they fill nobody else's sample."""
        # In this order, so that no scan starts without its name.
        self.interval_seconds = None
        self._repeated_by = actor if seconds else None
        self.interval_seconds = seconds

    def take_reference(self, request: ScanRequest) -> None:
        with self._turn("Taking a white reference.") as device:
            self.place("white")
            self._use(device, WhiteReference.take(device, self.settings.routine), request.actor)
            self._failure = None

    def use_factory_reference(self, actor: str) -> None:
        with self._turn(None) as device:
            self._use(device, None, actor)

    def _use(self, device: Device, white: WhiteReference | None, actor: str | None) -> None:
        action = "white reference taken" if white else "factory reference restored"
        serial = device.identity.serial
        with self.service.database.write() as connection:
            references.add(connection, serial, white)
            audit.record(connection, actor or self.name, action, self.name, serial=serial)
        self._white = white

    def _measure(self, device: Device, request: ScanRequest) -> Arrival:
        self.place(request.simulate)
        measurement = measure(device, self.settings.routine, self._white)
        self._failure = None
        file_name, original = measurement.raw_file()
        return self.arrival([measurement.spectrum], request, original=original, file_name=file_name)

    def _scan_unattended(self, actor: str | None) -> None:
        """Nobody can ask again for this spectrum, so it is held until the database takes it."""
        with self._turn("Scanning.", however_long=True) as device:
            arrival = self._measure(device, ScanRequest(actor, key=f"interval\n{new_id()}"))
        while True:
            try:
                self.service.ingest(arrival)
            except UnavailableError as error:
                self._failure = f"Scanning waits until the last spectrum is stored. {error}"
                if self.service.stopping.wait(_CHECK_SECONDS):
                    raise
            else:
                self._failure = None
                return

    def _until_due(self, last_scan: float) -> float:
        """Seconds to rest: until the next scan, or the next check if that is sooner."""
        if (interval := self.interval_seconds) is None:
            return _CHECK_SECONDS
        return min(max(last_scan + interval - time.monotonic(), 0), _CHECK_SECONDS)

    @contextmanager
    def _turn(self, activity: str | None, *, however_long: bool = False) -> Iterator[Device]:
        """The device, answering and for the caller alone."""
        with self._turns.take(however_long=however_long):
            if self.stopping.is_set():
                raise UnavailableError("The service is stopping.")
            self._activity = activity or self._activity
            try:
                yield self._answering_device()
            except LinkError as error:
                self._drop()
                if self._unreachable != str(error):
                    log.warning("instrument unreachable", instrument=self.name, reason=str(error))
                self._unreachable = str(error)
                raise
            except (InstrumentError, DataError) as error:
                # Settings that do not suit the unit are not the caller's fault either.
                self._failure = str(error)
                raise InstrumentError(str(error)) from error
            finally:
                self._activity = None

    def _answering_device(self) -> Device:
        if self._device:
            with suppress(LinkError):
                self._device.check_identity()
                return self._device
            self._drop()
        self._device = self._connect()
        self._unreachable = self._failure = None
        return self._device

    def _connect(self) -> Device:
        settings = self.settings
        with ExitStack() as unless_ready:
            device = connect(self.transports(), serial=settings.serial, timeout=settings.timeout_seconds)
            unless_ready.callback(device.link.transport.close)
            try:
                configuration = device.configuration_for(settings.routine)
                self._white = references.latest(self.service.database, device.identity.serial)
            except SpecsortError as error:
                raise LinkError(str(error)) from error
            unless_ready.pop_all()
        identity = device.identity
        self._facts = {"serial": identity.serial, "device": identity.model, "firmware": identity.version}
        self._facts |= {"connection": device.link.transport.name, "configuration": str(configuration)}
        log.info("instrument connected", instrument=self.name, device=str(identity))
        return device

    def _drop(self) -> None:
        """Without waiting on a dead link: the lamp is switched off on connecting again."""
        if self._device:
            self._device.link.transport.close()
        self._device = None
