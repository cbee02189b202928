"""A box's link to its hub: one thread that checks in, follows the hub's instructions and forwards records."""

import random
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Literal

import structlog
from pydantic import BaseModel, Field

from specsort.client import ServiceError
from specsort.disk import space
from specsort.edge import copies, lost_standards, worklists
from specsort.edge.assigned import AssignedModels
from specsort.edge.forwarder import Forwarder
from specsort.edge.hub_client import RELEASE, HubClient
from specsort.edge.messages import (
    CHECK_IN_SECONDS,
    PROTOCOL,
    AssignedModel,
    BoxDisk,
    BoxReport,
    Instructions,
)
from specsort.edge.model_use import describe
from specsort.edge.standing import take_back
from specsort.errors import UnavailableError
from specsort.settings import Settings
from specsort.standards.judges import Judges
from specsort.store.columns import timestamp
from specsort.store.database import Database
from specsort.store.models import Models
from specsort.store.protection import Confirmed
from specsort_models.errors import SpecsortError

_IDLE_SECONDS = 0.5
_FIRST_PAUSE_SECONDS = 0.25
_LONGEST_PAUSE_SECONDS = 15.0
_STOP_SECONDS = 5.0
_NEEDS_A_PERSON = {400, 401, 403, 404, 409}

Status = Literal["connecting", "connected", "offline", "rejected"]

log = structlog.get_logger(__name__)


class LinkState(BaseModel):
    hub: str
    box: str | None = Field(description="This box's name there.")
    status: Status = Field(description="rejected: the hub answers, but not to this key, name or release.")
    message: str | None
    last_contact: str | None
    backlog: int = Field(description="Records that have not been sent.")
    oldest_waiting: str | None
    refused: int | None = Field(description="Records that the hub would not take; its box list says why.")
    models: list[AssignedModel]


class Link:
    def __init__(
        self,
        settings: Settings,
        database: Database,
        models: Models,
        judges: Judges,
        stopping: threading.Event,
        instruments: Callable[[], list[dict[str, Any]]],
    ) -> None:
        self._database, self._judges = database, judges
        self._stopping, self._instruments = stopping, instruments
        self._hub, self._data_dir = HubClient(settings), settings.data_dir
        self._forwarder = Forwarder(database, models, self._hub)
        self._assigned = AssignedModels(database, models, self._hub)
        self._condition: tuple[Status, str | None] = "connecting", None
        self._instructions: Instructions | None = None
        self._last_contact: str | None = None
        self._check_in_at = float("-inf")
        self._thread = threading.Thread(target=self._run, name="link", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        """A batch that is under way is not waited for: sending it again does no harm."""
        self._stopping.set()
        if self._thread.is_alive():
            self._thread.join(_STOP_SECONDS)
        self._save_marks()
        self._forwarder.close()
        self._hub.close()

    def state(self) -> LinkState:
        (backlog, oldest), (status, message) = self._forwarder.backlog(), self._condition
        return LinkState(
            hub=self._hub.url,
            box=self._instructions.box if self._instructions else None,
            status=status,
            message=message,
            last_contact=self._last_contact,
            backlog=backlog,
            oldest_waiting=oldest,
            refused=self._instructions.refused if self._instructions else None,
            models=self._assigned.states,
        )

    def confirmed(self) -> Confirmed | None:
        """What the hub has. None unless it has just said so, as it may have been restored meanwhile."""
        return self._forwarder.confirmed() if self._condition[0] == "connected" else None

    def _run(self) -> None:
        pause = _FIRST_PAUSE_SECONDS
        while not self._stopping.is_set():
            try:
                busy = self._step()
            except Exception as error:
                self._judges.informed.set()
                self._note_failure(error)
                self._check_in_at = float("-inf")
                # At random, so that a hub which comes back is not met by all its boxes at once.
                self._stopping.wait(random.uniform(0.5, 1) * pause)
                pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
            else:
                if self._condition[0] != "connected":
                    log.info("connected to the hub", hub=self._hub.url)
                self._condition, pause = ("connected", None), _FIRST_PAUSE_SECONDS
                self._stopping.wait(0 if busy else _IDLE_SECONDS)

    def _step(self) -> bool:
        if time.monotonic() >= self._check_in_at:
            self._check_in()
        if sent := self._forwarder.send_next():
            self._last_contact = timestamp()
        return sent

    def _check_in(self) -> None:
        copies.require_alone(self._database, self._hub, CHECK_IN_SECONDS, self._stopping)
        self._save_marks()
        self._forwarder.confirm_marks()  # first, or a restored hub would hear that it lacks nothing
        self._instructions = instructions = self._hub.check_in(self._report())
        self._last_contact = timestamp()
        with suppress(UnavailableError):  # a box whose disk is full stores no result either
            take_back(self._database, instructions.standing)
            if lost_standards.note(self._database, instructions.standardised):
                self._judges.expire()
            worklists.follow(self._database, instructions.worklist)
        self._judges.informed.set()
        self._forwarder.note_refusals(instructions)
        news = self._assigned.follow(instructions.models)
        for refused in instructions.retry:
            self._forwarder.retry(refused)
        self._check_in_at = time.monotonic() + (
            _IDLE_SECONDS if news or instructions.retry else CHECK_IN_SECONDS
        )

    def _report(self) -> BoxReport:
        backlog, oldest = self._forwarder.backlog()
        return BoxReport(
            protocol=PROTOCOL,
            release=RELEASE,
            backlog=backlog,
            oldest_waiting=oldest,
            open_samples=self._forwarder.open_samples(),
            worklist=worklists.mark(self._database),
            disk=BoxDisk(**space.measure(self._data_dir, self._database).model_dump()),
            instruments=[describe(self._database, self._judges, each) for each in self._instruments()],
            models=self._assigned.states,
        )

    def _save_marks(self) -> None:
        with suppress(UnavailableError):  # a box whose disk is full still empties its outbox
            self._forwarder.save_marks()

    def _note_failure(self, error: Exception) -> None:
        expected = isinstance(error, SpecsortError)
        rejected = isinstance(error, ServiceError) and error.status in _NEEDS_A_PERSON
        before, message = self._condition, str(error) if expected else repr(error)
        self._condition = "rejected" if rejected else "offline", message
        if self._condition != before and not self._stopping.is_set():
            log.warning("nothing reaches the hub", hub=self._hub.url, reason=message, exc_info=not expected)
