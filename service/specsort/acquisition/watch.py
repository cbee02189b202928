"""Put on the feed what comes about without a request: a sample's expiry, and an instrument's state."""

import threading
from contextlib import suppress

import structlog

from specsort.acquisition import bench
from specsort.acquisition.instruments import Instruments
from specsort.errors import UnavailableError
from specsort.lab import announcing
from specsort.store import checks, feed

_TURN_SECONDS = 1.0

log = structlog.get_logger(__name__)


class Watch:
    def __init__(self, instruments: Instruments) -> None:
        self._instruments, self._host = instruments, instruments.host
        self._thread = threading.Thread(target=self._run, name="watch", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        self._host.stopping.set()
        if self._thread.is_alive():
            self._thread.join()

    def turn(self) -> None:
        announcing.expiries(self._host.database)
        for instrument in self._instruments:
            if instrument.name not in self._instruments.elsewhere and self._has_changed(instrument.name):
                shown = bench.view(self._instruments, instrument).model_dump(mode="json")
                announcing.instrument_state(self._host.database, shown)

    def _has_changed(self, name: str) -> bool:
        with self._host.database.read() as connection:
            told, now = feed.last_gist(connection, "instrument.state", name), checks.status(connection, name)
        return told != announcing.condition(self._instruments.state(name).status, now.overdue)

    def _run(self) -> None:
        while not self._host.stopping.wait(_TURN_SECONDS):
            try:
                with suppress(UnavailableError):  # the next turn finds the same to do
                    self.turn()
            except Exception:
                log.exception("expiries and instruments' states were not put on the feed")
