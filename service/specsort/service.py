"""The running service without its HTTP shell: the store, the models, ingest and the instruments."""

import threading
from contextlib import AbstractContextManager, ExitStack

import structlog

from specsort.acquisition.instrument import Host
from specsort.acquisition.instruments import Instruments
from specsort.acquisition.watch import Watch
from specsort.disk import reserve
from specsort.disk.upkeep import Upkeep
from specsort.drift.watch import DriftWatch
from specsort.edge.link import Link
from specsort.errors import ConflictError, UnusableModelError
from specsort.ingest import Ingest
from specsort.jobs.runner import Jobs
from specsort.outputs.outputs import Outputs
from specsort.retention.runner import Retention
from specsort.roles import Role
from specsort.settings import Settings
from specsort.store import boxes
from specsort.store.database import Database
from specsort.store.keys import Keys
from specsort.store.models import Models, active_versions
from specsort.store.protection import Confirmed
from specsort.store.schema import migrate
from specsort.store.sessions import Sessions
from specsort_models.errors import ModelFileError

log = structlog.get_logger(__name__)


def open_database(settings: Settings) -> Database:
    """The settings' database, at this release's schema."""
    settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    database = Database(settings.database, settings.archives)
    try:
        reserve.spend(database)  # or nobody could start it to set a retention rule
        migrate(database)
    except BaseException:
        database.close()
        raise
    return database


class Service(AbstractContextManager["Service"]):
    """Open once constructed, measuring after `start`, and closed by leaving a `with` block."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.stopping = threading.Event()
        with ExitStack() as parts:
            self.database = open_database(settings)
            parts.callback(self.database.close)
            self.keys = Keys(self.database)
            self.sessions = Sessions(self.database)
            self.models = Models(self.database)
            self.drift = DriftWatch(self.database, self.models)
            self.outputs = Outputs(self.database, settings)
            parts.callback(self.outputs.close)
            self.ingest = Ingest(self.database, self.models)
            parts.callback(self.ingest.close)
            self.host = Host(self.ingest, self.models, self.database, settings.data_dir, self.stopping)
            self.instruments = Instruments(self.host, settings)
            parts.callback(self.instruments.close)
            self.watch = Watch(self.instruments)
            parts.callback(self.watch.close)
            self.jobs = Jobs(self.database, settings)
            parts.callback(self.jobs.close)
            self._upkeep = Upkeep(settings.data_dir, self.database)
            parts.callback(self._upkeep.close)
            self.link = None
            if settings.hub_url or settings.hub_key:
                self.link = Link(
                    settings,
                    self.database,
                    self.models,
                    self.ingest.judges,
                    self.stopping,
                    self.instruments.reports,
                )
                parts.callback(self.link.close)
            confirmation = self.link.confirmed if self.link else Confirmed
            self.retention = Retention(settings, self.database, self.stopping, confirmation)
            parts.callback(self.retention.close)
            for box, secret in settings.box_keys.items():
                self.keys.ensure(box, Role.EDGE, secret.get_secret_value())
            self._install_model_files()
            self._parts = parts.pop_all()

    def start(self) -> None:
        """Warm the active models, then let the instruments measure."""
        for name in active_versions(self.database):
            try:
                self.models.get(name)
            except UnusableModelError as error:
                log.error("model cannot be loaded", model=name, reason=str(error))
        self.outputs.start()
        if self.link:
            self.ingest.judges.informed.clear()
        self.instruments.start()
        self.watch.start()
        self._upkeep.start()
        if self.link:
            self.link.start()
        self.retention.start()

    def activate(self, name: str, version: int, actor: str, reason: str | None) -> None:
        self._require_own_choice(name)
        self.models.activate(name, version, actor, reason)

    def roll_back(self, name: str, actor: str, reason: str | None, to: int | None = None) -> None:
        self._require_own_choice(name)
        self.models.roll_back(name, actor, reason, to)

    def close(self) -> None:
        self.stopping.set()
        self._parts.close()

    def __exit__(self, *_: object) -> None:
        self.close()

    def _is_assigned(self, name: str) -> bool:
        return self.link is not None and name in boxes.own_assignments(self.database)

    def _require_own_choice(self, name: str) -> None:
        """A box's next check-in would undo it."""
        if self._is_assigned(name):
            raise ConflictError(
                f"The hub assigns {name} to this box. Choose the version on the hub, or unassign it there."
            )

    def _install_model_files(self) -> None:
        for name, file in self.settings.models.items():
            if self._is_assigned(name):
                log.warning("the hub assigns this model, so its file is not used", model=name, file=str(file))
                continue
            try:
                version = self.models.install(name, self.settings.locate(file).read_bytes(), "settings")
            except ModelFileError as error:
                raise ModelFileError(f"{file}: {error}") from error
            if (active := self.models.active(name)) != version:
                log.warning(
                    f"{file} is version {version} of {name}, but version {active} was activated since."
                )
