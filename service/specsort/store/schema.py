"""Bring a database to this release's schema."""

import functools
import logging
from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

from specsort.errors import ConfigError
from specsort.store.database import Database, reads


def migrate(database: Database) -> None:
    """Create or upgrade the tables in one transaction. A newer or foreign database is left untouched."""
    with usable(database), database.write() as connection:
        if (found := revision_of(database, connection)) not in (None, revisions()[0]):
            # Not structlog, which in a command would print among its output.
            logging.getLogger(__name__).warning("Upgrading the database from schema %s.", found)
        upgrade(connection)


def is_current(database: Database) -> bool:
    """Whether `migrate` has nothing to do. Changes nothing, and raises where it would."""
    if database.file and not database.file.exists():  # connecting would make it
        return False
    with usable(database), database.write() as connection:
        return revision_of(database, connection) == revisions()[0]


@reads
def is_empty(connection: sa.Connection) -> bool:
    return not sa.inspect(connection).get_table_names()


@reads
def damage(connection: sa.Connection) -> str | None:
    """What SQLite's own check finds wrong with its file."""
    found = connection.exec_driver_sql("PRAGMA quick_check(1)").scalar()
    return None if found == "ok" else str(found)


@reads
def ping(connection: sa.Connection) -> None:
    connection.exec_driver_sql("SELECT name FROM keys LIMIT 1").all()


@functools.cache
def revisions() -> list[str]:
    """Those that this release knows, newest first."""
    return [script.revision for script in ScriptDirectory.from_config(_config()).walk_revisions()]


def revision_of(database: Database, connection: sa.Connection) -> str | None:
    """None for an empty database. Raises for a newer or foreign one."""
    revision = MigrationContext.configure(connection).get_current_revision()
    if revision is None and not is_empty(connection):
        raise ConfigError(f"{database} holds another program's tables; use an empty database.")
    if revision is not None and revision not in revisions():
        raise ConfigError(
            f"{database} was written by a newer specsort (schema {revision}); upgrade this one."
        )
    return revision


def upgrade(connection: sa.Connection, revision: str = "head") -> None:
    if connection.dialect.name != "sqlite":
        # Migrations read in pages along an index. Left alone, Postgres scans and sorts the table for each.
        for setting in ("enable_sort = off", "jit = off", "max_parallel_workers_per_gather = 0"):
            connection.exec_driver_sql(f"SET LOCAL {setting}")
    command.upgrade(_config(connection), revision)


@functools.cache
def tables_at(revision: str) -> list[sa.Table]:
    """A revision's tables as its migrations make them, each after those that it refers to."""
    found = sa.MetaData()
    with sa.create_engine("sqlite://", poolclass=sa.NullPool).connect() as connection:
        upgrade(connection, revision)
        found.reflect(connection, only=lambda name, _: name != "alembic_version")
    return found.sorted_tables


@contextmanager
def usable(database: Database) -> Iterator[None]:
    """Names the database in the error of one that is damaged, or not ours to change."""
    try:
        yield
    except sa.exc.DatabaseError as error:
        raise ConfigError(f"{database} cannot be used: {error.orig}.") from error


def _config(connection: sa.Connection | None = None) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "specsort_migrations:")
    return config
