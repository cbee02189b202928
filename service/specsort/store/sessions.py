"""Browser sessions. Each stands for a key, and has two secrets, of which only a joint hash is stored."""

import secrets
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from specsort.store.columns import Text, in_the_future, metadata, timestamp
from specsort.store.database import Database
from specsort.store.keys import digest
from specsort.store.snapshot import Snapshot

LIFETIME = timedelta(hours=24)
_MOST_PER_KEY = 100

sessions = sa.Table(
    "sessions",
    metadata,
    sa.Column("digest", Text, primary_key=True),
    sa.Column("key_digest", Text, nullable=False),
    sa.Column("expires_at", Text, nullable=False),
)


@dataclass(frozen=True)
class Secrets:
    cookie: str
    token: str

    @property
    def digest(self) -> str:
        return digest(f"{self.cookie}\n{self.token}")


class Sessions:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.key_digests = Snapshot(database, _key_digests)

    def begin(self, key_digest: str) -> tuple[Secrets, str]:
        """A new session's secrets and end. Past the limit, the key's oldest session makes room."""
        made = Secrets(secrets.token_urlsafe(32), secrets.token_urlsafe(32))
        expires_at = timestamp(datetime.now(UTC) + LIFETIME)
        own = sa.select(sessions.c.digest).filter_by(key_digest=key_digest)
        surplus = own.order_by(sessions.c.expires_at.desc()).offset(_MOST_PER_KEY)
        with self._database.write() as connection:
            connection.execute(
                sessions.insert().values(digest=made.digest, key_digest=key_digest, expires_at=expires_at)
            )
            connection.execute(
                sessions.delete().where(
                    (sessions.c.expires_at <= timestamp()) | sessions.c.digest.in_(surplus)
                )
            )
        return made, expires_at

    def end(self, given: Secrets) -> None:
        with self._database.write() as connection:
            connection.execute(sessions.delete().filter_by(digest=given.digest))
        self.key_digests.expire()


def end_all(connection: sa.Connection) -> None:
    connection.execute(sessions.delete())


def _key_digests(connection: sa.Connection) -> dict[str, str]:
    current = sessions.select().where(sessions.c.expires_at > timestamp())
    return {
        row.digest: row.key_digest
        for row in connection.execute(current)
        if not in_the_future(timestamp(datetime.fromisoformat(row.expires_at) - LIFETIME))
    }
