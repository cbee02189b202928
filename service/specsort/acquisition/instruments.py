"""The service's instruments: built from the settings, and each kept running on a thread."""

import threading
from collections.abc import Iterator
from importlib import metadata
from typing import TYPE_CHECKING, Any

import structlog

from specsort.acquisition.instrument import Instrument, InstrumentSettings, State
from specsort.errors import ConfigError, NotFoundError
from specsort.settings import Settings, check_table
from specsort_models.errors import SpecsortError

if TYPE_CHECKING:
    from specsort.service import Service

ENTRY_POINTS = "specsort.instruments"
_RETRY_SECONDS = 2.0
_STOP_SECONDS = 30.0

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
    def __init__(self, service: "Service") -> None:
        self._stopping = service.stopping
        self._instruments: dict[str, Instrument[Any]] = {}
        self._threads: list[threading.Thread] = []
        self._crashes: dict[str, str] = {}
        for name, kind, settings in configured(service.settings):
            self.add(kind(name, settings, service))

    def add(self, instrument: Instrument[Any]) -> None:
        """Take on one more, before `start`."""
        self._instruments[instrument.name] = instrument

    def __iter__(self) -> Iterator[Instrument[Any]]:
        return iter(self._instruments.values())

    def __getitem__(self, name: str) -> Instrument[Any]:
        if name not in self._instruments:
            raise NotFoundError(f"There is no instrument named {name!r}; declare it in specsort.toml.")
        return self._instruments[name]

    def state(self, name: str) -> State:
        crash = self._crashes.get(name)
        return State(status="fault", message=crash) if crash else self[name].state()

    def start(self) -> None:
        for instrument in self:
            thread = threading.Thread(
                target=self._keep_running, args=[instrument], name=instrument.name, daemon=True
            )
            self._threads.append(thread)
            thread.start()

    def close(self) -> None:
        self._stopping.set()
        for thread in self._threads:
            thread.join(_STOP_SECONDS)

    def _keep_running(self, instrument: Instrument[Any]) -> None:
        logged = None
        while not self._stopping.is_set():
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
            self._stopping.wait(_RETRY_SECONDS)
