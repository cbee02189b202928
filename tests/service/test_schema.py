import importlib
import pkgutil
from contextlib import closing

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from specsort import store
from specsort.errors import ConfigError
from specsort.service import open_database
from specsort.settings import Settings
from specsort.store import audit
from specsort.store.columns import metadata
from specsort.store.database import Database


@pytest.fixture
def settings(tmp_path, database_url):
    return Settings(data_dir=tmp_path, database_url=database_url)


def test_migrations_make_the_tables_that_the_code_uses(settings):
    for module in pkgutil.iter_modules(store.__path__):
        importlib.import_module(f"{store.__name__}.{module.name}")
    with closing(open_database(settings)) as database, database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_a_newer_database_is_refused(settings):
    with closing(open_database(settings)) as database, database.write() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '999'")
    with pytest.raises(ConfigError, match="newer specsort"):
        open_database(settings)


def test_another_programs_database_is_left_alone(settings):
    with closing(Database(settings.database)) as database:
        with database.write() as connection:
            connection.exec_driver_sql("CREATE TABLE invoices (id integer)")
        with pytest.raises(ConfigError, match="another program's tables"):
            open_database(settings)
        assert sa.inspect(database.engine).get_table_names() == ["invoices"]


def test_a_file_that_is_no_database_is_named(tmp_path):
    (tmp_path / "specsort.db").write_bytes(b"not a database " * 100)
    with pytest.raises(ConfigError, match=r"specsort\.db cannot be used"):
        open_database(Settings(data_dir=tmp_path))


@pytest.mark.parametrize("change", [audit.audit.update().values(actor="nobody"), audit.audit.delete()])
def test_the_database_refuses_to_rewrite_history(settings, change):
    with closing(open_database(settings)) as database:
        with database.write() as connection:
            audit.record(connection, "ann", "key created", "bench")
        with pytest.raises(sa.exc.IntegrityError, match="only ever added"), database.write() as connection:
            connection.execute(change)


def test_sqlite_commits_are_durable(tmp_path):
    with closing(open_database(Settings(data_dir=tmp_path))) as database, database.read() as connection:
        assert connection.exec_driver_sql("PRAGMA journal_mode").scalar() == "wal"
        assert connection.exec_driver_sql("PRAGMA synchronous").scalar() == 2


def test_a_commit_that_fails_leaves_no_transaction_open(settings):
    with closing(Database(settings.named_database)) as database:
        with database.write() as connection:
            connection.exec_driver_sql(
                "CREATE TABLE lots (id integer PRIMARY KEY, part_of integer REFERENCES lots "
                "DEFERRABLE INITIALLY DEFERRED)"
            )
        with pytest.raises(sa.exc.IntegrityError), database.write() as connection:
            connection.exec_driver_sql("INSERT INTO lots VALUES (1, 9)")
        with database.write() as connection:
            connection.exec_driver_sql("INSERT INTO lots VALUES (2, NULL)")
        with database.read() as connection:
            assert connection.exec_driver_sql("SELECT id FROM lots").all() == [(2,)]
