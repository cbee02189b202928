"""Which version judges an instrument's spectra: the active one, moved with its standards if it has any.

A version is moved when it is first asked for, and the asker waits. So whichever way it became active, and
on whichever replica, it judges no spectrum of a standardised instrument unmoved.
"""

import threading
from typing import NamedTuple

import structlog

from specsort.errors import ConflictError, NotFoundError, UnavailableError, UnusableModelError
from specsort.standards.material import Material, material, share_fitting
from specsort.store import audit, standards
from specsort.store.database import Connection, Database, Row, writes
from specsort.store.models import Models, ModelVersion, add_moved
from specsort.store.snapshot import Snapshot
from specsort_models.errors import DataError, ModelFileError, NeedlessTransferError, SpecsortError
from specsort_models.model import Model

_ACTOR = "specsort"
_ALL = "all"
_HUB_SECONDS = 3.0

log = structlog.get_logger(__name__)


class NotMovedError(ConflictError):
    """No version of the model may judge the instrument."""


class Choice(NamedTuple):
    version: ModelVersion | None
    standardised: bool = False
    # Why the active version is not in use.
    problem: str | None = None


class Judges:
    def __init__(self, database: Database, models: Models) -> None:
        self._database, self._models = database, models
        # Under one key, as a snapshot asks the database again for each key that it lacks.
        self._in_force = Snapshot(database, lambda connection: {_ALL: standards.in_force(connection)})
        self._moves: dict[tuple[str, str], dict[int, Row]] = {}
        self._moving = threading.Lock()
        # Clear while a box that has just started asks its hub whether it has lost standards.
        self.informed = threading.Event()
        self.informed.set()

    def get(self, instrument: str | None, name: str) -> ModelVersion:
        """`Models.get`, for one instrument."""
        version, _, problem = self.choose(instrument, name)
        if version is None:
            raise NotMovedError(problem)
        return version

    def report(self, instrument: str, name: str | None) -> Choice:
        """`choose` without waiting for a hub, and with a missing or unusable model as its problem."""
        try:
            return self._choose(instrument, name) if name else Choice(None)
        except (NotFoundError, UnusableModelError) as error:
            return Choice(None, problem=str(error))

    def choose(self, instrument: str | None, name: str) -> Choice:
        if instrument and not self.informed.is_set() and not self.informed.wait(_HUB_SECONDS):
            self.informed.set()  # the bench goes on without its hub
        return self._choose(instrument, name)

    def _choose(self, instrument: str | None, name: str) -> Choice:
        active = self._models.get(name)
        if not (standardisation := self._standardisation(instrument)):
            return Choice(active)
        move = self.move(standardisation, active)
        if move.version:
            return Choice(self._load(name, move.version), True)
        problem = f"Version {active.version} of {name} could not be moved to {instrument}. {move.failure}"
        # Never a later one, which may have been rolled back for a fault.
        moves = self._moves[standardisation, name]
        earlier = [n for n in self._models.formerly_active(name) if n in moves and moves[n].version]
        if not earlier:
            return Choice(None, True, f"{problem} Its spectra are stored as unknown.")
        kept = self._load(name, moves[earlier[0]].version)
        return Choice(kept, True, f"{problem} Version {earlier[0]}, as it was moved, goes on judging it.")

    def foresee(self, instrument: str | None, version: ModelVersion) -> Model | str:
        """A version as it would judge the instrument once active, or why it could not. Nothing is stored."""
        if version.moved_from or not (standardisation := self._standardisation(instrument)):
            return version.model
        return self._attempt(standards.get(self._database, standardisation), version)

    def move(self, standardisation: str, parent: ModelVersion) -> Row:
        """What became of moving a version with these standards. It is tried once."""
        key = standardisation, parent.name
        if parent.version not in self._moves.get(key, ()):
            with self._moving:
                if parent.version not in standards.moves_of(self._database, *key):
                    row = standards.get(self._database, standardisation)
                    record(self._database, row, parent, self._attempt(row, parent), _ACTOR)
                self._moves[key] = standards.moves_of(self._database, *key)
        return self._moves[key][parent.version]

    def expire(self) -> None:
        """Call it after committing a change, which this process then sees at once."""
        self._in_force.expire()

    def _standardisation(self, instrument: str | None) -> str | None:
        return (self._in_force.get(_ALL) or {}).get(instrument) if instrument else None

    def _attempt(self, standardisation: Row, parent: ModelVersion) -> Model | str:
        if standardisation.accepted.get("lost"):
            return "Its standards were lost when the box was replaced or restored."
        try:
            found = material(self._database, standardisation)
            _require_same_first_instrument(standardisation, found, parent.model)
            return found.move(parent.model)
        except NeedlessTransferError:
            return parent.model
        except UnavailableError:
            raise
        except Exception as error:  # whatever it is, the spectrum that waits must still be stored
            expected = isinstance(error, SpecsortError)
            log.error("model not moved", model=parent.name, reason=str(error), exc_info=not expected)
            return str(error) if expected else "The service's log has the cause."

    def _load(self, name: str, version: int) -> ModelVersion:
        try:
            return self._models.get(name, version)
        except ModelFileError as error:
            raise UnusableModelError(f"Version {version} of {name} cannot be loaded. {error}") from error


@writes
def record(
    connection: Connection, standardisation: Row, parent: ModelVersion, outcome: Model | str, actor: str
) -> Row:
    """Keep a moved model, or why there is none. If another replica was first, its outcome stands."""
    key, instrument = (standardisation.id, parent.name), standardisation.instrument
    if parent.version not in standards.moves_of(connection, *key):
        facts = {"standardisation": standardisation.id, "model": parent.name, "moved_from": parent.version}
        if isinstance(outcome, str):
            standards.add_move(connection, *key, parent.version, failure=outcome)
            audit.record(connection, actor, "model not moved", instrument, outcome, **facts)
        elif outcome is parent.model:
            standards.add_move(connection, *key, parent.version, version=parent.version)
            audit.record(connection, actor, "model needs no moving", instrument, **facts)
        else:
            file = outcome.to_bytes(), outcome.manifest.model_dump(mode="json")
            version = add_moved(connection, parent.name, *file, actor, parent.version, instrument)
            standards.add_move(connection, *key, parent.version, version=version)
            audit.record(connection, actor, "model moved", instrument, version=version, **facts)
    return standards.moves_of(connection, *key)[parent.version]


def _require_same_first_instrument(standardisation: Row, found: Material, model: Model) -> None:
    """Pairs lead to the first instrument, which is the wrong way for a model that was trained elsewhere."""
    if found.original is None:
        return
    fitting, at_first = share_fitting(model, found.original), standardisation.accepted["originals_fitting"]
    if fitting < at_first / 2 or fitting < share_fitting(model, found.measured) - 0.25:
        raise DataError(
            "It does not fit the standards as the first instrument measured them, "
            "so it was trained on another instrument or other material."
        )
