"""API keys. Only their hashes are stored."""

import hashlib
import secrets
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from specsort.errors import ConfigError, ConflictError, NotFoundError
from specsort.names import is_name
from specsort.roles import Role
from specsort.store import audit
from specsort.store.columns import Text, metadata, timestamp
from specsort.store.database import Database
from specsort.store.snapshot import Snapshot
from specsort_models.errors import DataError

FIRST_KEY = "first"

keys = sa.Table(
    "keys",
    metadata,
    sa.Column("digest", Text, primary_key=True),
    sa.Column("name", Text, nullable=False),
    sa.Column("role", Text, nullable=False),
    sa.Column("created_at", Text, nullable=False),
    sa.Column("revoked_at", Text),
    # Set by a restore, since the key may have been revoked after the backup. It opens nothing meanwhile.
    sa.Column("waiting_since", Text),
)
_IN_FORCE = keys.c.revoked_at.is_(None)
_WAITING = _IN_FORCE & keys.c.waiting_since.is_not(None)


@dataclass(frozen=True)
class Caller:
    name: str
    role: Role


def digest(secret: str) -> str:
    # Generated keys hold 256 random bits, so a slow password hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()


class Keys:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.callers = Snapshot(database, _callers_by_digest)

    def create(self, name: str, role: Role, actor: str, reason: str | None = None) -> str:
        """Make a key and return its secret, which cannot be shown again."""
        if not (name.strip() and name.isprintable() and len(name) <= 64):
            raise DataError("A key's name is 1 to 64 printable characters.")
        if role is Role.EDGE and not is_name(name):
            raise DataError("An edge key's name is its box's: use letters, digits, '_', '.' and '-'.")
        with self._database.write() as connection:
            if connection.scalar(sa.select(keys.c.name).where(keys.c.name == name, _IN_FORCE)):
                raise ConflictError(f"A key named {name!r} is in force; revoke it or choose another name.")
            return _add(connection, name, role, None, actor, reason)

    def revoke(self, name: str, actor: str, reason: str | None = None) -> None:
        with self._database.write() as connection:
            if not _revoke(connection, name, actor, reason):
                raise NotFoundError(f"No key named {name!r} is in force.")
        self.callers.expire()

    def confirm(self, actor: str, reason: str | None = None) -> list[str]:
        """Let the keys that wait after a restore work again. Returns their names."""
        with self._database.write() as connection:
            names = _confirm(connection, sa.true(), actor, reason)
        self.callers.expire()
        return names

    def refusal(self, key_digest: str) -> str:
        """Why a key opens nothing."""
        with self._database.read() as connection:
            if connection.scalar(sa.select(keys.c.name).filter_by(digest=key_digest).where(_WAITING)):
                return "A backup was restored, so this key waits until a manager runs: specsort keys confirm"
        return "This key is unknown or has been revoked."

    def describe(self) -> list[dict[str, Any]]:
        shown = sa.select(*keys.c["name", "role", "created_at", "revoked_at", "waiting_since"])
        with self._database.read() as connection:
            return [row._asdict() for row in connection.execute(shown.order_by(keys.c.created_at))]

    def ensure_first(self, secret: str | None) -> str | None:
        """Put a given secret in force as the first key, in place of an earlier one.

        Without one, a database that never had a key gets a generated secret, which is returned.
        A secret that was revoked stays revoked.
        """
        seen = sa.select(keys.c.name).where(keys.c.digest == digest(secret) if secret else sa.true()).limit(1)
        with self._database.write() as connection:
            if connection.scalar(seen):
                _confirm(connection, keys.c.digest == digest(secret or ""), "settings", None)
                return None
            _revoke(connection, FIRST_KEY, "settings", "SPECSORT_API_KEY changed")
            added = _add(connection, FIRST_KEY, Role.MANAGER, secret, "settings", None)
        self.callers.expire()
        return None if secret else added

    def ensure(self, name: str, role: Role, secret: str) -> None:
        """Put a secret from the settings in force under a name. One that was revoked stays revoked."""
        holder = sa.select(keys.c.name, keys.c.role).filter_by(digest=digest(secret))
        with self._database.write() as connection:
            if (seen := connection.execute(holder).first()) is None and secret:
                _revoke(connection, name, "settings", "The settings give another secret.")
                _add(connection, name, role, secret, "settings", None)
            elif seen != (name, role):
                raise ConfigError(f"The key {name!r} needs a secret of its own.")
            _confirm(connection, keys.c.digest == digest(secret), "settings", None)
        self.callers.expire()


def suspend(connection: sa.Connection) -> None:
    connection.execute(keys.update().where(_IN_FORCE).values(waiting_since=timestamp()))


def _confirm(
    connection: sa.Connection, which: sa.ColumnElement[bool], actor: str, reason: str | None
) -> list[str]:
    change = keys.update().where(_WAITING, which).values(waiting_since=None)
    names = sorted(connection.scalars(change.returning(keys.c.name)))
    for name in names:
        audit.record(connection, actor, "key confirmed", name, reason)
    return names


def _callers_by_digest(connection: sa.Connection) -> dict[str, Caller]:
    return {
        row.digest: Caller(row.name, Role(row.role))
        for row in connection.execute(keys.select().where(_IN_FORCE, ~_WAITING))
    }


def _add(
    connection: sa.Connection, name: str, role: Role, secret: str | None, actor: str, reason: str | None
) -> str:
    secret = secret or f"ssk_{secrets.token_urlsafe(32)}"
    connection.execute(
        keys.insert().values(digest=digest(secret), name=name, role=role, created_at=timestamp())
    )
    audit.record(connection, actor, "key created", name, reason, role=role)
    return secret


def _revoke(connection: sa.Connection, name: str, actor: str, reason: str | None) -> bool:
    change = keys.update().where(keys.c.name == name, _IN_FORCE).values(revoked_at=timestamp())
    if revoked := connection.execute(change).rowcount > 0:
        audit.record(connection, actor, "key revoked", name, reason)
    return revoked
