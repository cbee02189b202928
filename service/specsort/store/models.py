"""Named models: their immutable versions, and which one is active."""

import functools
import hashlib
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from specsort.errors import ConflictError, NotFoundError, UnavailableError, UnusableModelError
from specsort.names import check_name
from specsort.store import audit
from specsort.store.columns import Text, metadata, timestamp
from specsort.store.database import Database, reads, writes
from specsort.store.snapshot import Snapshot
from specsort_models.errors import ModelFileError
from specsort_models.model import Model, loads

MAX_VERSION = 2**31 - 1
# Moved versions are numbered above this, so that they leave no gaps among the trained ones.
_MOVED_ABOVE = 1000
_KEPT_IN_MEMORY = 32
_ADDED = "model added"
# In the audit trail: a file was installed that was active already.
_CONFIRMED = "model confirmed"

models = sa.Table(
    "models",
    metadata,
    sa.Column("name", Text, primary_key=True),
    # The active version comes last; rolling back drops it. Empty until a version is activated.
    sa.Column("activated", sa.JSON, nullable=False),
)
versions = sa.Table(
    "model_versions",
    metadata,
    sa.Column("name", Text, sa.ForeignKey("models.name"), primary_key=True),
    sa.Column("version", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("created_at", Text, nullable=False),
    sa.Column("created_by", Text, nullable=False),
    sa.Column("sha256", Text, nullable=False),
    sa.Column("manifest", sa.JSON, nullable=False),
    sa.Column("content", sa.LargeBinary, nullable=False),
    # For one that was moved with standards: its parent's number, and the instrument or, on a hub, the box.
    sa.Column("moved_from", sa.Integer),
    sa.Column("moved_to", Text),
)
_UNMOVED = versions.c.moved_from.is_(None)


@dataclass(frozen=True)
class ModelVersion:
    name: str
    version: int
    model: Model
    # Set where it is another version, moved to one instrument.
    moved_from: int | None = None


class Models:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._active = Snapshot(database, active_versions)
        self._serving: dict[str, ModelVersion] = {}
        self._load = functools.lru_cache(_KEPT_IN_MEMORY)(self._read)

    def peek(self, name: str) -> ModelVersion | None:
        """The active version if it is at hand. Never blocks, so an event loop may call it."""
        serving = self._serving.get(name)
        return serving if serving and serving.version == self._active.peek(name) else None

    def active(self, name: str) -> int | None:
        return self._active.get(name)

    def last_active(self, name: str) -> int | None:
        """The active version as this process last saw it. Never blocks."""
        return self._active.last_seen(name)

    def formerly_active(self, name: str) -> list[int]:
        """The older versions that were active before this one, latest first."""
        with self._database.read() as connection:
            activated = _activated(connection, name)
        return [version for version in reversed(activated) if version < activated[-1]]

    def get(self, name: str, version: int | None = None) -> ModelVersion:
        """A version, by default the active one, loaded and warm."""
        if version is not None:
            return self._load(name, version)
        if (active := self.active(name)) is None:
            self.describe(name)  # raises where there is no such model at all
            raise NotFoundError(f"No version of the model {name!r} is active. A manager can activate one.")
        serving = self._serving.get(name)
        if serving is None or serving.version != active:
            try:
                serving = self._serving[name] = self._load(name, active)
            except ModelFileError as error:
                raise UnusableModelError(f"Version {active} of {name} cannot be loaded. {error}") from error
        return serving

    def unmoved(self, name: str, version: int | None = None) -> ModelVersion:
        """`get`, for a use that is not confined to one instrument."""
        found = self.get(name, version)
        if found.moved_from:
            raise ConflictError(
                f"Version {version} of {name} is version {found.moved_from} moved to one instrument, "
                f"and judges no other. Choose version {found.moved_from}."
            )
        return found

    def content(self, name: str, version: int) -> bytes:
        """The model file, byte for byte."""
        with self._database.read() as connection:
            content: bytes = _column(connection, versions.c.content, name, version)
        return content

    def add(self, name: str, content: bytes, actor: str) -> int:
        """Check a model file and keep it as the name's next version. The first version becomes active."""
        return add_version(self._database, check_name(name), content, _manifest(content), actor)

    def install(self, name: str, content: bytes, actor: str) -> int:
        """Activate a model file, unless it is the one that the actor gave last time. Gives its version.

        So a restart with the same settings leaves a manager's later choice in force.
        """
        name, manifest = check_name(name), _manifest(content)
        with self._database.write() as connection:
            before = audit.latest(connection, actor, name, _ADDED, "model activated", _CONFIRMED)
            known = find_unmoved(connection, name, hashlib.sha256(content).hexdigest())
            version = known or add_version(connection, name, content, manifest, actor)
            if version != before.get("version"):
                if known and known == _last(_activated(connection, name)):
                    audit.record(connection, actor, _CONFIRMED, name, version=version)
                _activate(connection, name, version, actor, None)
        self._renew(name)
        return version

    def find(self, name: str, sha256: str) -> int | None:
        return find(self._database, name, sha256)

    def adopt(self, name: str, content: bytes, actor: str, number: int) -> int:
        """Keep another service's model file once, under its number there if that is free here."""
        manifest = _manifest(content)
        taken = sa.select(versions.c.version).filter_by(name=name, version=number)
        with self._database.write() as connection:
            return find_unmoved(connection, name, hashlib.sha256(content).hexdigest()) or add_version(
                connection, name, content, manifest, actor, None if connection.scalar(taken) else number
            )

    def adopt_from_box(self, name: str, content: bytes, box: str, number: int) -> tuple[str, int]:
        """Keep a box's file as NAME@BOX or, if it is a version of NAME that the box moved, beside that."""
        manifest = _manifest(content)
        parent = manifest.get("transfer") and find_unmoved(
            self._database, name, manifest["transfer"]["parent"]
        )
        if parent:
            return name, add_moved(self._database, name, content, manifest, f"{box}/", parent, box)
        return f"{name}@{box}", self.adopt(f"{name}@{box}", content, f"{box}/", number)

    def activate(self, name: str, version: int, actor: str, reason: str | None = None) -> None:
        self.unmoved(name, version)
        with self._database.write() as connection:
            _activate(connection, name, version, actor, reason)
        self._renew(name)

    def roll_back(self, name: str, actor: str, reason: str | None = None, to: int | None = None) -> None:
        """Return to the version that was active before this one; with `to`, only if it is that one."""
        with self._database.write() as connection:
            if not (activated := _activated(connection, name)):
                raise ConflictError(f"No version of {name!r} is active.")
            *earlier, current = activated
            if not earlier:
                raise ConflictError(f"No version of {name!r} was active before version {current}.")
            if to not in (None, earlier[-1]):
                raise ConflictError(
                    f"Version {current} is active now, and rolling back would lead to version {earlier[-1]}."
                )
            connection.execute(models.update().filter_by(name=name).values(activated=earlier))
            audit.record(
                connection, actor, "model rolled back", name, reason, version=earlier[-1], was=current
            )
        self._renew(name)

    def describe(self, name: str | None = None) -> list[dict[str, Any]]:
        """Every model, or the one named, with its versions and their manifests, and those that were moved."""
        shown = sa.select(models.c.activated, *(c for c in versions.c if c is not versions.c.content))
        shown = shown.join_from(models, versions).order_by(versions.c.name, versions.c.version)
        found: dict[str, dict[str, Any]] = {}
        with self._database.read() as connection:
            for row in connection.execute(shown if name is None else shown.where(models.c.name == name)):
                blank = {"name": row.name, "active_version": _last(row.activated), "versions": []}
                blank |= {"previous_version": _last(row.activated[:-1]), "moved": []}
                version = {
                    key: value for key, value in row._asdict().items() if key not in ("name", "activated")
                }
                found.setdefault(row.name, blank)["moved" if row.moved_from else "versions"].append(version)
        if name is not None and not found:
            raise _no_such_model(name)
        return list(found.values())

    def _renew(self, name: str) -> None:
        self._active.expire()
        with suppress(UnavailableError):  # the change is committed all the same
            self._active.get(name)

    def _read(self, name: str, version: int) -> ModelVersion:
        parent = moved_versions(self._database, name).get(version)
        return ModelVersion(name, version, loads(self.content(name, version)), parent)


@reads
def active_versions(connection: sa.Connection) -> dict[str, int]:
    return {row.name: row.activated[-1] for row in connection.execute(models.select()) if row.activated}


@reads
def digest(connection: sa.Connection, name: str, version: int) -> str:
    return str(_column(connection, versions.c.sha256, name, version))


@reads
def all_names(connection: sa.Connection) -> list[str]:
    return list(connection.scalars(sa.select(models.c.name)))


def classes_of(connection: sa.Connection, name: str, version: int) -> list[str]:
    return list(_column(connection, versions.c.manifest, name, version)["classes"])


@reads
def quantity_names(connection: sa.Connection, names: list[str], version: int | None = None) -> list[str]:
    """Those that any version of these models gives, or one version."""
    query = sa.select(versions.c.manifest).where(versions.c.name.in_(names)).order_by(*versions.primary_key)
    found = connection.scalars(query.filter_by(version=version) if version else query)
    return list(dict.fromkeys(each["name"] for manifest in found for each in manifest.get("quantities", ())))


@reads
def find(connection: sa.Connection, name: str, sha256: str) -> int | None:
    """The version that is the file with this digest."""
    query = sa.select(sa.func.min(versions.c.version)).filter_by(name=name, sha256=sha256)
    version: int | None = connection.scalar(query)
    return version


@reads
def find_unmoved(connection: sa.Connection, name: str, sha256: str) -> int | None:
    query = sa.select(sa.func.min(versions.c.version)).filter_by(name=name, sha256=sha256)
    version: int | None = connection.scalar(query.where(_UNMOVED))
    return version


@reads
def moved_versions(connection: sa.Connection, name: str) -> dict[int, int]:
    """The number of each one's parent."""
    query = sa.select(*versions.c["version", "moved_from"]).filter_by(name=name).where(~_UNMOVED)
    return {row.version: row.moved_from for row in connection.execute(query)}


@reads
def dataset_of(connection: sa.Connection, name: str, version: int) -> str | None:
    """The data set that a version was trained on, if that was done here."""
    sha256 = digest(connection, name, version)
    entries = connection.scalars(sa.select(audit.audit.c.details).filter_by(subject=name, action=_ADDED))
    added = (details for details in entries.all() if details.get("sha256") == sha256)
    return next((details["dataset"] for details in added if "dataset" in details), None)


def _manifest(content: bytes) -> dict[str, Any]:
    return loads(content).manifest.model_dump(mode="json")


def _last(activated: list[int]) -> int | None:
    return activated[-1] if activated else None


def _no_such_model(name: str) -> NotFoundError:
    return NotFoundError(f"There is no model named {name!r}.")


def _column(connection: sa.Connection, column: sa.Column[Any], name: str, version: int) -> Any:
    query = sa.select(column).filter_by(name=name, version=version)
    if not 0 < version <= MAX_VERSION or (value := connection.scalar(query)) is None:
        raise NotFoundError(f"There is no version {version} of a model named {name!r}.")
    return value


def _activated(connection: sa.Connection, name: str) -> list[int]:
    activated: list[int] | None = connection.scalar(sa.select(models.c.activated).filter_by(name=name))
    if activated is None:
        raise _no_such_model(name)
    return activated


@writes
def add_version(
    connection: sa.Connection,
    name: str,
    content: bytes,
    manifest: dict[str, Any],
    actor: str,
    number: int | None = None,
    *,
    activate: bool = True,
    dataset: str | None = None,
) -> int:
    """With `activate`, it becomes active if none is and it beats chance. It was trained on `dataset`."""
    latest = _latest(connection, name, _UNMOVED)
    version = number or latest + 1
    if version in moved_versions(connection, name):
        version = _latest(connection, name) + 1
    if not latest:
        connection.execute(models.insert().values(name=name, activated=[]))
    activate = activate and not manifest.get("no_better_than_chance")
    if active := activate and not _activated(connection, name):
        connection.execute(models.update().filter_by(name=name).values(activated=[version]))
    sha256 = hashlib.sha256(content).hexdigest()
    row = {"created_at": timestamp(), "created_by": actor, "manifest": manifest, "content": content}
    connection.execute(versions.insert().values(name=name, version=version, sha256=sha256, **row))
    details = {"version": version, "sha256": sha256, "active": active} | (
        {"dataset": dataset} if dataset else {}
    )
    audit.record(connection, actor, _ADDED, name, None, **details)
    return version


@writes
def add_moved(
    connection: sa.Connection,
    name: str,
    content: bytes,
    manifest: dict[str, Any],
    actor: str,
    parent: int,
    to: str,
) -> int:
    """Keep, once, a version that was moved to an instrument. It never becomes the active one."""
    sha256 = hashlib.sha256(content).hexdigest()
    same = sa.select(versions.c.version).filter_by(name=name, sha256=sha256, moved_from=parent, moved_to=to)
    if known := connection.scalar(same):
        return int(known)
    version = max(_latest(connection, name), _MOVED_ABOVE) + 1
    row = {"created_at": timestamp(), "created_by": actor, "manifest": manifest, "content": content}
    details = {"version": version, "sha256": sha256, "moved_from": parent, "moved_to": to}
    connection.execute(versions.insert().values(name=name, **details, **row))
    audit.record(connection, actor, "moved model added", name, None, **details)
    return version


def _latest(connection: sa.Connection, name: str, *conditions: sa.ColumnElement[bool]) -> int:
    query = sa.select(sa.func.max(versions.c.version)).filter_by(name=name)
    return connection.scalar(query.where(*conditions)) or 0


def _activate(connection: sa.Connection, name: str, version: int, actor: str, reason: str | None) -> None:
    activated = _activated(connection, name)
    if (was := _last(activated)) != version:
        connection.execute(models.update().filter_by(name=name).values(activated=[*activated, version]))
        audit.record(connection, actor, "model activated", name, reason, version=version, was=was)
