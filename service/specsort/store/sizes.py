"""How large the database is, and whether Postgres has room."""

from typing import NamedTuple

import sqlalchemy as sa

from specsort.errors import UnavailableError
from specsort.store.database import Database
from specsort.store.originals import originals

_TRIAL_BYTES = 2**20
_POSTGRES_SIZE = "SELECT pg_database_size(current_database())"


class Size(NamedTuple):
    used: int
    # Pages of SQLite's file that were freed, which it fills before the file grows.
    reusable: int


def of(database: Database) -> Size | None:
    """None while the database does not answer."""
    try:
        with database.read() as connection:
            if not database.is_sqlite:
                return Size(connection.exec_driver_sql(_POSTGRES_SIZE).scalar_one(), 0)
            page, pages, free = (
                connection.exec_driver_sql(f"PRAGMA {name}").scalar_one()
                for name in ("page_size", "page_count", "freelist_count")
            )
            return Size(page * (pages - free), page * free)
    except (UnavailableError, sa.exc.DatabaseError):
        return None


def is_still_full(database: Database) -> bool:
    """Whether Postgres refused a write for want of space, and would again."""
    if database.server_was_full:
        try_writing(database)
    return database.server_was_full


def try_writing(database: Database) -> None:
    """Postgres tells nobody how much room it has, so this writes to it, and takes that back."""
    row = {"arrival_id": "trial", "size": 0, "values_at": None, "content": bytes(_TRIAL_BYTES)}
    try:
        with database.write() as connection:
            connection.execute(originals.insert(), row)
            connection.rollback()
    except UnavailableError:
        return
    database.server_was_full = False
