"""The service's outputs: each kept running by one replica, and what a manager can do with them."""

import functools
import threading
from contextlib import ExitStack, closing, suppress

import structlog

from specsort.chores import Chore
from specsort.errors import ConflictError, NotFoundError, UnavailableError
from specsort.outputs.courier import Courier
from specsort.outputs.kinds import configured, exposures
from specsort.outputs.sender import TEST, OutputSettings, SendError
from specsort.outputs.states import PAUSED, OutputState, state
from specsort.records import Event
from specsort.settings import Settings
from specsort.store import audit, feed, outputs, restores
from specsort.store.columns import new_id, timestamp
from specsort.store.database import Database
from specsort.store.leases import SEATS, Leases, Report

TURN_SECONDS = 1.0
_STOP_SECONDS = 5.0

log = structlog.get_logger(__name__)


class Outputs:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._seats = database, settings.data_dir / SEATS / "outputs"
        self._settings = {name: configured(settings, name) for name in settings.outputs}
        self._couriers: dict[str, Courier] = {}
        self._running = ExitStack()

    def start(self) -> None:
        """Before anything is measured, since a new output begins at the feed's end."""
        with suppress(UnavailableError):
            self._enrol()
            for name in outputs.retire_others(self._database, self._settings):
                log.warning(
                    "output is no longer in the settings; it keeps its place in the feed", output=name
                )
        if self._settings and restores.pause(self._database):
            log.warning(PAUSED)
        for name, settings in self._settings.items():
            for exposure in exposures(settings):
                log.warning(exposure, output=name)
        if self._settings:
            leases = Leases(self._database, self._seats, lambda _: Report({}))
            self._running.callback(leases.close)
            self._running.callback(self._stop_couriers)
            keeper = Chore("outputs", lambda: self._take_turn(leases), TURN_SECONDS, threading.Event())
            self._running.callback(keeper.close)
            keeper.start()

    def close(self) -> None:
        self._running.close()

    def states(self) -> list[OutputState]:
        # On a full disk, a new output has no row yet.
        enrolled = outputs.in_use(self._database) if self._settings else ()
        return [self.state(name) for name in self._settings if name in enrolled]

    def state(self, name: str) -> OutputState:
        return state(self._database, name, self._named(name))

    def send_test(self, name: str, actor: str) -> str | None:
        """Send an event of the type `test`, ahead of any backlog. Returns why it failed, if it did."""
        settings = self._named(name)
        event = Event(id=new_id(), type=TEST, created_at=timestamp(), data={"output": name, "by": actor})
        with self._database.write() as connection:
            audit.record(connection, actor, "output tested", name, event=event["id"])
        try:
            with closing(settings.open(None)) as sender:
                sender.send(event)
                sender.unconfirmed(0)
        except SendError as error:
            return str(error)
        self._hurry(name)
        return None

    def replay(self, name: str, since: str, actor: str, reason: str | None) -> OutputState:
        """Send the events from that time on again. It never passes over one that is still waiting."""
        types = self._named(name).types
        cursor = feed.cursor_at(self._database, since)  # a long search must not hold the writers' turn
        if not (count := feed.backlog(self._database, cursor, types)):
            raise ConflictError(f"There are no events for {name} from that time on.")
        with self._database.write() as connection:
            outputs.move(connection, name, min(cursor, outputs.get(connection, name).progress.cursor))
            audit.record(connection, actor, "output replayed", name, reason, since=since, events=count)
        self._hurry(name)
        return self.state(name)

    def skip(self, name: str, event_id: str, actor: str, reason: str) -> OutputState:
        """Give up the event at which an output is stuck."""
        types = self._named(name).types
        with self._database.write() as connection:
            progress = outputs.get(connection, name).progress
            page = feed.after(connection, progress.cursor, 1, types)
            if not progress.failing_since or [event["id"] for _, event in page.entries] != [event_id]:
                raise ConflictError(f"{name} is not stuck at that event.")
            [(cursor, event)] = page.entries
            outputs.move(connection, name, cursor)
            facts = {"event": event_id, "type": event["type"], "sample": event["data"].get("sample")}
            audit.record(connection, actor, "output skipped an event", name, reason, **facts)
        self._hurry(name)
        return self.state(name)

    def _named(self, name: str) -> OutputSettings:
        if name not in self._settings:
            raise NotFoundError(f"There is no output named {name!r}; declare it in specsort.toml.")
        return self._settings[name]

    def _hurry(self, name: str) -> None:
        if courier := self._couriers.get(name):
            courier.hurry()

    def _enrol(self) -> None:
        for name in self._settings.keys() - outputs.in_use(self._database):
            if outputs.enrol(self._database, name):
                self._settings[name].prepare()

    def _stop_couriers(self) -> None:
        for courier in self._couriers.values():
            courier.stop()
        for courier in self._couriers.values():
            courier.join(_STOP_SECONDS)

    def _take_turn(self, leases: Leases) -> None:
        """A courier that has lost its lease stops by itself."""
        self._enrol()
        if restores.pause(self._database):
            return
        # No instrument's name holds a colon.
        names = {f"output:{name}": name for name in self._settings}
        for lease in names.keys() - leases.turn(names):
            name = names[lease]
            if name not in self._couriers or not self._couriers[name].is_alive():
                may_send = functools.partial(leases.holds, lease)
                self._couriers[name] = Courier(name, self._settings[name], self._database, may_send)
                self._couriers[name].start()
