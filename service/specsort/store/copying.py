"""Many rows into Postgres by its binary COPY, which costs less than as many INSERTs."""

from collections.abc import Iterable, Sequence
from typing import Any

import sqlalchemy as sa

# Fewer rows do not repay COPY's extra round trip.
FEWEST_ROWS = 16


def copy_rows(
    connection: sa.Connection, table: sa.Table, names: Sequence[str], rows: Iterable[Sequence[Any]]
) -> None:
    """The rows hold values as the driver takes them. Errors are SQLAlchemy's, as from any statement."""
    dialect, driver = connection.dialect, connection.connection
    quoted = ", ".join(map(dialect.identifier_preparer.quote, names))
    sql = f"COPY {table.name} ({quoted}) FROM STDIN (FORMAT BINARY)"
    try:
        with driver.cursor() as cursor, cursor.copy(sql) as copy:  # type: ignore[attr-defined]
            copy.set_types([table.c[name].type.compile(dialect).lower() for name in names])
            for row in rows:
                copy.write_row(row)
    except dialect.loaded_dbapi.Error as error:
        if driver.closed:
            connection.invalidate()
        raise sa.exc.DBAPIError.instance(sql, None, error, dialect.loaded_dbapi.Error) from error
