"""Make the models that the hub assigns the active ones on this box."""

import hashlib
import time
from contextlib import suppress

import structlog

from specsort.edge.hub_client import HubClient
from specsort.edge.messages import AssignedModel, Assignment
from specsort.errors import UnavailableError
from specsort.store import boxes
from specsort.store.database import Database
from specsort.store.models import Models, find_unmoved
from specsort_models.errors import DataError, ModelFileError, SpecsortError

_ACTOR = "hub"
_BAD_FILE_PAUSE_SECONDS = 60

log = structlog.get_logger(__name__)


class AssignedModels:
    def __init__(self, database: Database, models: Models, hub: HubClient) -> None:
        self._database, self._models, self._hub = database, models, hub
        self.states: list[AssignedModel] = []
        # By digest: when the file may be fetched again, and what was wrong with it.
        self._bad_files: dict[str, tuple[float, str]] = {}

    def follow(self, assignments: list[Assignment]) -> bool:
        """Whether any state changed. A model that fails leaves the earlier version active."""
        states = [self._state(assigned) for assigned in assignments]
        names = {state.name for state in states if self._models.active(state.name)}
        if names != boxes.own_assignments(self._database):
            with suppress(UnavailableError):  # a box whose disk is full still empties its outbox
                boxes.note_own_assignments(self._database, names)
        before, self.states = self.states, states
        for state in self.states:
            if state.message and state not in before:
                log.error("assigned model not taken", model=state.name, reason=state.message)
        return self.states != before

    def _state(self, assigned: Assignment) -> AssignedModel:
        again_at, message = self._bad_files.get(assigned.sha256, (float("-inf"), ""))
        if time.monotonic() >= again_at:
            try:
                self._activate(assigned)
                return AssignedModel(**dict(assigned), state="active")
            except SpecsortError as error:
                message = str(error)
                if isinstance(error, DataError):
                    self._bad_files[assigned.sha256] = time.monotonic() + _BAD_FILE_PAUSE_SECONDS, message
        return AssignedModel(**dict(assigned), state="failed", message=message)

    def _activate(self, assigned: Assignment) -> None:
        name = assigned.name
        version = find_unmoved(self._database, name, assigned.sha256)
        if version is None:
            content = self._hub.model_file(assigned)
            if hashlib.sha256(content).hexdigest() != assigned.sha256:
                raise ModelFileError("The file that arrived is not the one that the hub assigned.")
            version = self._models.adopt(name, content, _ACTOR, assigned.version)
        if self._models.active(name) != version:
            self._models.activate(name, version, _ACTOR, f"The hub assigns its version {assigned.version}.")
