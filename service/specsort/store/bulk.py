"""Move a table's rows out of and into either database, as plain values and never many at a time."""

from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from typing import Any

import sqlalchemy as sa

from specsort.errors import UnavailableError
from specsort.store.database import reads
from specsort.store.inserts import copy_rows

Rows = list[tuple[Any, ...]]


@reads
def pause_wal(connection: sa.Connection) -> None:
    """SQLite's WAL would hold a second copy of all that is loaded. The next connection turns it on again.

    It needs the only connection, so call it before the first write.
    """
    connection.exec_driver_sql("PRAGMA journal_mode=DELETE")


def begin_snapshot(connection: sa.Connection) -> None:
    """From its first query on, the connection sees one moment. It holds up no writer."""
    is_sqlite = connection.dialect.name == "sqlite"
    connection.exec_driver_sql(
        "BEGIN" if is_sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY"
    )


def read(connection: sa.Connection, table: sa.Table) -> Generator[tuple[Any, ...], None, None]:
    query = _select(connection, table)
    with _cursor(connection) as cursor:
        if connection.dialect.name == "sqlite":
            yield from cursor.execute(query)
            return
        types = _postgres_types(cursor, query)
        # A server-side cursor fetches by count, and one original can have 64 MiB.
        with cursor.copy(f"COPY ({query}) TO STDOUT (FORMAT BINARY)") as copy:
            copy.set_types(types)
            yield from copy.rows()


def write(connection: sa.Connection, table: sa.Table, rows: Rows) -> None:
    quote = connection.dialect.identifier_preparer.quote
    target = f"{quote(table.name)} ({', '.join(map(quote, table.c.keys()))})"
    with _cursor(connection) as cursor:
        if connection.dialect.name == "sqlite":
            cursor.executemany(f"INSERT INTO {target} VALUES ({', '.join('?' * len(table.c))})", rows)
        else:
            copy_rows(
                connection, table, table.c.keys(), _postgres_types(cursor, _select(connection, table)), rows
            )


def continue_numbering(connection: sa.Connection, table: sa.Table) -> None:
    """Postgres does not notice serial numbers that it is given. SQLite does."""
    if connection.dialect.name != "sqlite" and (serial := table.autoincrement_column) is not None:
        sequence = sa.func.pg_get_serial_sequence(str(table.name), str(serial.name))
        connection.execute(sa.select(sa.func.setval(sequence, sa.func.max(serial))))


def _select(connection: sa.Connection, table: sa.Table) -> str:
    """JSON stays the text that was stored."""
    columns = (sa.cast(c, sa.Text) if isinstance(c.type, sa.JSON) else c for c in table.c)
    return str(sa.select(*columns).compile(connection))


def _postgres_types(cursor: Any, query: str) -> list[int]:
    return [column.type_code for column in cursor.execute(f"{query} LIMIT 0").description]


@contextmanager
def _cursor(connection: sa.Connection) -> Iterator[Any]:
    try:
        with closing(connection.connection.cursor()) as cursor:
            yield cursor
    except connection.dialect.loaded_dbapi.Error as error:
        cause = str(error).partition("\n")[0]
        raise UnavailableError(f"The database failed ({cause}). Nothing was kept.") from error
