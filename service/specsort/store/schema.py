"""Bring a database to this release's schema."""

from collections.abc import Iterator
from contextlib import contextmanager

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import inspect
from sqlalchemy.exc import DatabaseError

from specsort.errors import ConfigError
from specsort.store.database import Database


def migrate(database: Database) -> None:
    """Create or upgrade the tables in one transaction. A newer or foreign database is left untouched."""
    with _recognised(database) as (config, _):
        command.upgrade(config, "head")


def is_current(database: Database) -> bool:
    """Whether `migrate` has nothing to do. Changes nothing, and raises where it would."""
    with _recognised(database) as (config, revision):
        return revision == ScriptDirectory.from_config(config).get_current_head()


@contextmanager
def _recognised(database: Database) -> Iterator[tuple[Config, str | None]]:
    config = Config()
    config.set_main_option("script_location", "specsort_migrations:")
    known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
    try:
        with database.write() as connection:
            revision = MigrationContext.configure(connection).get_current_revision()
            if revision is None and inspect(connection).get_table_names():
                raise ConfigError(f"{database} holds another program's tables; use an empty database.")
            if revision is not None and revision not in known:
                raise ConfigError(
                    f"{database} was written by a newer specsort (schema {revision}); upgrade this one."
                )
            config.attributes["connection"] = connection
            yield config, revision
    except DatabaseError as error:
        raise ConfigError(f"{database} cannot be used: {error.orig}.") from error
