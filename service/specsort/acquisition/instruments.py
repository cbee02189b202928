"""The service's instruments: built from the settings, and each kept running by its owner."""

import random
import threading
from collections.abc import Iterator
from contextlib import suppress
from importlib import metadata
from typing import Any

import structlog
from pydantic import BaseModel

from specsort.acquisition.instrument import Host, Instrument, InstrumentSettings, State
from specsort.acquisition.renaming import follow_renames
from specsort.errors import ConfigError, NotFoundError, UnavailableError
from specsort.settings import Settings, check_table
from specsort.store.leases import SEATS, Leases, Report
from specsort_models.errors import SpecsortError

ENTRY_POINTS = "specsort.instruments"
_RETRY_SECONDS = 2.0
_STOP_SECONDS = 30.0
_TURN_SECONDS = 1.0


class OwnerReport(BaseModel):
    """What an owner tells the other services of an instrument."""

    owner: str = ""
    state: State
    view: dict[str, Any] | None = None


_UNCLAIMED = OwnerReport(
    state=State(status="fault", message="It starts once the database can be written to.")
)

log = structlog.get_logger(__name__)


def configured(settings: Settings) -> Iterator[tuple[str, type[Instrument[Any]], InstrumentSettings]]:
    """Each declared instrument's name, class and checked settings."""
    for name, table in settings.instruments.items():
        where, kinds = f"[instruments.{name}]", metadata.entry_points(group=ENTRY_POINTS)
        if str(table.get("kind")) not in kinds.names:
            raise ConfigError(f"{where}: kind must be one of: {', '.join(sorted(kinds.names))}.")
        kind: type[Instrument[Any]] = kinds[table["kind"]].load()
        yield name, kind, check_table(kind.Settings, table, where, settings.base)


class Instruments:
    def __init__(self, host: Host, settings: Settings) -> None:
        self.host = host
        self._instruments: dict[str, Instrument[Any]] = {}
        self._threads: dict[str, threading.Thread] = {}
        self._crashes: dict[str, str] = {}
        self._keeper: threading.Thread | None = None
        # The present name for every name that one has had, since older samples go by those.
        self._names: dict[str, str] = {}
        # Those that another replica drives. It is replaced, not changed, so any thread may read it.
        self.elsewhere: dict[str, OwnerReport] = {}
        for name, kind, its_settings in configured(settings):
            self.add(kind(name, its_settings, host))

    def add(self, instrument: Instrument[Any]) -> None:
        """Take on one more, before `start`."""
        self._instruments[instrument.name] = instrument

    def __iter__(self) -> Iterator[Instrument[Any]]:
        return iter(self._instruments.values())

    def __getitem__(self, name: str) -> Instrument[Any]:
        if (name := self._names.get(name, name)) not in self._instruments:
            raise NotFoundError(f"There is no instrument named {name!r}; declare it in specsort.toml.")
        return self._instruments[name]

    def driven(self, name: str) -> Instrument[Any]:
        """The instrument, for a request that only its owner can carry out."""
        if report := self.elsewhere.get(self[name].name):
            where = f"Another replica drives it ({report.owner}). Send the request there, or try again."
            raise UnavailableError(f"{name}: {where if report.owner else report.state.message}")
        return self[name]

    def state(self, name: str) -> State:
        report = self.elsewhere.get(name := self[name].name)
        return report.state if report else self._own_state(name)

    def reports(self) -> list[dict[str, Any]]:
        """Each one's name, settings and state, for a hub."""
        return [{**dict(each.settings), **dict(self.state(each.name)), "id": each.name} for each in self]

    def start(self) -> None:
        if self._instruments:
            leases = Leases(self.host.database, self.host.data_dir / SEATS, self._report)
            self.elsewhere = dict.fromkeys(self._instruments, _UNCLAIMED)
            try:
                self._take_turn(leases)
            except ConfigError:
                leases.close()
                raise
            self._keeper = threading.Thread(target=self._keep, args=[leases], name="leases", daemon=True)
            self._keeper.start()

    def close(self) -> None:
        self.host.stopping.set()
        if self._keeper:
            self._keeper.join()

    def _own_state(self, name: str) -> State:
        crash = self._crashes.get(name)
        return State(status="fault", message=crash) if crash else self[name].state()

    def _report(self, name: str) -> Report:
        state, view = self._own_state(name), self[name].view()
        report = OwnerReport(state=state, view=view.model_dump(mode="json") if view else None)
        # An instrument at fault may be plugged into the machine that is asking for it.
        return Report(report.model_dump(mode="json", exclude={"owner"}), yields=state.status == "fault")

    def _keep(self, leases: Leases) -> None:
        # Uneven turns, so that each waiting replica gets its chance at an instrument that is at fault.
        while not self.host.stopping.wait(random.uniform(0.8, 1.2) * _TURN_SECONDS):
            try:
                self._take_turn(leases)
            except Exception:
                log.exception("the instruments' leases were not renewed")
        for instrument in self:
            instrument.stopping.set()
        for thread in self._threads.values():
            thread.join(_STOP_SECONDS)
        leases.close()

    def _take_turn(self, leases: Leases) -> None:
        with suppress(UnavailableError):  # a running instrument goes on, and keeps what it measures
            if not self._names:
                self._names = follow_renames(self.host.database, {each.name: each.settings for each in self})
            before, others = self.elsewhere, leases.turn(self._instruments.keys())
            self.elsewhere = {name: OwnerReport(**its.report, owner=its.name) for name, its in others.items()}
            for name, instrument in self._instruments.items():
                if report := self.elsewhere.get(name):
                    instrument.stopping.set()
                    if before.get(name, _UNCLAIMED).owner != report.owner:
                        log.info("instrument driven elsewhere", instrument=name, owner=report.owner)
                elif name not in self._threads or not self._threads[name].is_alive():
                    instrument.stopping.clear()
                    self._threads[name] = threading.Thread(
                        target=self._keep_running, args=[instrument], name=name, daemon=True
                    )
                    self._threads[name].start()

    def _keep_running(self, instrument: Instrument[Any]) -> None:
        logged = None
        while not instrument.stopping.is_set():
            self._crashes.pop(instrument.name, None)
            try:
                instrument.run()
            except Exception as error:
                expected = isinstance(error, SpecsortError | OSError)
                message = self._crashes[instrument.name] = str(error) if expected else repr(error)
                if message != logged:
                    log.error(
                        "instrument stopped",
                        instrument=instrument.name,
                        reason=message,
                        exc_info=not expected,
                    )
                logged = message
            instrument.stopping.wait(_RETRY_SECONDS)
