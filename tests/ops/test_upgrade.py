"""A released database is upgraded whole, even when the upgrade is killed."""

import signal
from contextlib import closing

import sqlalchemy as sa

from specsort.store import schema, spectra
from specsort.store.database import Database
from tests.ops import released
from tests.serving import running, wait_for


def left_to_compress(database):
    with database.read() as connection:
        return connection.scalar(sa.select(sa.func.count(spectra.arrivals.c.original)))


def test_a_kill_in_the_migration_or_while_old_originals_move_loses_nothing(tmp_path, database_url):
    address = database_url or tmp_path / "specsort.db"

    def killed(*arguments):
        with released.start(arguments[0], address, *arguments[1:]) as child:
            return child.wait() == -signal.SIGKILL

    with closing(Database(address)) as database:
        released.lay_down(database, 500, 40)
        before, all_of_them = released.digests(database), left_to_compress(database)
        assert killed("migrate", "CREATE INDEX ix_arrivals_uncompressed")
        with database.read() as connection:
            assert schema.revision_of(database, connection) == "007"
        schema.migrate(database)
        assert killed("compress", "UPDATE arrivals", 3)
        assert 0 < left_to_compress(database) < all_of_them
        assert released.digests(database) == before
        with running(tmp_path, database_url=database_url):
            wait_for(lambda: not left_to_compress(database))
        after = released.digests(database)
    for table in ("arrivals", "spectra", "results"):
        assert after[table] == before[table] and before[table][0] > 500
