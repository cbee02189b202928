"""Put on the feed what comes about without a request: a sample's expiry, and an instrument's state."""

from specsort.acquisition import bench
from specsort.acquisition.instruments import Instruments
from specsort.chores import Chore
from specsort.lab import announcing
from specsort.store import checks, feed

_TURN_SECONDS = 1.0


class Watch:
    def __init__(self, instruments: Instruments) -> None:
        self._instruments, self._host = instruments, instruments.host
        self._chore = Chore("watch", self.turn, _TURN_SECONDS, self._host.stopping)

    def start(self) -> None:
        self._chore.start(at_once=False)  # the instruments are still connecting

    def close(self) -> None:
        self._chore.close()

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
